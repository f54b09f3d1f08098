"""`stayhand undo`: the copies that were made before calls destroyed work."""

from __future__ import annotations

from contextlib import suppress

import click

from stayhand.coding.undo.copies import Copy, Restored, names
from stayhand.core.errors import StayhandError
from stayhand.core.text import visible
from stayhand.doors.cli.base import Group, confirm, emit, limit_option, project, say, table, which_option

_MAX_TOLD = 1000  # copies whose command is looked up


@click.group(cls=Group)
def undo() -> None:
    """Bring back work that an agent discarded or wrote over."""


@undo.command("list")
@click.option("--run", metavar="ID", help="Only this run's.")
@limit_option
def list_(run: str | None, limit: int | None) -> None:
    """List the copies, newest first.

    Example: stayhand undo list
    """

    def draw(copies: list[Copy]) -> None:
        lines = {}
        with suppress(StayhandError):  # the copies outlive the store, and a remote agent has none
            lines = opened.log.lines([each["op"] for each in copies[:_MAX_TOLD] if each["op"]])
        rows = (
            (c["id"], c["time"], c["agent"], f"{c['tool']} {lines.get(c['op'] or '', '')[:50]}", c["summary"])
            for c in copies
        )
        table(("ID", "TIME", "AGENT", "BEFORE", "SAVED"), rows, "There are none.")

    opened = project()
    emit(opened.undo.list(run=run, limit=limit), draw)


@undo.command()
@click.argument("id")
def show(id: str) -> None:
    """Show what a copy holds.

    Example: stayhand undo show undo_0a1b2c3d4e5f
    """

    def draw(copy: Copy) -> None:
        say(f"{copy['id']}, saved at {copy['time']}", bold=True)
        run = f", in run {copy['run']}" if copy["run"] else ""
        say(visible(f"Before {copy['tool']} by {copy['agent'] or 'a person'}{run}:"))
        for name in names(copy["files"], copy["commits"]):
            say(f"  {visible(name)}")
        say(f"To put it back: stayhand undo restore {copy['id']} [PATH...]")

    emit(project().undo.show(id), draw)


@undo.command()
@click.argument("id")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@which_option
def restore(id: str, paths: tuple[str, ...], which: str | None) -> None:
    """Put a copy back, or only some of its files and folders. What it replaces is saved first.

    Example: stayhand undo restore undo_0a1b2c3d4e5f src/app.py
    """

    def draw(done: Restored) -> None:
        for name in names(done["files"], done["commits"]):
            say(f"Restored {visible(name)}")
        if done["replaced"]:
            say(f"What was there is saved. To go back: stayhand undo restore {done['replaced']}")

    opened = project()
    emit(opened.undo.restore(id, paths, actor=opened.actor(which)), draw)


@undo.command()
@click.argument("id")
@which_option
def delete(id: str, which: str | None) -> None:
    """Delete a copy for good, as when it holds a secret. Only a person may.

    Example: stayhand undo delete undo_0a1b2c3d4e5f
    """
    opened = project()
    confirm("Delete this copy for good?")
    emit(opened.undo.delete(id, actor=opened.actor(which)), lambda copy: say(f"Deleted {copy['id']}."))
