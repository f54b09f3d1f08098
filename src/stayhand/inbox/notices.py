"""Handing a notice to the courier, a detached process that delivers it.

The caller may be a hook that exits in a moment, or a call that must not wait. So all that happens here is one
write to a pipe, which never blocks. The courier outlives its sender for as long as it has something to deliver.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress

from stayhand.core import places
from stayhand.core.values import Json
from stayhand.inbox.channels import CHANNELS

DEFAULT_SECRET_ENV = "STAYHAND_WEBHOOK_SECRET"

_courier: subprocess.Popen[bytes] | None = None
_handing = threading.Lock()


def _forget() -> None:
    global _handing
    _handing = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)


def send(settings: Json, notice: Json) -> None:
    """Deliver `notice` as the `[notify]` table says. It returns at once, and raises nothing."""
    if not any(settings.get(channel) for channel in CHANNELS):
        return
    with suppress(OSError, ValueError), _handing:
        job = {
            "settings": settings,
            "notice": notice,
            "secret": os.environ.get(settings.get("secret_env", DEFAULT_SECRET_ENV)),
            "home": places.home(),
        }
        line = json.dumps(job).encode() + b"\n"
        if not _hand_over(line):
            _start()
            _hand_over(line)


def _hand_over(line: bytes) -> bool:
    """False if there is no courier, or it has died or fallen behind. It ignores half a line."""
    if _courier is None or _courier.stdin is None or _courier.poll() is not None:
        return False
    try:
        return os.write(_courier.stdin.fileno(), line) == len(line)
    except OSError:
        return False


def _start() -> None:
    global _courier
    if _courier is not None and _courier.stdin is not None:
        _courier.stdin.close()
    _courier = subprocess.Popen(
        # -P: the current folder, where an agent writes, must not supply modules.
        [sys.executable, "-P", "-m", "stayhand.inbox.courier"],
        stdin=subprocess.PIPE,
        # A hook's host reads these to their end, and would wait for the courier.
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert _courier.stdin is not None
    os.set_blocking(_courier.stdin.fileno(), False)
