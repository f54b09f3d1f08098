"""Bubblewrap: no network, no other process in sight, and nothing to write to but the temporary trees."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Iterable
from typing import NamedTuple

from stayhand.core.errors import InputError
from stayhand.core.text import visible
from stayhand.verify.result import Confinement

# A sandbox numbers its processes afresh, and this is where one finds the number that Stayhand knows it by.
OUTER_PROC = "/run/stayhand-proc"
# These hold the sockets of other programs, which a read-only mount would leave in reach. Both start empty.
_EMPTIED = ("/tmp", "/run")
_OPTIONS = (
    *("--unshare-all", "--unshare-user", "--as-pid-1", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--setenv", "TMPDIR", "/tmp"),
    *(word for folder in _EMPTIED for word in ("--tmpfs", folder)),
    *("--ro-bind", "/proc", OUTER_PROC),
)


class Sandbox(NamedTuple):
    covers: Confinement
    program: str = ""

    def command(self, workspace: str, needed: Iterable[str]) -> list[str]:
        """What to put before a command. Whatever of `needed` lies in an emptied folder stays readable."""
        paths = {form(path) for path in needed for form in (os.path.abspath, os.path.realpath)}
        tops = {
            "/".join(path.split("/")[:3])
            for path in paths
            if path.startswith(tuple(f"{e}/" for e in _EMPTIED))
        }
        shown = (word for top in sorted(tops) for word in ("--ro-bind-try", top, top))
        return [self.program, *_OPTIONS, *shown, "--bind", workspace, workspace, "--"]


def choose(setting: str) -> Sandbox:
    """`setting` is `[verify] sandbox`."""
    if setting == "off":
        return Sandbox("none")
    program, trouble = shutil.which("bwrap"), "it is not installed"
    if program:
        tried = subprocess.run([program, *_OPTIONS, "--", "/bin/sh", "-c", ":"], capture_output=True)
        if tried.returncode == 0:
            return Sandbox("all" if setting == "all" else "invented", program)
        trouble = visible(tried.stderr.decode(errors="replace").strip()[:300])
    if setting == "all":
        raise InputError(
            "NO_SANDBOX",
            f'[verify] has sandbox = "all", and bubblewrap does not work here ({trouble}). '
            "Install it, and allow user namespaces.",
        )
    return Sandbox("none")
