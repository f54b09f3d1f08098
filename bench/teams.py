"""Calls per second as writers are added, and what 1,000 waiting calls cost a server."""

from __future__ import annotations

import multiprocessing
import os
import re
import resource
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import httpx
import psycopg

from bench.report import Figure, medians, scratch, show
from stayhand import Project
from stayhand.core.ids import ordered_id
from tests.postgres import Postgres
from tests.teams.hosts import Machine, Serve

if TYPE_CHECKING:
    from stayhand.calls.protocol import Call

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
WRITERS = (1, 8, 32)
SECONDS = 5
WAITERS = 1000
_PROCESSES = multiprocessing.get_context("fork")


def _write(env: dict[str, str], ready: Any, counts: Any) -> None:
    """Make guarded writes, with provenance and a cap, for as long as the others do."""
    os.environ.update(env)
    project = Project()

    @project.tool(effect="write")
    def pay(invoice: str, amount: int) -> str:
        return "paid"

    with project.run("billing", "Pay the open invoices"):
        pay(ordered_id("inv"), 1)
        ready.wait()
        done, ends = 0, time.monotonic() + SECONDS
        while time.monotonic() < ends:
            done += pay(ordered_id("inv"), 1) == "paid" and time.monotonic() < ends
        counts.put(done)


def _rates(name: str, env: dict[str, str]) -> Iterator[Figure]:
    for writers in WRITERS:
        ready, counts = _PROCESSES.Barrier(writers), _PROCESSES.Queue()
        processes = [
            _PROCESSES.Process(target=_write, args=(env, ready, counts), daemon=True) for _ in range(writers)
        ]
        for process in processes:
            process.start()
        done = [counts.get(timeout=120) for _ in processes]
        for process in processes:
            process.join()
        fairness = f"each made {min(done):,} to {max(done):,}" * (writers > 1)
        yield Figure(f"Guarded writes, {name}, writers: {writers}", sum(done) / SECONDS, "/s", fairness)


def _commit_rate(url: str) -> Figure:
    with psycopg.connect(url, autocommit=True) as db:
        db.execute("CREATE TABLE floor (n INTEGER)")
        (seconds,) = medians(lambda: db.execute("INSERT INTO floor VALUES (1)"), rounds=500)
    return Figure(
        "Floor: durable PostgreSQL commits, one writer", 1 / seconds, "/s", "a guarded write takes two"
    )


def _waiting(project: Project, machine: Machine, server: Serve, postgres: Postgres) -> Iterator[Figure]:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4 * WAITERS), hard))
    gate, viewer = machine.project().gate, project.tokens.create("monitor", role="viewer")["token"]
    resumed: dict[str, float] = {}

    def wait(call: Call, request: str) -> None:
        while not gate.wait(call, 60):
            pass
        if gate.before(call)["status"] == "run":
            resumed[request] = time.monotonic()
            gate.after(call, {"outcome": "completed"})

    def metric(name: str) -> float:
        headers = {"Authorization": f"Bearer {viewer}"}
        text = httpx.get(f"{server.url}/metrics", headers=headers, trust_env=False, timeout=60).text
        return sum(map(float, re.findall(rf"^{name} (\S+)", text, re.MULTILINE)))

    threads: dict[str, threading.Thread] = {}
    for n in range(WAITERS):
        call: Call = {
            "op": ordered_id("op"),
            "tool": "wire",
            "args": {"n": n},
            "agent": "billing",
            "run": "waiting",
        }
        request = gate.before(call)["requestId"]
        threads[request] = threading.Thread(target=wait, args=(call, request), daemon=True)
        threads[request].start()
    cpu, idle = metric("process_cpu_seconds_total"), 30
    time.sleep(idle)
    cpu = metric("process_cpu_seconds_total") - cpu
    alive = sum(request["status"] == "alive" for request in project.approvals.list(limit=WAITERS))
    project.close()
    used = len(postgres.sql("SELECT 1 FROM pg_stat_activity WHERE application_name = 'stayhand'"))
    yield Figure(f"Calls waiting through one server, alive after {idle} s", alive, "", at_least=WAITERS)
    yield Figure("  PostgreSQL connections", used, "", at_most=100)
    yield Figure("  The server's share of a core", 100 * cpu / idle, "%")
    yield Figure("  The server's memory", metric("process_resident_memory_bytes") / 2**20, "MiB")
    delays = []
    for request, thread in threads.items():
        answered = time.monotonic()
        project.approvals.approve(request)
        thread.join(60)
        delays.append((resumed[request] - answered) * 1000)
    yield Figure(
        "  From an answer to its call resuming",
        statistics.median(delays),
        "ms",
        f"worst: {max(delays):.0f} ms",
    )


def figures() -> Iterator[Figure]:
    with scratch(CONFIG):
        yield from _rates("SQLite", {})
    with ExitStack() as stack:
        folder, postgres = stack.enter_context(scratch(CONFIG)), stack.enter_context(Postgres(durable=True))
        yield _commit_rate(postgres.url)
        os.environ["STAYHAND_DB"] = postgres.url
        project = stack.enter_context(Project())
        token = project.tokens.create("billing", agent=True)["token"]
        yield from _rates("PostgreSQL", {})
        server = stack.enter_context(Serve(folder, folder / "serve.log"))
        machine = Machine(folder.parent / "agent", server.url, token)
        yield from _rates("PostgreSQL through serve", machine.env)
        yield from _waiting(project, machine, server, postgres)


if __name__ == "__main__":
    show(figures())
