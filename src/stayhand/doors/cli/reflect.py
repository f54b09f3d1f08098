"""`stayhand reflect`: how the board is used, to tune its limits by."""

from __future__ import annotations

import click

from stayhand.core.values import Json
from stayhand.doors.cli import limits
from stayhand.doors.cli.base import Command, emit, project, say, which_option
from stayhand.record.actors import local_actor


@click.command(cls=Command)
@click.option("--hours", type=int, metavar="N", help="Only tasks created in the last N hours.")
@which_option
def reflect(hours: int | None, which: str | None) -> None:
    """Report completion, churn, depth and how near each limit is.

    Example: stayhand reflect --hours 24
    """
    emit(project().tasks.reflect(hours=hours, actor=local_actor(which)), _draw)


def _draw(found: Json) -> None:
    if found["total"]:
        churn, depth = found["churn"], found["depth"]
        states = ", ".join(f"{count:,} {state}" for state, count in found["states"].items() if count)
        say(f"Tasks       {found['total']:,}: {states}")
        say(f"Completion  {found['completionRate']:.0%}")
        say(
            f"Churn       {churn['rate']:.0%}: {churn['canceled']} canceled, {churn['reworks']} sent back or reopened"
        )
        say(f"Depth       {depth['max']} at most, {depth['mean']:g} on average\n")
    else:
        say("No tasks.\n")
    limits.draw(found["limits"])
