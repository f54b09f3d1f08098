"""`stayhand limits`: bounds on how the task board may grow."""

from __future__ import annotations

from typing import Any

import click

from stayhand.doors.cli.base import Group, emit, project, say, table, which_option, workspace
from stayhand.record.actors import local_actor
from stayhand.tasks.views import LimitView
from stayhand.tasks.workspace import holding, of_scope

_scope_option = click.option("--scope", metavar="global|parent:ID", help="The whole board, or one subtree.")


@click.group(cls=Group)
def limits() -> None:
    """Limit how many tasks agents create, and how deep."""


def draw(found: list[LimitView]) -> None:
    def used(limit: LimitView, most: int | None, measure: str) -> str:
        return "-" if most is None else f"{limit['use'][measure]} of {most}"

    rows = [
        (
            limit["scope"],
            ", ".join(limit["setBy"]) or "stayhand.toml",
            limit["mode"],
            used(limit, limit["maxPending"], "pending"),
            used(limit, limit["maxChildren"], "children"),
            used(limit, limit["maxDepth"], "depth"),
        )
        for limit in found
    ]
    empty = "No limits. Set one: stayhand limits set --max-pending 50"
    table(("SCOPE", "SOURCE", "MODE", "PENDING", "CHILDREN", "DEPTH"), rows, empty)


@limits.command("set")
@click.option("--max-pending", type=int, metavar="N", help="Tasks that are neither DONE nor CANCELED.")
@click.option("--max-children", type=int, metavar="N", help="Direct children of one task.")
@click.option("--max-depth", type=int, metavar="N", help="The deepest level; roots are at 0.")
@click.option("--enforce", is_flag=True, default=None, help="Refuse a breach.")
@click.option("--advisory", is_flag=True, default=None, help="Only warn of a breach (the default).")
@_scope_option
@which_option
def set_(which: str | None, **given: Any) -> None:
    """Set a limit. Fields that are not named keep their values.

    Example: stayhand limits set --max-pending 50 --enforce
    """
    actor = local_actor(which)
    emit(
        of_scope(workspace(), given["scope"], actor).limits.set(actor=actor, **given),
        lambda limit: draw([limit]),
    )


@limits.command()
@which_option
def show(which: str | None) -> None:
    """List every limit, with its source and its use.

    Example: stayhand limits show
    """
    emit(project().limits.show(actor=local_actor(which)), draw)


@limits.command()
@_scope_option
@click.option("--own", is_flag=True, help="Only what you set, keeping what others did.")
@which_option
def clear(scope: str | None, own: bool, which: str | None) -> None:
    """Clear one scope's limit, or all that were set. Those in stayhand.toml stay.

    Example: stayhand limits clear --scope global
    """
    actor = local_actor(which)
    emit(
        of_scope(workspace(), scope, actor).limits.clear(scope, own=own, actor=actor),
        lambda done: say(
            f"Cleared: {', '.join(done['cleared'])}." if done["cleared"] else "Nothing to clear."
        ),
    )


@limits.command()
@click.option("--parent", metavar="ID", help="Try a child of this task.")
@which_option
def check(parent: str | None, which: str | None) -> int:
    """Ask whether one more task would stay within the limits.

    Example: stayhand limits check --parent ID
    """
    actor = local_actor(which)
    verdict = holding(workspace(), parent or None, actor).limits.check(parent, actor=actor)
    emit(
        verdict,
        lambda _: say("\n".join(verdict["warnings"]) or "Passed: one more task is within the limits."),
    )
    return 0 if verdict["passed"] else 1
