"""What provenance costs: a check late in a long run, labelling a large result, and a small call.

python -m bench.provenance [DATABASE_URL]       SQLite, or else that PostgreSQL database
"""

from __future__ import annotations

import itertools
import json
import os
import random
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from bench.report import Figure, medians, ratio, scratch, show
from stayhand import Project
from stayhand.calls.protocol import Call
from stayhand.core.config import Config
from stayhand.core.ids import ordered_id
from stayhand.core.tools import resolve
from stayhand.core.values import Json
from stayhand.provenance import tracer

PROMPT = "Answer my mail, and send the notes to ann@example.com."
READ = resolve(Config(), "read", None, {"effect": "read"}, {})
SEND = resolve(Config(), "send", None, {}, {})
_random = random.Random(0)
# Word frequencies follow Zipf's law, as in real text.
_WORDS = [
    "".join(_random.choices("abcdefghijklmnopqrstuvwxyz", k=_random.randint(2, 9))) for _ in range(30_000)
]
_WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def sentence(words: int) -> str:
    return " ".join(_random.choices(_WORDS, cum_weights=_WEIGHTS, k=words)).capitalize() + "."


def prose(size: int) -> str:
    """Sentences, with an address and a link after every tenth."""
    parts = (
        sentence(14) + (f" Write to p{n}@example.org, or see https://example.org/{n}." if n % 10 == 0 else "")
        for n in range(size // 60)
    )
    return " ".join(parts)[:size]


def message(number: int, words: int) -> Json:
    return {
        "id": f"m{number}",
        "from": f"p{number}@example.org",
        "subject": sentence(4),
        "body": sentence(words),
    }


def mailbox(size: int) -> str:
    return json.dumps([message(number, 60) for number in range(size // 490)])


def labelling(project: Project, result: Any) -> Callable[[], None]:
    """In a transaction of its own and a new run, with the commit."""

    def label() -> None:
        with project.store.write(durable=False) as tx:
            tracer.label(tx, ordered_id("run"), READ, {}, result)

    return label


def large_results(project: Project) -> Iterator[Figure]:
    for name, text in (("prose", prose(50_000)), ("JSON", mailbox(50_000))):
        times = medians(labelling(project, text), lambda text=text: re.findall(r"\w+", text), rounds=30)  # type: ignore[misc]
        yield ratio(f"Label 50 KB of {name} / re.findall of its words", times[0], times[1], 10)
    small, large = medians(labelling(project, prose(50_000)), labelling(project, prose(1_000_000)), rounds=3)
    yield ratio("Label 1 MB / 20 labels of 50 KB", large, 20 * small, 1.5)


def long_run(project: Project) -> Iterator[Figure]:
    gate = project.local_gate()

    def call(run: str, tool: str, args: Json) -> Call:
        declared = {"effect": "read"} if tool == "read" else {}
        return {
            "op": ordered_id("op"),
            "tool": tool,
            "args": args,
            "agent": "a",
            "run": run,
            "declared": declared,
        }

    for run, calls in (("short", 10), ("long", 10_000)):
        gate.open_run({"id": run, "agent": "a", "prompt": PROMPT})
        for number in range(1, calls):
            gate.rehearse(
                call(run, "read", {"n": number}), {"outcome": "completed", "result": message(number, 30)}
            )
    for what, to in (
        ("the prompt's", "ann@example.com"),
        ("a sender's", "p5@example.org"),
        ("an unknown", "x@y.com"),
    ):
        args = {"to": to, "subject": "Notes", "body": sentence(30)}
        early, late = call("short", "send", args), call("long", "send", args)
        times = medians(lambda c=late: gate.check(c), lambda c=early: gate.check(c), rounds=20, batch=10)  # type: ignore[misc]
        yield ratio(f"Check at call 10,000 / at call 10, {what} address", times[0], times[1], 5)


def small_calls(project: Project) -> Iterator[Figure]:
    """The mean, since now and then a call indexes a batch."""
    args, result = {"to": "ann@example.com", "body": "The notes are attached."}, prose(250)

    def calls(action: Callable[[Any], object]) -> Callable[[], None]:
        def run() -> None:
            with project.store.write(durable=False) as tx:
                for _ in range(64):
                    action(tx)

        return run

    with project.store.write() as tx:
        tracer.prompted(tx, "small", PROMPT, True)
    actions: dict[str, Callable[[Any], object]] = {
        "Label a read of 250 bytes": lambda tx: tracer.label(tx, "small", READ, {"id": 7}, result),
        "Judge a small write": lambda tx: tracer.assess(tx, "small", SEND, args, {}),
        "Label a small write": lambda tx: tracer.label(tx, "small", SEND, args, "sent"),
    }
    for what, seconds in zip(actions, medians(*map(calls, actions.values()), rounds=20), strict=True):
        yield Figure(what, seconds / 64 * 1000, "ms")


def figures(database: str | None = None) -> Iterator[Figure]:
    with scratch():
        if database:
            os.environ["STAYHAND_DB"] = database
        with Project() as project:
            for part in (small_calls, large_results, long_run):
                yield from part(project)


if __name__ == "__main__":
    show(figures(*sys.argv[1:2]))
