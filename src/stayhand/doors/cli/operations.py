"""`stayhand operations`: calls that were let through, and what became of them."""

from __future__ import annotations

import click

from stayhand.core.errors import InputError
from stayhand.core.values import Json
from stayhand.doors.cli import cards
from stayhand.doors.cli.base import Group, confirm, emit, limit_option, project, say, table, which_option


@click.group(cls=Group)
def operations() -> None:
    """List calls that ran, and settle unknown outcomes."""


@operations.command("list")
@click.option("--unknown", is_flag=True, help="Only writes that may or may not have happened.")
@limit_option
def list_(unknown: bool, limit: int | None) -> None:
    """List operations, newest first: the last 1,000, or every unknown one.

    Example: stayhand operations list --unknown
    """

    def draw(views: list[Json]) -> None:
        rows = (
            (v["id"], cards.name(v), cards.agent(v), v["outcome"], v["startedAt"], _gist(v)) for v in views
        )
        empty = "No outcome is unknown." if unknown else "No call has run yet."
        table(("ID", "TOOL", "AGENT", "OUTCOME", "STARTED", "DETAIL"), rows, empty)

    emit(project().operations.list(unknown=unknown, limit=limit), draw)


def _gist(view: Json) -> str:
    parts = [failure["kind"] for failure in view["failures"]]
    if view["conflict"]:
        parts.insert(0, "CONFLICT")
    return " ".join(parts if view["args"] is None else [*parts, cards.one_line(view["args"], 70)])


@operations.command()
@click.argument("id")
def show(id: str) -> None:
    """Show an operation: its attempts and, while it is unsettled, its arguments.

    Example: stayhand operations show op_19b5
    """
    emit(project().operations.show(id), cards.operation)


@operations.command()
@click.argument("id")
@click.option("--happened", is_flag=True, help="It took effect, so it must not be repeated.")
@click.option("--did-not-happen", is_flag=True, help="It had no effect, so the call may run again.")
@which_option
def resolve(id: str, happened: bool, did_not_happen: bool, which: str | None) -> None:
    """Say whether a write with an unknown outcome took effect.

    Example: stayhand operations resolve op_19b5 --happened
    """
    if happened == did_not_happen:
        raise InputError("BAD_INPUT", "Give exactly one of --happened and --did-not-happen.")
    opened = project()
    if did_not_happen:
        confirm("The agent may then make this call again. Have you checked that it had no effect?")
    said = "having happened" if happened else "not having happened. The call may run again"
    emit(
        opened.operations.resolve(id, happened, actor=opened.actor(which)),
        lambda view: say(f"Settled {view['id']} as {said}."),
    )
