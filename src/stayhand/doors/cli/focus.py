"""`stayhand focus`: who is acting, and what they have in hand."""

from __future__ import annotations

import click

from stayhand.doors.cli.base import Command, duration, emit, say, table, which_option, workspace
from stayhand.doors.cli.task import line
from stayhand.record.actors import local_actor
from stayhand.tasks import workspace as projects
from stayhand.tasks.views import Focus


@click.command(cls=Command)
@which_option
def focus(which: str | None) -> None:
    """Show the actor, its tasks and its runs.

    Example: stayhand focus --which builder
    """
    emit(projects.focus(workspace(), actor=local_actor(which)), _draw)


def _draw(found: Focus) -> None:
    say(f"{found['which']}, for {found['who']}" if found["which"] else found["who"], bold=True)
    if "notice" in found:
        say(found["notice"])
    if "cannotWrite" in found:
        say(found["cannotWrite"]["message"], fg="red")
    for task in found["tasks"]:
        line(task)
    say("" if found["tasks"] else "No task in hand. Take one: stayhand task claim\n")
    rows = [
        (
            run["id"],
            run["agent"],
            f"open for {duration(run['ageSeconds'])}" if run["open"] else "ended",
            duration(run["idleSeconds"]) if "idleSeconds" in run else "",
            ", ".join(f"{each['count']} {each['kind']}" for each in run["wrote"]),
        )
        for run in found["runs"]
    ]
    table(("RUN", "AGENT", "STATE", "IDLE", "WROTE"), rows, "No runs.")
