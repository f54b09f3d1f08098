"""`stayhand pause` and `stayhand resume`."""

from __future__ import annotations

import click

from stayhand.doors.cli.base import Command, emit, project, say


@click.command(cls=Command)
@click.argument("agent", required=False)
def pause(agent: str | None) -> None:
    """Block every call of one agent, or of all, at once.

    Calls that are running finish. Waiting ones are blocked even if they are approved.

    Example: stayhand pause billing
    """
    emit({"paused": project().approvals.pause(agent)}, _draw)


@click.command(cls=Command)
@click.argument("agent", required=False)
def resume(agent: str | None) -> None:
    """Lift one agent's pause, or every pause.

    Example: stayhand resume billing
    """
    emit({"paused": project().approvals.resume(agent)}, _draw)


def _draw(state: dict[str, list[str]]) -> None:
    names = state["paused"]
    say(f"Paused: {'all agents' if '*' in names else ', '.join(names) or 'no agent'}.")
