"""One trial of `bench.teams`: writers on a new project, with whichever release this Python has installed."""

from __future__ import annotations

import json
import multiprocessing
import os
import re
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.request import ProxyHandler, Request, build_opener

from bench.relay import delayed
from bench.report import scratch
from stayhand import Project
from stayhand.core.ids import ordered_id
from tests.teams.hosts import Machine, Serve

CONFIG = """
[[rule]]
tool = "wire"
decision = "ask"

[[cap]]
tool = "pay"
per = "day"
sum = "amount"
max = 1000000000
"""
DELAY_SECONDS = 0.001
_PROCESSES = multiprocessing.get_context("fork")


class Trial(NamedTuple):
    writers: int
    seconds: float
    database: str | None = None  # a PostgreSQL URL
    delay_before: str | None = None  # that database's socket, to reach it through the relay
    served: bool = False


class Result(NamedTuple):
    rate: float  # writes a second, until the last has ended
    made: list[int]  # by each writer
    trips: float  # these three are for one write
    writer_cpu: float
    server_cpu: float


def metric(url: str, token: str, name: str) -> float:
    request = Request(f"{url}/metrics", headers={"Authorization": f"Bearer {token}"})
    with build_opener(ProxyHandler({})).open(request, timeout=60) as reply:
        return sum(map(float, re.findall(rf"^{name} (\S+)", reply.read().decode(), re.MULTILINE)))


def through(port: int, url: str) -> str:
    return f"{url.partition('?')[0]}?host=127.0.0.1&port={port}&sslmode=disable&gssencmode=disable"


def _write(env: dict[str, str], seconds: float, together: Any, reports: Any) -> None:
    """Make guarded writes, with provenance and a cap, for as long as the others do."""
    os.environ.update(env)
    project, asked, ran = Project(), [], []

    @project.tool(effect="write", raises=True)
    def pay(invoice: str, amount: int) -> str:
        ran.append(invoice)
        return "paid"

    def write() -> None:
        asked.append(ordered_id("inv"))
        pay(asked[-1], 1)

    try:
        with project.run("billing", "Pay the open invoices"):
            write()
            together.wait()  # all are warm
            together.wait()  # the meters are read
            cpu, ends = time.process_time(), time.monotonic() + seconds
            while time.monotonic() < ends:
                write()
            cpu, ended = time.process_time() - cpu, time.monotonic()
            together.wait()
            together.wait()
        reports.put((ends - seconds, ended, cpu, asked, ran))
    except BaseException:
        together.abort()
        raise


def _audit(project: Project, asked: list[str], ran: list[str]) -> None:
    report = project.record.verify()
    assert report["ok"], report
    events = [json.loads(line) for line in project.record.export()]
    started = [event["about"] for event in events if event["kind"] == "call.started"]
    completed = [event["about"] for event in events if event["data"].get("outcome") == "completed"]
    assert sorted(ran) == sorted(set(asked)), "A write did not run exactly once."
    assert len(ran) == len(started) == len(set(started)), "A write was not recorded exactly once."
    assert sorted(completed) == sorted(started), "A write has no receipt, or two."


def run(trial: Trial) -> Result:
    with ExitStack() as stack:
        folder, env = stack.enter_context(scratch(CONFIG)), {}
        trips: Callable[[], float] = float
        server_cpu: Callable[[], float] = float
        if trial.database:
            os.environ["STAYHAND_DB"] = trial.database
        project = stack.enter_context(Project())
        agent = project.tokens.create("billing", agent=True)["token"]
        viewer = project.tokens.create("monitor", role="viewer")["token"]
        project.close()
        if trial.database and trial.delay_before:
            port, trips = stack.enter_context(delayed(Path(trial.delay_before), DELAY_SECONDS))
            os.environ["STAYHAND_DB"] = through(port, trial.database)
        if trial.served:
            server = stack.enter_context(Serve(folder, folder / "serve.log"))
            env = Machine(folder.parent / "agent", server.url, agent).env
            server_cpu = partial(metric, server.url, viewer, "process_cpu_seconds_total")
        together, reports = (
            _PROCESSES.Barrier(trial.writers + 1, timeout=trial.seconds + 120),
            _PROCESSES.Queue(),
        )
        processes = [
            _PROCESSES.Process(target=_write, args=(env, trial.seconds, together, reports), daemon=True)
            for _ in range(trial.writers)
        ]
        for process in processes:
            process.start()
        together.wait()
        cpu_before, trips_before = server_cpu(), trips()
        together.wait()
        together.wait()
        trips_made, cpu_used = trips() - trips_before, server_cpu() - cpu_before
        together.wait()
        began, ended, cpu, asked, ran = zip(*(reports.get(timeout=120) for _ in processes), strict=True)
        for process in processes:
            process.join()
        _audit(project, [each for some in asked for each in some], [each for some in ran for each in some])
    made = [len(some) - 1 for some in asked]
    writes, seconds = sum(made), max(ended) - min(began)
    return Result(writes / seconds, made, trips_made / writes, sum(cpu) / writes, cpu_used / writes)


if __name__ == "__main__":
    print(json.dumps(run(Trial(*json.loads(sys.argv[1])))))
