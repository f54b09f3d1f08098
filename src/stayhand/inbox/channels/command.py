"""A notice handed to a command of the person's own."""

import json
import os
import subprocess

from stayhand.inbox.channels import DeliveryError, Job, headline, link

COMMAND_SECONDS = 30


def deliver(job: Job) -> None:
    """The command is the person's own text. What agents wrote reaches it only as data."""
    notice = {**job["notice"], "text": headline(job["notice"]), "link": link(job)}
    named = {f"STAYHAND_NOTICE_{key.upper()}": str(notice[key]) for key in ("event", "id", "text", "link")}
    run(job["settings"]["command"], json.dumps(notice).encode() + b"\n", named)


def run(command: str | list[str], stdin: bytes = b"", variables: dict[str, str] | None = None) -> None:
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
