"""Starting the workers, doing them harm at even steps of their progress, and counting what held."""

from __future__ import annotations

import json
import multiprocessing
import os
import random
import signal
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import cycle
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, NamedTuple

from bench.report import Figure, scratch
from bench.soak import audit, worker
from bench.soak.worker import Seat, Worker
from stayhand import Project
from tests.postgres import Postgres
from tests.teams.hosts import Serve

_HARMS = (
    "kill",
    "pause",
    "kill",
    "crash database",
    "kill",
    "pause",
    "kill server",
    "kill",
    "restart database",
)
# Refusals that the workload is meant to meet. Any other means that something broke.
_EXPECTED = {
    "CAP",
    "PENDING",
    "DENIED",
    "DUPLICATE_CALL",
    "ALREADY_DONE",
    "OUTCOME_UNKNOWN",
    "ALREADY_ANSWERED",
}
_EXPECTED |= {"GUARD_EXCEEDED", "QUEUE_EMPTY", "ILLEGAL_TRANSITION"}


class Size(NamedTuple):
    processes: int
    steps: int
    harms: int
    pauses: tuple[float, ...]  # seconds, in turn


# The longest pause outlasts both a writer's hold on the lock and a heartbeat.
FULL = Size(32, 100_000, 180, (0.2, 1, 3, 0.2, 1, 3, 0.2, 25))
QUICK = Size(8, 1200, len(_HARMS), (0.3,))


