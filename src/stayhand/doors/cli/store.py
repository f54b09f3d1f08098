"""`stayhand store`: moving a project to PostgreSQL, sharing it, and backing it up."""

from __future__ import annotations

import click

from stayhand.core.values import Json
from stayhand.doors.cli.base import Group, confirm, emit, project, say


@click.group(cls=Group)
def store() -> None:
    """Move the store to PostgreSQL, share it, or back it up."""


@store.command()
@click.argument("url", required=False)
def move(url: str | None) -> None:
    """Move this project from SQLite to PostgreSQL, and verify its record there.

    URL defaults to $STAYHAND_DB, which keeps the password out of the process list. Stop agents and servers
    first: the SQLite store takes no more writes afterwards.

    Example: STAYHAND_DB=postgresql://stayhand@db/stayhand stayhand store move
    """
    confirm("Move this project to PostgreSQL? Its SQLite store will take no more writes.")

    def draw(report: Json) -> None:
        say(f"Moved {report['project']} to PostgreSQL. Its record is whole: {report['events']:,} events.")
        say("From now on set STAYHAND_DB. Other machines also need the key that `stayhand store key` prints.")

    emit(project().storage.move(url), draw)


@store.command()
@click.argument("folder", type=click.Path())
def backup(folder: str) -> None:
    """Save a verified snapshot in a new FOLDER, while agents go on working.

    On either engine the backup is a project folder on SQLite. It holds the project's key and the masked
    arguments of unsettled writes, but nobody's signing key and no waiting call's arguments.

    Example: stayhand store backup /backups/monday
    """
    report = project().storage.backup(folder)
    emit(report, lambda _: say(f"Saved and verified {report['events']:,} events in {report['path']}."))


@store.command()
def key() -> None:
    """Print the secret by which another machine joins this project in PostgreSQL.

    Set it there as STAYHAND_PROJECT_KEY. An agent that works through a server does not need it.

    Example: stayhand store key
    """
    emit(project().storage.key(), lambda found: say(found["key"]))
