"""`stayhand record`: verifying and exporting the signed record."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from stayhand.doors.cli.base import Group, emit, project, say, wants_json

if TYPE_CHECKING:
    from stayhand.record.audit import Progress, Report


@click.group(cls=Group)
def record() -> None:
    """Verify, checkpoint and export the signed record."""


@record.command()
@click.argument("export_file", required=False)
@click.option("--since", metavar="CHECKPOINT_FILE", help="Also catch a cut-off or rewritten record.")
def verify(export_file: str | None, since: str | None) -> int:
    """Check every event's signature and place, and name the first bad one.

    It checks the project's store or, given EXPORT_FILE, an export. It needs only public keys.

    Example: stayhand record verify --since checkpoint.json
    """
    from stayhand.record.audit import verify_export

    with _progress_bar() as progress:
        if export_file is None:
            report = project().record.verify(since, progress)
        else:
            report = verify_export(export_file, since, progress)
    emit(report, _draw)
    return 0 if report["ok"] else 1


def _draw(report: Report) -> None:
    if not report["ok"]:
        say(f"The record is damaged. {report['error']['message']} [RECORD_DAMAGED]", fg="red")
        return
    say(f"The record is whole: {report['events']:,} events.", fg="green")
    for signer in report["signers"]:
        say(f"  {signer['role']:7} {signer['publicKey']}  {signer['name']}")


@contextmanager
def _progress_bar() -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        line = bar.add_task("Verifying", total=None)
        yield lambda done, total: bar.update(line, completed=done, total=total)


@record.command()
def checkpoint() -> None:
    """Print the chain's tip. Keep it where no agent can write.

    Example: stayhand record checkpoint > checkpoint.json
    """
    click.echo(json.dumps(project().record.checkpoint()))


@record.command()
def export() -> None:
    """Print every event with its signature, one to a line. With --json they form an array.

    Example: stayhand record export > record.jsonl
    """
    lines, write = project().record.export(), sys.stdout.buffer.write
    first = next(lines, "")  # an error comes before any output
    opening, between, closing = ("[\n", ",\n", "\n]\n") if wants_json() else ("", "\n", "\n" if first else "")
    write(f"{opening}{first}".encode())
    for line in lines:
        write(f"{between}{line}".encode())
    write(closing.encode())
