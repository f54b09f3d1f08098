"""`stayhand grants`: standing approvals."""

from __future__ import annotations

import click

from stayhand.core.values import Json
from stayhand.doors.cli import cards
from stayhand.doors.cli.base import Group, confirm, emit, project, say, table, which_option


@click.group(cls=Group)
def grants() -> None:
    """List and revoke standing approvals."""


@grants.command("list")
@click.option("--revoked", is_flag=True, help="Those that were revoked or have run out.")
def list_(revoked: bool) -> None:
    """List the grants in force, newest first.

    Example: stayhand grants list
    """

    def draw(views: list[Json]) -> None:
        rows = (
            (v["id"], cards.name(v), cards.agent(v), v["approvedBy"], v["approvedAt"], v["uses"], _covers(v))
            for v in views
        )
        table(("ID", "TOOL", "AGENT", "BY", "AT", "USES", "ALLOWS"), rows, "There are none.")

    emit(project().grants.list(revoked=revoked), draw)


def _covers(view: Json) -> str:
    if view["scope"] == "exact":
        return f"exactly {cards.one_line(view['args'], 70)}"
    until = {"run": f" in {view['run']}", "hour": f" until {view['endsAt']}"}.get(view["span"], "")
    targets = cards.one_line([target["value"] for target in view["targets"]], 70)
    words = {
        "folder": f"calls in and below {targets}",
        "tool": "the tool's calls, apart from other rules and a stranger's values",
        "server": "the server's local changes",
    }
    return words.get(view["scope"], f"calls to {targets}") + until


@grants.command()
@click.argument("id")
@which_option
def revoke(id: str, which: str | None) -> None:
    """End a grant, so that the next such call asks.

    Example: stayhand grants revoke grt_0a1b2c3d4e5f
    """
    opened = project()
    confirm("Revoke this grant?")
    emit(
        opened.grants.revoke(id, actor=opened.actor(which)),
        lambda view: say(f"Revoked {view['id']}. The next such call of {cards.name(view)} is judged afresh."),
    )
