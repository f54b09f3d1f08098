"""`stayhand approvals`: the inbox, in a terminal."""

from __future__ import annotations

import click

from stayhand.calls.reach import SCOPES
from stayhand.doors.cli import cards
from stayhand.doors.cli.base import (
    Group,
    confirm,
    duration,
    emit,
    limit_option,
    project,
    say,
    table,
    which_option,
)
from stayhand.inbox.views import RequestView


@click.group(cls=Group)
def approvals() -> None:
    """Read and answer the requests that wait for a person."""


@approvals.command("list")
@click.option("--decided", is_flag=True, help="Past answers, the latest first (1,000 unless --limit).")
@limit_option
def list_(decided: bool, limit: int | None) -> None:
    """List open requests: those whose process still runs first, the longest wait on top.

    Example: stayhand approvals list --json
    """
    opened = project()
    emit(opened.approvals.list(decided=decided, limit=limit), _decided if decided else _open)
    if not decided and (unknown := len(opened.operations.list(unknown=True, quiet=False))):
        say(f"Unknown outcomes: {unknown}. See: stayhand operations list --unknown", err=True)


def _open(views: list[RequestView]) -> None:
    rows = (
        (v["id"], cards.name(v), cards.agent(v), cards.status(v), duration(v["waitedSeconds"]), _gist(v))
        for v in views
    )
    table(("ID", "TOOL", "AGENT", "STATUS", "WAITED", "ARGUMENTS"), rows, "Nothing waits for you.")


def _gist(view: RequestView) -> str:
    return "(lost)" if view["args"] is None else cards.one_line(view["args"], 70)


def _decided(views: list[RequestView]) -> None:
    rows = (
        (v["id"], cards.name(v), cards.agent(v), v["state"], v["answer"], v["decidedBy"], v["decidedAt"])
        for v in views
    )
    table(("ID", "TOOL", "AGENT", "STATE", "ANSWER", "BY", "AT"), rows, "Nothing has been decided yet.")


@approvals.command()
@click.argument("id")
def show(id: str) -> None:
    """Show a request whole: its arguments, where they came from, and every check.

    Example: stayhand approvals show req_0a1b2c3d4e5f
    """
    emit(project().approvals.show(id), cards.request)


@approvals.command()
@click.argument("id")
@click.option("--always", is_flag=True, help="Also allow these exact arguments from now on.")
@click.option(
    "--like",
    type=click.Choice(["run", "hour", "forever"], case_sensitive=False),
    help="Also allow this agent's calls of this tool to the same targets, for this long.",
)
@click.option(
    "--scope",
    type=click.Choice(list(SCOPES), case_sensitive=False),
    help="How far --like reaches: this target, this folder and below, this site, this tool, or this server's "
    "local changes.",
)
@which_option
def approve(id: str, always: bool, like: str | None, scope: str | None, which: str | None) -> None:
    """Let the call run once, with exactly the arguments shown.

    Example: stayhand approvals approve req_0a1b2c3d4e5f --like hour
    """
    opened = project()
    emit(
        opened.approvals.approve(id, always=always, like=like, scope=scope, actor=opened.actor(which)),
        answered,
    )


@approvals.command()
@click.argument("id")
@click.option("--note", metavar="TEXT", help="Why, for the agent to read. The record keeps it.")
@which_option
def deny(id: str, note: str | None, which: str | None) -> None:
    """Refuse the waiting calls. A denial cannot be undone.

    Example: stayhand approvals deny req_0a1b2c3d4e5f --note "Use the IBAN on file."
    """
    opened = project()
    confirm(f"Deny {cards.name(opened.approvals.show(id))}? It cannot be undone.")
    emit(opened.approvals.deny(id, note, actor=opened.actor(which)), answered)


@approvals.command()
@click.argument("id")
@which_option
def withdraw(id: str, which: str | None) -> None:
    """Take back an approval that no call has used, so that the call asks again.

    Example: stayhand approvals withdraw req_0a1b2c3d4e5f
    """
    opened = project()
    emit(opened.approvals.withdraw(id, actor=opened.actor(which)), answered)


def answered(view: RequestView) -> None:
    if view["state"] == "open":
        say(f"Your approval of {view['id']} is recorded. It needs another person's too.")
        return
    say(f"{view['state'].capitalize()} {view['id']}: {cards.name(view)}")
    if "grantId" in view:
        revoke = f"stayhand grants revoke {view['grantId']}"
        if view["asksAgain"]:
            say(
                "This call may run once. The next like it asks again, as that grant does not cover why it asked."
            )
            say(f"To end the grant: {revoke}")
        else:
            say(f"Such calls no longer ask. To end that: {revoke}")
        if view["released"]:
            say(f"It also answered {', '.join(view['released'])}.")
    elif (view["kind"], view["state"]) == ("call", "approved") and not view["waiters"]:
        say("Nothing is waiting on it now, so the next identical call will use the approval.")
        say(f"To take it back before then: stayhand approvals withdraw {view['id']}")


@approvals.command()
def watch() -> None:
    """A live inbox: each request as it comes, answered with one letter and Enter.

    With --json, or no terminal, it answers nothing and prints each new request on a line.

    Example: stayhand approvals watch
    """
    from stayhand.doors.cli.watch import Watch

    Watch(project(), answered).run()
