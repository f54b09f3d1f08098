"""Drawing requests, operations and events in a terminal. Every stranger's text goes through `visible`."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

from stayhand.core.origins import Origin, Step
from stayhand.core.text import visible
from stayhand.core.values import Json
from stayhand.core.verdicts import Check
from stayhand.doors.cli.base import duration, say
from stayhand.inbox.views import AnswerView, RequestView
from stayhand.record.events import Event

COLOURS = {"allow": "green", "ask": "yellow", "block": "red"}


def name(item: Mapping[str, Any]) -> str:
    return visible(f"{item['server']}/{item['tool']}" if item.get("server") else item["tool"])


def agent(item: Mapping[str, Any]) -> str:
    return f"{item['agent'] or '-'} for {item['subject']}" if item["subject"] else item["agent"] or "-"


def status(request: RequestView) -> str:
    """No process ever waits on a question about a task, so its kind says more than "stopped"."""
    return request["kind"] if request["kind"] != "call" and request["state"] == "open" else request["status"]


def one_line(value: object, width: int | None = None) -> str:
    """A value as JSON, in which a real backslash is doubled, so that text cannot pose as an escape."""
    text = visible(json.dumps(value, ensure_ascii=False))
    return text if width is None or len(text) <= width else f"{text[:width]}… (+{len(text) - width:,})"


def checks(found: Iterable[Check]) -> None:
    for check in found:
        say(f"  {check['decision']:5}  {visible(check['rule'])}: {visible(check['message'])}")
        if check["decision"] == "ask" and "hint" in check:
            say(f"         {visible(check['hint'])}", dim=True)


def scope(offer: Json) -> str:
    values = ", ".join(one_line(target["value"], 200) for target in offer["targets"])
    return f"{offer['words']}: {values}" if values else str(offer["words"])


def request(view: RequestView) -> None:
    say(f"{name(view)}  {status(view)}, waited {duration(view['waitedSeconds'])}", bold=True)
    _facts(request=view["id"], agent=view["agent"], run=view["run"], subject=view["subject"])
    _facts(asked=view["askedAt"], why=view["why"])
    _facts(similar=view["similar"] and view["similar"]["message"])
    if view["args"] is not None:
        _arguments(view["args"], view["origins"])
    _section("At stake", (f"{rule}: {each}" for rule, found in view["atStake"].items() for each in found))
    _section("Python types", view["types"])
    say("\nChecks", bold=True)
    checks(view["checks"])
    if len(view["path"]) > 1:
        _section("Influence path", map(_step, view["path"]))
    if len(view["waiters"]) > 1:
        lines = [f"{each['op']} in {each['run']}, since {each['since']}" for each in view["waiters"]]
        effects = "Approve once runs the first only; always runs them in turn; deny refuses them all."
        _section("Identical waiting calls", [*lines, effects])
    if view["quorum"] > 1 or view["approvers"]:
        among = f" of {', '.join(view['approvers'])}" if view["approvers"] else ""
        _section("Approvers", [f"It takes {view['quorum']}{among}."])
    if "like" in view["offers"]:
        _section(
            "Wider answers (--like SPAN --scope NAME)",
            (f"{name:7} {scope(each)}" for name, each in view["scopes"].items()),
        )
    _section("Answers", map(_answer, view["answers"]))


def operation(view: Json) -> None:
    say(f"{name(view)}  {view['outcome']}", bold=True)
    _facts(operation=view["id"], agent=view["agent"], run=view["run"], subject=view["subject"])
    _facts(effect=view["effect"], started=view["startedAt"], ended=view["endedAt"])
    _facts(transport=view["transport"], settled=view["settledBy"])
    if view["conflict"]:
        say("  A late receipt contradicts how this was settled. Check what really happened.", fg="red")
    if view["args"] is not None:
        _arguments(view["args"], [])
    said = (
        [str(each[key]) for key in ("kind", "status", "error") if key in each] for each in view["failures"]
    )
    _section("Failed attempts", map(" ".join, said))


def event(signed: Event) -> str:
    by = f"{signed['which']} for {signed['who']}" if signed["which"] else signed["who"]
    plain = {key: value for key, value in signed["data"].items() if value not in (None, [], {}, "")}
    details = " ".join(f"{k}={one_line(v, 80)}" for k, v in plain.items() if not k.endswith("Hash"))
    return visible(f"{signed['seq']:>5}  {signed['time']}  {signed['kind']:18}  {by}  {details}".rstrip())


def _facts(**facts: object) -> None:
    for label, value in facts.items():
        if value:
            say(f"  {label:10}{visible(str(value))}")


def _section(title: str, lines: Iterable[str]) -> None:
    if shown := [f"  {visible(line)}" for line in lines]:
        say(f"\n{title}", bold=True)
        say("\n".join(shown))


def _arguments(args: Mapping[str, object], origins: list[Origin]) -> None:
    say("\nArguments", bold=True)
    for key, value in args.items():
        label = key if key.isidentifier() and key.isascii() else one_line(key)
        if isinstance(value, str) and "\n" in value:  # such as a diff: each line stays a line, behind a bar
            say(f"  {label}:")
            say("\n".join("    | " + visible(line.replace("\\", "\\\\")) for line in value.split("\n")))
        else:
            say(f"  {label}: {one_line(value)}")
        for origin in origins:
            if origin["path"] == key or origin["path"].startswith((f"{key}.", f"{key}[")):
                _origin(origin, whole=origin["value"] == value)
    if not args:
        say("  none")


def _origin(origin: Origin, *, whole: bool) -> None:
    which = "" if whole else f"{one_line(origin['value'], 80)}: "
    say(f"      ^ {which}{visible(origin['label'])}", fg="red" if origin["untrusted"] else "cyan")


def _step(step: Step) -> str:
    what = " ".join(filter(None, (step["kind"], step["tool"])))
    origin = "" if step["trusted"] else f"  untrusted: {step['origin']}"
    supplied = f"  supplied {', '.join(step['supplied'])}" if step["supplied"] else ""
    return f"{step['at']}  {what}{origin}{supplied}"


def _answer(answer: AnswerView) -> str:
    note = f": {answer['note']}" if answer["note"] else ""
    return f"{answer['at']}  {answer['who']} answered {answer['answer']}{note}"