class Soak:
    def __init__(self, engine: str, size: Size, stack: ExitStack) -> None:
        self._size, self._pauses = size, cycle(size.pauses)
        self._folder = stack.enter_context(scratch(worker.config(size.steps)))
        self._postgres = stack.enter_context(Postgres(durable=True)) if engine == "postgres" else None
        if self._postgres:
            os.environ["STAYHAND_DB"] = self._postgres.url
        self._project = stack.enter_context(Project())
        self._server = stack.enter_context(Serve(self._folder, self._folder / "serve.log"))
        self._seats = [self._seat(place) for place in range(size.processes)]
        self._workers: dict[Path, BaseProcess] = {}
        self._paused: dict[Path, float] = {}
        self._checkpoints: list[dict[str, Any]] = []
        self.harms: Counter[str] = Counter()
        stack.callback(self._end_workers)

    def _end_workers(self) -> None:
        for process in self._workers.values():
            process.kill()
            process.join()

    def _seat(self, place: int) -> Seat:
        """One in four works through the server. Several processes share each agent's name."""
        agent, env = f"agent-{place % 4}", {}
        if place % 4 == 3:
            token = self._project.tokens.create(agent, agent=True)["token"]
            env = {"STAYHAND_URL": self._server.url, "STAYHAND_TOKEN": token}
        size = self._size
        seat = Seat(
            self._folder / f"{place}.journal", agent, size.steps // size.processes, size.steps // 80, env
        )
        seat.journal.touch()
        seat.progress.touch()
        return seat

    def _start(self, seat: Seat) -> None:
        process = multiprocessing.get_context("fork").Process(target=lambda: Worker(seat).work())
        process.start()
        self._workers[seat.journal] = process

    def _done(self) -> int:
        return sum(seat.progress.stat().st_size for seat in self._seats)

    def run(self) -> None:
        for seat in self._seats:
            self._start(seat)
        harms, dealt = cycle(_HARMS), 0
        while alive := [seat for seat in self._seats if self._workers[seat.journal].is_alive()]:
            for journal in [journal for journal, until in self._paused.items() if until < time.monotonic()]:
                self._signal(journal, signal.SIGCONT)
                del self._paused[journal]
            if dealt < self._size.harms and self._done() * (self._size.harms + 2) >= self._size.steps * (
                dealt + 1
            ):
                self._harm(next(harms), random.choice(alive))
                dealt += 1
            time.sleep(0.01)

    def _signal(self, journal: Path, number: int) -> None:
        if (process := self._workers[journal]).is_alive() and process.pid:
            os.kill(process.pid, number)

    def _harm(self, harm: str, seat: Seat) -> None:
        if harm == "kill":
            self._workers[seat.journal].kill()
            self._workers[seat.journal].join()
            self.harms["worker crash"] += self._workers[seat.journal].exitcode == 1
            self._start(seat)
        elif harm == "pause":
            self._signal(seat.journal, signal.SIGSTOP)
            self._paused[seat.journal] = time.monotonic() + next(self._pauses)
        elif harm == "kill server":
            self._resume_all()  # it takes the lock to start
            self._server.kill()
            self._server.start()
        elif self._postgres:
            self._checkpoints.append(self._project.record.checkpoint())
            self._postgres.stop(crash=harm == "crash database")
            self._postgres.start()
        else:
            return
        self.harms[harm] += 1

    def _resume_all(self) -> None:
        while self._paused:
            self._signal(self._paused.popitem()[0], signal.SIGCONT)

    def figures(self, seconds: float) -> Iterator[Figure]:
        journal = [json.loads(line) for seat in self._seats for line in seat.journal.read_text().splitlines()]
        refusals = Counter(entry["code"] for entry in journal if entry["what"] == "refused")
        ran = Counter(entry["tool"] for entry in journal if entry["what"] == "ran")
        outages = sum(entry["what"] == "outage" for entry in journal)
        crashes = self.harms.pop("worker crash", 0) + sum(
            each.exitcode != 0 for each in self._workers.values()
        )
        size = self._size
        yield Figure(
            f"Steps by {size.processes} processes", self._done(), "", f"in {seconds:.0f} s", None, size.steps
        )
        yield Figure("Harms done", self.harms.total(), "", _listed(self.harms), None, 1)
        yield Figure("Steps refused in an outage, and made up for", outages, "")
        yield Figure("Calls run", ran.total(), "", _listed(ran))
        yield Figure("Approvals spent", ran["wire"], "", at_least=1)
        yield Figure("Refusals", refusals.total(), "", _listed(refusals))
        yield Figure("Calls stopped by a cap", refusals["CAP"], "", at_least=1)
        yield Figure("Tasks stopped by the limit", refusals["GUARD_EXCEEDED"], "", at_least=1)
        odd = [
            entry["why"] for entry in journal if entry["what"] == "refused" and entry["code"] not in _EXPECTED
        ]
        yield Figure(
            "Unexpected refusals, and workers that crashed", len(odd) + crashes, "", "".join(odd[:1]), 0
        )
        events = (json.loads(line) for line in self._project.record.export())
        for promise, count in audit.violations(journal, events, worker.budget(size.steps)).items():
            yield Figure(promise, count, "", at_most=0)
        yield from self._verify()

    def _verify(self) -> Iterator[Figure]:
        report = self._project.record.verify()
        problem = report.get("error", {}).get("message", f"{report['events']:,} events")
        yield Figure("Faults that `record verify` finds", int(not report["ok"]), "", problem, 0)
        wanted = {each["seq"] + 1: each["hash"] for each in self._checkpoints}
        kept = sum(
            wanted.get(event["seq"]) == event["prev"]
            for event in map(json.loads, self._project.record.export())
        )
        kept += wanted.get(report["events"] + 1) == report["hash"]
        yield Figure("Checkpoints undone by a restart", len(wanted) - kept, "", f"of {len(wanted)}", 0)


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common())


def figures(engine: str, size: Size) -> list[Figure]:
    with ExitStack() as stack:
        soak = Soak(engine, size, stack)
        began = time.monotonic()
        soak.run()
        return [
            each._replace(what=f"{engine}: {each.what}") for each in soak.figures(time.monotonic() - began)
        ]


def missed(figure: Figure) -> bool:
    too_many = figure.at_most is not None and figure.value > figure.at_most
    return too_many or (figure.at_least is not None and figure.value < figure.at_least)
