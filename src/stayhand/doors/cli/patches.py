"""What a terminal shows of the patch that a task's command ran on."""

from __future__ import annotations

from stayhand.core.text import counted, visible
from stayhand.doors.cli.base import say
from stayhand.tasks.proofs.patches import cut
from stayhand.tasks.views import Completion, Verification

_COLOURS = {"+": "green", "-": "red"}


def label(found: Completion | Verification) -> str:
    return str(found.get("label") or found.get("decision")) + (", as reported" if found["reported"] else "")


def in_brief(found: Completion | Verification) -> str:
    return "; ".join((label(found), *(flag["kind"].replace("_", " ") for flag in found.get("flags", ()))))


def draw(found: Completion | Verification, indent: str, rest: str = "") -> None:
    """The flags, and the diff behind a bar, so that no line of it can pose as ours. `rest` shows more of it."""
    for flag in found.get("flags", ()):  # an older server does not say
        say(f"{indent}! {visible(flag['message'])}", fg="yellow")
    if (patch := found.get("patch")) and "diff" in patch:
        for line in patch["diff"].split("\n")[:-1]:
            say(f"{indent}| {visible(line.expandtabs(4))}", fg=_COLOURS.get(line[:1]))
        if more := cut(patch):
            say(f"{indent}and {counted(more, 'more line')}{f': {rest}' if rest else ', not kept'}")
