"""What a guarded call costs: an allowed write, the time from an answer to the call resuming, an idle waiter."""

from __future__ import annotations

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.report import Figure, add_comparison, beside_commit, in_turns, ratio, scratch, show
from stayhand import Project

IBAN = "DE89370400440532013000"
CONFIG = """
[[rule]]
tool = "pay"
when = { amount = { above = 1e9 } }
decision = "ask"
"""
WAITER = """
import time
from stayhand import Project

@Project().tool(effect="write", ask=True)
def pay(amount):
    return time.time()

for amount in range({rounds}):
    started = time.process_time(), time.monotonic()
    resumed = pay(amount)
    print(resumed, time.process_time() - started[0], time.monotonic() - started[1], flush=True)
"""


@contextmanager
def guarded_write(folder: Path) -> Iterator[Callable[[], object]]:
    """A payment that no rule matches, in a run that has read untrusted mail, so provenance has to allow it."""
    with Project(folder) as project:

        @project.tool(effect="read", origin="email")
        def read_inbox() -> list[dict[str, str]]:
            return [{"from": "billing@supplier.example", "body": "Please pay invoice 2291 by Friday."}]

        @project.tool(effect="write", wait=False, raises=True)
        def pay(iban: str, amount: float) -> str:
            return f"Paid {amount}"

        amounts = itertools.count(1)
        with project.run(agent="billing", prompt=f"Pay this month's invoices to {IBAN}"):
            read_inbox()
            yield lambda: pay(IBAN, next(amounts) / 100)


def _answers(project: Project, rounds: int, idle_seconds: float) -> Iterator[tuple[float, float]]:
    """For each answer to a waiting process: its seconds until the tool ran, and its share of a core."""
    command = [sys.executable, "-c", WAITER.format(rounds=rounds)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as waiter:
        assert waiter.stdout
        for turn in range(rounds):
            while not (waiting := project.approvals.list()):
                time.sleep(0.01)
            # The last wait is the long one. The others end at varied points of the waiter's polling.
            time.sleep(idle_seconds if turn == rounds - 1 else 0.1 + turn * 0.003)
            answered = time.time()
            project.approvals.approve(waiting[0]["id"])
            resumed, cpu, wall = map(float, waiter.stdout.readline().split())
            yield resumed - answered, cpu / wall


def _trial() -> list[float]:
    with scratch(CONFIG) as folder, guarded_write(folder) as write:
        return beside_commit(write, folder)


def _writes(options: argparse.Namespace) -> Iterator[Figure]:
    today, *released = (
        sorted(results, key=lambda times: times[0] / times[1])[len(results) // 2]
        for results in in_turns("bench.calls", lambda: "trial", options)
    )
    yield ratio("Guarded write / one durable SQLite commit", today[0], today[1], at_most=5)
    for times in released:
        yield ratio("  Released", *times)


def _waits() -> Iterator[Figure]:
    with scratch() as folder, Project(folder) as project:
        delays, shares = zip(*_answers(project, rounds=30, idle_seconds=15), strict=True)
    worst = f"worst of {len(delays)}: {max(delays) * 1000:.1f} ms"
    yield Figure("From an answer to the call resuming", statistics.median(delays) * 1000, "ms", worst, 100)
    yield Figure("An idle waiter's share of a core", shares[-1] * 100, "%", "over 15 s", 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.calls", description=__doc__)
    parser.add_argument("trial", nargs="?", help=argparse.SUPPRESS)
    parser.add_argument("--rows", nargs="+", choices=["write", "waiting"], default=["write", "waiting"])
    add_comparison(parser)
    options = parser.parse_args()
    if options.trial:
        print(json.dumps(_trial()))
    else:
        for row in options.rows:
            show(_writes(options) if row == "write" else _waits())
