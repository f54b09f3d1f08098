"""A notice on this machine's desktop."""

import html
import sys

from stayhand.inbox.channels import Job, headline, link
from stayhand.inbox.channels.command import run

_OSASCRIPT = ("on run argv", 'display notification (item 1 of argv) with title "Stayhand"', "end run")


def deliver(job: Job) -> None:
    if job["notice"]["event"] == "request.answered":  # the person at this desk knows
        return
    text = headline(job["notice"])
    if sys.platform == "darwin":
        run(["osascript", *(part for line in _OSASCRIPT for part in ("-e", line)), text])
    else:  # notification servers read the body as markup
        body = html.escape(f"{text}\n{link(job)}", quote=False).replace("\\", "\\\\")
        run(["notify-send", "--app-name=Stayhand", "--", "Stayhand", body])
