"""`stayhand summary`: what happened while you were away, and what waits for you."""

from __future__ import annotations

import click

from stayhand.core.text import visible
from stayhand.core.values import Json
from stayhand.doors.cli.base import Command, duration, emit, project, say, which_option
from stayhand.record.actors import local_actor

# The kinds of event that tell the story, each as it reads before its count.
_TOLD = {
    "call.started": "calls run",
    "call.refused": "calls refused",
    "request.opened": "questions asked",
    "request.answered": "answers given",
    "task.created": "tasks created",
    "task.verified": "proofs run",
}
_BASIS = {"proof": "proven", "acceptance": "accepted by a person, not proven", "note": "no proof"}


@click.command(cls=Command)
@click.option("--hours", type=int, default=24, show_default=True, metavar="N", help="How far to look back.")
@which_option
def summary(hours: int, which: str | None) -> None:
    """Report what happened and what waits.

    Example: stayhand summary --hours 12
    """
    opened, actor = project(), local_actor(which)
    found = opened.tasks.summary(hours=hours, actor=actor)
    unknown = None if opened.server_url else opened.operations.list(unknown=True, actor=actor)
    found["waiting"]["unknownOperations"] = unknown
    emit(found, lambda _: _draw(found, hours))


def _draw(found: Json, hours: int) -> None:
    _happened(found["happened"], hours)
    _waiting(found["waiting"])


def _more(total: int, shown: list[Json]) -> None:
    if total > len(shown):
        say(f"  and {total - len(shown):,} more")


def _happened(happened: Json, hours: int) -> None:
    say(f"In the last {hours} h", bold=True)
    counts = {each["kind"]: each["count"] for each in happened["events"]}
    told = [f"{words}: {counts[kind]:,}" for kind, words in _TOLD.items() if kind in counts]
    say("  " + ("; ".join(told).capitalize() or "No calls, questions or new tasks") + ".")
    for task in happened["done"]:
        say(f"  Done  {task['id']}  {visible(task['title'])}  ({task['by']}; {_BASIS[task['basis']]})")
    _more(happened["doneCount"], happened["done"])


def _waiting(waiting: Json) -> None:
    say("\nWaiting for a person", bold=True)
    unknown = waiting["unknownOperations"]
    for request in waiting["requests"]:
        holds = f"; holds up {', '.join(request['tasks'])}" if request["tasks"] else ""
        asked = f"{request['agent'] or 'a person'}, {duration(request['waitedSeconds'])} ago"
        say(f"  {request['id']}  {visible(request['tool'])}  ({asked}{holds})")
    _more(waiting["requestCount"], waiting["requests"])
    for operation in unknown or []:
        say(
            f"  {operation['id']}  {visible(operation['tool'])}  (outcome unknown: stayhand operations resolve)"
        )
    if waiting["requests"]:
        say("  To answer: stayhand approvals watch")
    elif unknown == []:
        say("  Nothing.")
    if unknown is None:
        say("  Unknown outcomes are not listed through a server. See its dashboard.")
    say("\nOn the board", bold=True)
    say(f"  Ready: {waiting['readyCount']:,}")
    for name, state in (("inProgress", "IN_PROGRESS"), ("inReview", "IN_REVIEW"), ("blocked", "BLOCKED")):
        for task in waiting[name]:
            holder = f"  ({task['claim']['holder']})" if task["claim"] else ""
            say(f"  {state:11}  {task['id']}  {visible(task['title'])}{holder}")
            if state == "BLOCKED":
                say(f"  {'':11}  {visible(task['lastWord'] or '')}")
        _more(waiting["states"][state], waiting[name])
