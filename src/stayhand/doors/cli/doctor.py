"""`stayhand doctor`."""

from __future__ import annotations

import click

from stayhand.core.text import visible
from stayhand.doors.cli.base import Command, emit, project, project_folders, say

_COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}


@click.command(cls=Command)
def doctor() -> int:
    """Check the whole set-up, and say how to fix each fault.

    It tries whether a call could be recorded and a person could answer it, looks at the config and each
    client's settings, and changes nothing.
    The exit status is 1 if there is a fault. Warnings leave it at 0.

    Example: stayhand doctor
    """
    from stayhand.doors.install.doctor import examine
    from stayhand.doors.install.plan import settings_root

    findings = examine(project(), settings_root((*project_folders(), ".")[0]))
    faults = sum(each["status"] == "fault" for each in findings)

    def draw(_: object) -> None:
        for each in findings:
            say(f"{each['status']:8} {each['name']}: {visible(each['message'])}", fg=_COLOURS[each["status"]])
            if each["fix"]:
                say(f"{'':8} {visible(each['fix'])}")
        say(f"\nFaults to fix: {faults}." if faults else "\nNo faults.", bold=True)

    emit({"ok": not faults, "checks": findings}, draw)
    return 1 if faults else 0
