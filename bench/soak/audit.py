"""Holding the workers' journals against the record, and both against the limits."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from bench.soak.worker import MAX_PENDING, PAYMENTS_PER_RUN

Json = dict[str, Any]


def violations(journal: list[Json], events: Iterable[Json], budget: int) -> dict[str, int]:
    """How often each promise was broken."""
    facts: set[tuple[str, str]] = set()
    asked: dict[str, str] = {}  # an operation -> the request that it spent
    pending: set[str] = set()
    over_limit = 0
    for event in events:
        about, data = event["about"], event["data"]
        facts.add((about, data.get("answer") or data.get("state") or data.get("outcome") or event["kind"]))
        if event["kind"] == "call.started":
            asked[about] = data["request"]
        elif event["kind"].startswith("task."):
            (pending.discard if data["state"] == "DONE" else pending.add)(about)
            over_limit += len(pending) > MAX_PENDING
    ran = [entry for entry in journal if entry["what"] == "ran"]
    told = [(entry["about"], entry["fact"]) for entry in journal if entry["what"] == "acknowledged"]
    paid, sent, wired = (
        [entry for entry in ran if entry["tool"] == tool] for tool in ("pay", "send", "wire")
    )
    spent = [asked.get(entry["op"], "") for entry in wired]
    return {
        "Paid past the cap on the sum": max(0, sum(entry["amount"] for entry in paid) - budget),
        "Runs past their cap on calls": sum(
            n > PAYMENTS_PER_RUN for n in Counter(e["run"] for e in paid).values()
        ),
        "Moments past the limit on tasks": over_limit,
        "Calls run without an approval": sum((request, "once") not in facts for request in spent),
        "Approvals spent twice": _repeats(spent),
        "Operations or keyed writes run twice": _repeats(e["op"] for e in ran)
        + _repeats(e["to"] for e in sent),
        "Answers or task moves acknowledged twice": _repeats(told),
        "Effects recorded as failed": sum((entry["op"], "failed") in facts for entry in paid + sent + wired),
        "Acknowledged events lost": sum(each not in facts for each in told)
        + sum(e["op"] not in asked for e in ran),
    }


def _repeats(items: Iterable[object]) -> int:
    return sum(count - 1 for count in Counter(items).values())
