"""`stayhand log`: a row for each call."""

from __future__ import annotations

import sys
from typing import Unpack

import click

from stayhand.calls.log import LIMIT, Entry, Filters, grounds
from stayhand.core.errors import InputError
from stayhand.doors.cli import cards
from stayhand.doors.cli.base import Command, emit, limit_option, project, say, table, wants_json


@click.command(cls=Command)
@click.option("--agent", metavar="NAME", help="Only this agent's calls.")
@click.option("--subject", metavar="NAME", help="Only calls for this subject, such as a customer.")
@click.option("--tool", metavar="NAME", help="Only this tool's: NAME or SERVER/NAME.")
@click.option("--run", metavar="ID", help="Only this run's.")
@click.option(
    "--decision",
    type=click.Choice(["allow", "ask", "block"], case_sensitive=False),
    help="What the gate said.",
)
@click.option("--since", metavar="TIME", help="A date, a time or an age: 2026-12-25, 09:30, 1h, 7d.")
@click.option("--until", metavar="TIME", help="The same. A date counts whole.")
@click.option("--csv", "as_csv", is_flag=True, help="Print every matching row as CSV.")
@limit_option
def log(as_csv: bool, limit: int | None, **filters: Unpack[Filters]) -> None:
    """Search the calls that ran, asked or were refused.

    Newest first: the last 1,000 unless --limit or --csv.

    Example: stayhand log --agent support --subject cus_42 --since 7d
    """
    if as_csv and wants_json():
        raise InputError("BAD_INPUT", "Choose either --csv or --json, not both.")
    if as_csv:
        sys.stdout.buffer.writelines(map(str.encode, project().log.csv(limit=limit or 2**62, **filters)))
        return
    entries = project().log.list(limit=limit or LIMIT + 1, **filters)
    emit(entries[: limit or LIMIT], _draw)
    if limit is None and len(entries) > LIMIT:
        say(f"These are the last {LIMIT:,}. For more, use --limit or --csv.", err=True)


def _draw(entries: list[Entry]) -> None:
    rows = (
        (e["time"][:19] + "Z", e["id"], cards.agent(e), cards.name(e), e["decision"], e["outcome"], gist(e))
        for e in entries
    )
    table(("TIME", "ID", "AGENT", "TOOL", "DECISION", "OUTCOME", "SUMMARY"), rows, "No call matches.")
    if entries and not project().server_url and not project().config().log.get("summaries"):
        say("To see each call's command or targets, set `summaries = true` under [log].", err=True)


def gist(entry: Entry) -> str:
    """The summary, then the rules that stopped the call and who answered."""
    why = grounds(entry) + (f"; answered by {entry['answeredBy']}" if entry["answeredBy"] else "")
    return "  ".join(filter(None, (entry["summary"], why and f"[{why}]")))
