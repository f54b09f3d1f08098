"""`stayhand prune`."""

from __future__ import annotations

import click

from stayhand.calls.pruning import Pruned
from stayhand.doors.cli.base import Command, emit, project, say


@click.command(cls=Command)
@click.option(
    "--days", type=int, metavar="N", help="Forget what runs have read once idle this long. Default: 30."
)
def prune(days: int | None) -> None:
    """Give space back, and erase what is past its time.

    The signed record stays whole. Calls wait while the file is rewritten, so choose a quiet moment.

    Example: stayhand prune --days 7
    """
    emit(project().prune(days=days), _draw)


def _draw(pruned: Pruned) -> None:
    say(
        f"Summaries erased: {pruned['summaries']:,}. Results forgotten: {pruned['sources']:,}. "
        f"Copies for undo removed: {pruned['copies']:,}."
    )
    if pruned["bytesBefore"] is None or pruned["bytesAfter"] is None:
        say("PostgreSQL reuses the space once its autovacuum has run.")
    else:
        say(
            f"The store took {pruned['bytesBefore'] / 1e6:,.1f} MB, and takes {pruned['bytesAfter'] / 1e6:,.1f} MB."
        )
