"""The process that delivers notices: to the desktop, a command and a webhook. `notices.send` feeds it."""

from __future__ import annotations

import hmac
import html
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from stayhand.core.ids import iso, now_ms
from stayhand.core.places import make_folder, write_private
from stayhand.core.text import visible
from stayhand.core.values import Json

DEFAULT_LINK = "http://127.0.0.1:3456"
SIGNATURE_HEADER = "X-Stayhand-Signature"
SECRET_FILE, LOG_FILE = "webhook-secret", "notices.log"
COMMAND_SECONDS, WEBHOOK_SECONDS = 30, 10
_RETRY_AFTER_SECONDS = (1, 4)
_MAX_LOG_BYTES = 256 * 1024
_OSASCRIPT = ("on run argv", 'display notification (item 1 of argv) with title "Stayhand"', "end run")


class DeliveryError(Exception):
    """Why a notice did not arrive. It never quotes the webhook's URL, which is itself a secret."""


def headline(notice: Json) -> str:
    agent, tool = notice.get("agent") or "An agent", visible(notice["tool"])
    if notice["event"] == "call.unknown":
        return f"Did {tool} happen? A call by {agent} has an unknown outcome."
    if notice["event"] == "request.answered":
        return f"{notice['by']} {notice['state']} {tool} ({notice['id']})."
    if notice.get("kind", "call") == "call":
        return f"{agent} asks to call {tool}."
    return f"{agent} asks for a decision: {tool}"


def link(job: Json) -> str:
    page = "operations" if job["notice"]["event"] == "call.unknown" else "approvals"
    return f"{job['settings'].get('link', DEFAULT_LINK).rstrip('/')}/{page}/{job['notice']['id']}"


def to_desktop(job: Json) -> None:
    if job["notice"]["event"] == "request.answered":  # the person at this desk knows
        return
    text = headline(job["notice"])
    if sys.platform == "darwin":
        _run(["osascript", *(part for line in _OSASCRIPT for part in ("-e", line)), text])
    else:  # notification servers read the body as markup
        body = html.escape(f"{text}\n{link(job)}", quote=False).replace("\\", "\\\\")
        _run(["notify-send", "--app-name=Stayhand", "--", "Stayhand", body])


def to_command(job: Json) -> None:
    """The command is the person's own text. What agents wrote reaches it only as data."""
    notice = {**job["notice"], "text": headline(job["notice"]), "link": link(job)}
    named = {f"STAYHAND_NOTICE_{key.upper()}": notice[key] for key in ("event", "id", "text", "link")}
    _run(job["settings"]["command"], json.dumps(notice).encode() + b"\n", named)


def _run(command: str | list[str], stdin: bytes = b"", variables: dict[str, str] | None = None) -> None:
    try:
        status = subprocess.run(
            command,
            shell=isinstance(command, str),
            input=stdin,
            env={**os.environ, **(variables or {})},
            timeout=COMMAND_SECONDS,
        ).returncode
    except subprocess.TimeoutExpired:
        raise DeliveryError(f"it ran for more than {COMMAND_SECONDS} s") from None
    except OSError as error:
        raise DeliveryError(f"cannot run {error.filename}: {error.strerror}") from None
    if status:
        raise DeliveryError(f"it exited with status {status}")


def to_webhook(job: Json) -> None:
    import httpx

    # Slack reads `text`, in which only these three characters can make a mention or a disguised link.
    text = f"{html.escape(headline(job['notice']), quote=False)} <{link(job)}|Open in Stayhand>"
    body = json.dumps({**job["notice"], "text": text, "link": link(job)}).encode()
    signature = hmac.new(_secret(job), body, "sha256").hexdigest()
    headers = {"Content-Type": "application/json", SIGNATURE_HEADER: f"sha256={signature}"}
    for pause in (*_RETRY_AFTER_SECONDS, None):
        try:
            with httpx.stream(
                "POST", job["settings"]["webhook"], content=body, headers=headers, timeout=WEBHOOK_SECONDS
            ) as reply:
                if reply.is_success:
                    return
                why, transient = (
                    f"HTTP {reply.status_code}",
                    reply.is_server_error or reply.status_code == 429,
                )
        except httpx.TransportError as error:
            why, transient = type(error).__name__, True
        if pause is None or not transient:
            raise DeliveryError(why)
        time.sleep(pause)


def _secret(job: Json) -> bytes:
    """The secret from the environment, or else one that is made once for this machine."""
    if job["secret"]:
        return os.fsencode(job["secret"])
    path = os.path.join(job["home"], SECRET_FILE)
    if not os.path.exists(path):
        write_private(path, os.urandom(32).hex().encode())
    with open(path, "rb") as file:
        return file.read().strip()


CHANNELS: dict[str, Callable[[Json], None]] = {
    "desktop": to_desktop,
    "command": to_command,
    "webhook": to_webhook,
}


def _deliver(channel: str, job: Json) -> None:
    try:
        CHANNELS[channel](job)
    except Exception as error:
        why = str(error) if isinstance(error, DeliveryError) else type(error).__name__
        path = os.path.join(job["home"], LOG_FILE)
        make_folder(job["home"])
        full = os.path.exists(path) and os.path.getsize(path) > _MAX_LOG_BYTES
        with open(path, "w" if full else "a", encoding="utf-8") as log:
            log.write(f"{iso(now_ms())} {channel} failed for {job['notice']['id']}: {why}\n")


def main() -> None:
    # A lane for each channel keeps its notices in order, and a slow channel from holding up the others.
    lanes = {channel: ThreadPoolExecutor(1) for channel in CHANNELS}
    for line in sys.stdin.buffer:
        with suppress(ValueError):
            job = json.loads(line)
            for channel, lane in lanes.items():
                if job["settings"].get(channel):
                    lane.submit(_deliver, channel, job)
    for lane in lanes.values():
        lane.shutdown()


if __name__ == "__main__":
    main()
