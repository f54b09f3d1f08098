"""`stayhand guard`: the dry run of a move."""

from __future__ import annotations

import click

from stayhand.doors.cli.base import Command, emit, say, workspace
from stayhand.doors.cli.task import move_arguments
from stayhand.record.actors import local_actor
from stayhand.tasks import workspace as projects
from stayhand.tasks.views import Verdict


@click.command(cls=Command)
@move_arguments
def guard(id: str, action: str, which: str | None, **words: str | None) -> int:
    """Ask whether a task may move, and if not, why. Writes nothing.

    Example: stayhand guard ID complete --note "Fixed" --which builder
    """
    verdict = projects.guard(workspace(), id, action, which=which, actor=local_actor(), **words)
    emit(verdict, _draw)
    return 0 if verdict["verdict"] == "ALLOWED" else 1


def _draw(verdict: Verdict) -> None:
    if verdict["verdict"] == "ALLOWED":
        say(f"ALLOWED: the task would be {verdict['to']}.", fg="green")
    else:
        say(f"REFUSED: {verdict['message']} [{verdict['code']}]", fg="red")
    if "notice" in verdict:
        say(verdict["notice"])
