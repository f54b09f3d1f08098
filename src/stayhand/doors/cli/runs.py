"""`stayhand run` and `stayhand timeline`."""

from __future__ import annotations

import click

from stayhand.doors.cli import cards
from stayhand.doors.cli.base import (
    Command,
    Group,
    duration,
    emit,
    limit_option,
    project,
    say,
    table,
    which_option,
    workspace,
)
from stayhand.record.runs import RunView


@click.command(cls=Command)
@click.argument("id")
def timeline(id: str) -> None:
    """List every event about a task, request, grant or operation, or in a run.

    Example: stayhand timeline req_0a1b2c3d4e5f
    """
    events = [event for each in workspace() for event in each.runs.timeline(id)]
    emit(
        events, lambda _: say("\n".join(map(cards.event, events)) or "The record has no event about that id.")
    )


@click.group(cls=Group)
def run() -> None:
    """List and end runs: stretches of one agent's work."""


@run.command("list")
@click.option("--open", "only_open", is_flag=True, help="Only runs that have not ended.")
@click.option("--agent", metavar="NAME", help="Only this agent's.")
@limit_option
def list_(only_open: bool, agent: str | None, limit: int | None) -> None:
    """List runs, newest first: the last 1,000 unless --limit. An open run is no proof of a live agent.

    Example: stayhand run list --open
    """

    def draw(views: list[RunView]) -> None:
        rows = ((v["id"], v["agent"], v["subject"], v["startedAt"], _state(v), _wrote(v)) for v in views)
        table(("ID", "AGENT", "SUBJECT", "STARTED", "STATE", "WROTE"), rows, "There are no runs yet.")

    emit(project().runs.list(agent=agent, open=only_open, limit=limit or 1000), draw)


def _state(view: RunView) -> str:
    idle = f", idle {duration(view['idleSeconds'])}" if "idleSeconds" in view else ""
    return f"open{idle}" if view["open"] else "ended"


def _wrote(view: RunView) -> str:
    return ", ".join(f"{each['count']} {each['kind']}" for each in view["wrote"]) or "nothing"


@run.command()
@click.argument("id")
@which_option
def end(id: str, which: str | None) -> None:
    """End a run. An agent may end its own, and a person any.

    Example: stayhand run end run_19b5 --which billing
    """
    opened = project()
    emit(opened.runs.end(id, actor=opened.actor(which)), lambda view: say(f"{view['id']} has ended."))
