"""`stayhand summary`: what happened while you were away, and what waits for you."""

from __future__ import annotations

from collections.abc import Sized

import click

from stayhand.calls.log import Entry
from stayhand.core.text import visible
from stayhand.core.values import Json
from stayhand.doors.cli import cards, patches
from stayhand.doors.cli.base import Command, duration, emit, project, say, which_option
from stayhand.doors.cli.log import gist
from stayhand.record.actors import local_actor
from stayhand.tasks.proofs.completions import ACCEPTED

# The kinds of event that tell the story, each as it reads before its count.
_TOLD = {
    "call.started": "calls run",
    "call.refused": "calls refused",
    "request.opened": "questions asked",
    "request.answered": "answers given",
    "task.created": "tasks created",
    "task.verified": "proofs run",
}
_MAX_COPIES = 20
# For a task with no label. An older server gives none, and does not say which kind of proof passed.
_BASIS = {"proof": "passed", "acceptance": ACCEPTED, "note": "no proof"}


@click.command(cls=Command)
@click.option("--hours", type=int, default=24, show_default=True, metavar="N", help="How far to look back.")
@which_option
def summary(hours: int, which: str | None) -> None:
    """Report what happened and what waits.

    Example: stayhand summary --hours 12
    """
    opened, actor = project(), local_actor(which)
    found = opened.tasks.summary(hours=hours, actor=actor)
    found["waiting"]["unknownOperations"] = None
    if not opened.server_url:
        found["waiting"]["unknownOperations"] = opened.operations.list(unknown=True, quiet=False, actor=actor)
        found["happened"] |= opened.log.story(found["since"], actor=actor)
        found["observed"] = opened.log.proposal(found["since"], actor=actor)
        lines = opened.log.summaries([request["seq"] for request in found["waiting"]["requests"]])
        for request in found["waiting"]["requests"]:
            request["summary"] = lines.get(request["seq"])
    saved, count = opened.undo.latest(found["since"], _MAX_COPIES, actor.which)
    found["happened"] |= {"saved": saved, "savedCount": count}
    emit(found, lambda _: _draw(found, hours))


def _draw(found: Json, hours: int) -> None:
    _happened(found["happened"], hours)
    _waiting(found["waiting"])
    if observed := found.get("observed"):
        say("\nThe defaults only observe", bold=True)
        say(f"  Calls that would have asked: {observed['wouldAsk']:,}.")
        if observed["config"]:
            say('  To keep them quiet with `mode = "enforce"`, add to stayhand.toml:\n')
            say("\n".join(map(visible, observed["config"].splitlines())))


def _more(total: int, shown: Sized) -> None:
    if total > len(shown):
        say(f"  and {total - len(shown):,} more")


def _happened(happened: Json, hours: int) -> None:
    say(f"In the last {hours} h", bold=True)
    counts = {each["kind"]: each["count"] for each in happened["events"]}
    told = [f"{words}: {counts[kind]:,}" for kind, words in _TOLD.items() if kind in counts]
    say("  " + ("; ".join(told).capitalize() or "No calls, questions or new tasks") + ".")
    for task in happened["done"]:
        basis = patches.label(task) if "label" in task else _BASIS[task["basis"]]
        say(f"  Done  {task['id']}  {visible(task['title'])}  ({task['by']}; {basis})")
        patches.draw(task, " " * 8, f"stayhand task show {task['id']}")
    _more(happened["doneCount"], happened["done"])
    for task in happened.get("canceled", ()):  # an older server does not say
        say(
            f"  Canceled  {task['id']}  {visible(task['title'])}  ({task['by']}: {visible(task['reason'] or '')})"
        )
    _more(happened.get("canceledCount", 0), happened.get("canceled", ()))
    if happened.get("changed"):
        say("\nFiles changed", bold=True)
        say("\n".join(f"  {visible(path)}" for path in happened["changed"]))
        _more(happened["changedCount"], happened["changed"])
    for name, title in (("pushed", "Pushed"), ("wrote", "Written through tools"), ("refused", "Refused")):
        if happened.get(name):
            say(f"\n{title}", bold=True)
            say("\n".join(map(_call, happened[name])))
            _more(happened[f"{name}Count"], happened[name])
    if happened["saved"]:
        say("\nSaved for undo (stayhand undo restore ID)", bold=True)
        for copy in happened["saved"]:
            say(visible(f"  {copy['id']}  {copy['summary']}  (before {copy['tool']})"))
        _more(happened["savedCount"], happened["saved"])


def _call(entry: Entry) -> str:
    outcome = "" if entry["outcome"] in ("completed", "refused") else f"; {entry['outcome']}"
    what = "  ".join(filter(None, (cards.name(entry), gist(entry))))
    return visible(f"  {entry['time'][:16]}Z  {what}  ({cards.agent(entry)}{outcome})")


def _waiting(waiting: Json) -> None:
    say("\nWaiting for a person", bold=True)
    unknown = waiting["unknownOperations"]
    about = {}
    for request in waiting["requests"]:
        about[request["id"]] = visible(
            f"{request['id']}  {request['tool']}  {request.get('summary') or ''}".strip()
        )
        holds = f"; holds up {', '.join(request['tasks'])}" if request["tasks"] else ""
        asked = f"{request['agent'] or 'a person'}, {duration(request['waitedSeconds'])} ago"
        say(f"  {about[request['id']]}  ({asked}{holds})")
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
    if not any(waiting["states"].values()):
        return
    say("\nOn the board", bold=True)
    say(f"  Ready: {waiting['readyCount']:,}")
    for name, state in (("inProgress", "IN_PROGRESS"), ("inReview", "IN_REVIEW"), ("blocked", "BLOCKED")):
        for task in waiting[name]:
            holder = f"  ({task['claim']['holder']})" if task["claim"] else ""
            say(f"  {state:11}  {task['id']}  {visible(task['title'])}{holder}")
            if state == "BLOCKED" and task["waitsOn"]:
                say(f"  {'':11}  Waits for {about.get(task['waitsOn'], task['waitsOn'])}")
            if state == "BLOCKED" and task["lastWord"] != f"Waiting for {task['waitsOn']}":
                say(f"  {'':11}  {visible(task['lastWord'] or '')}")
        _more(waiting["states"][state], waiting[name])
