"""Calls per second as writers are added, and what 1,000 waiting calls cost a server."""

from __future__ import annotations

import argparse
import os
import resource
import statistics
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import psycopg

from bench.relay import delayed
from bench.report import Figure, add_comparison, in_turns, medians, scratch, show
from bench.writers import CONFIG, DELAY_SECONDS, Result, Trial, metric, through
from stayhand import Project
from stayhand.core.ids import ordered_id
from tests.postgres import Postgres
from tests.teams.hosts import Machine, Serve

if TYPE_CHECKING:
    from stayhand.calls.protocol import Call

ROWS = {
    "sqlite": "SQLite",
    "postgres": "PostgreSQL",
    "serve": "through serve",
    "postgres+1ms": "PostgreSQL + 1 ms",
    "serve+1ms": "through serve + 1 ms",
}
# Times the release's rate, with 8 writers.
GAINS = {"postgres": 2, "serve": 3, "postgres+1ms": 4, "serve+1ms": 4}
WAITERS = 1000


def _rates(row: str, writers: int, postgres: Postgres, options: argparse.Namespace) -> Iterator[Figure]:
    slow, served = row.endswith("+1ms"), row.startswith("serve")

    def trial() -> Trial:
        database = None if row == "sqlite" else postgres.create_database()
        return Trial(writers, options.seconds, database, str(postgres.socket) if slow else None, served)

    def figures_of(results: list[Result]) -> Iterator[Figure]:
        results.sort(key=lambda result: result.rate)
        rate, made, trips, writer_cpu, server_cpu = results[len(results) // 2]
        cpu = f"CPU a write: {writer_cpu * 1000:.2f} ms" + f" + {server_cpu * 1000:.2f} ms in serve" * served
        yield Figure(f"Guarded writes, {ROWS[row]}, writers: {writers}", rate, "/s", cpu)
        if slow:
            yield Figure("  Database round trips a write", trips, "", at_most=8)
        if writers > 1:
            spread = max(made) / min(made)
            bound = 3 if (row, writers) == ("sqlite", 32) else None
            yield Figure("  Fastest writer / slowest", spread, "x", f"{max(made):,} / {min(made):,}", bound)

    today, *released = (
        list(figures_of([Result(*each) for each in results]))
        for results in in_turns("bench.writers", trial, options)
    )
    yield from today
    for rate, *others in released:
        yield rate._replace(what="  Released")
        yield from (figure._replace(what=f"  {figure.what}", at_most=None) for figure in others)
        gain = GAINS.get(row) if writers == 8 else None
        yield Figure("  Today / released", today[0].value / rate.value, "x", at_least=gain)


def _floors(postgres: Postgres) -> Iterator[Figure]:
    with psycopg.connect(postgres.url, autocommit=True) as db:
        db.execute("CREATE TABLE floor (n INTEGER)")
        (commit,) = medians(lambda: db.execute("INSERT INTO floor VALUES (1)"), rounds=500)
        with (
            delayed(postgres.socket, DELAY_SECONDS) as (port, _),
            psycopg.connect(through(port, postgres.url), autocommit=True) as far,
        ):
            near, slow = medians(lambda: db.execute("SELECT 1"), lambda: far.execute("SELECT 1"), rounds=500)
    yield Figure("Floor: durable PostgreSQL commits, one writer", 1 / commit, "/s")
    yield Figure("What the relay adds to a round trip", (slow - near) * 1000, "ms")


def _waiting(postgres: Postgres) -> Iterator[Figure]:
    with scratch(CONFIG) as folder:
        os.environ["STAYHAND_DB"] = postgres.create_database()
        with Project() as project, Serve(folder, folder / "serve.log") as server:
            token = project.tokens.create("billing", agent=True)["token"]
            yield from _wait(project, Machine(folder.parent / "agent", server.url, token), server, postgres)


def _wait(project: Project, machine: Machine, server: Serve, postgres: Postgres) -> Iterator[Figure]:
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
    cpu, idle = metric(server.url, viewer, "process_cpu_seconds_total"), 30
    time.sleep(idle)
    cpu = metric(server.url, viewer, "process_cpu_seconds_total") - cpu
    alive = sum(request["status"] == "alive" for request in project.approvals.list(limit=WAITERS))
    project.close()
    used = len(postgres.sql("SELECT 1 FROM pg_stat_activity WHERE application_name = 'stayhand'"))
    yield Figure(f"Calls waiting through one server, alive after {idle} s", alive, "", at_least=WAITERS)
    yield Figure("  PostgreSQL connections", used, "", at_most=100)
    yield Figure("  The server's share of a core", 100 * cpu / idle, "%")
    yield Figure(
        "  The server's memory", metric(server.url, viewer, "process_resident_memory_bytes") / 2**20, "MiB"
    )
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


def figures(options: argparse.Namespace) -> Iterator[Figure]:
    with Postgres(durable=True) as postgres:
        for row in options.rows:
            if row == "floors":
                yield from _floors(postgres)
            elif row == "waiting":
                yield from _waiting(postgres)
            else:
                for writers in options.writers:
                    yield from _rates(row, writers, postgres, options)


if __name__ == "__main__":
    every = ["floors", *ROWS, "waiting"]
    parser = argparse.ArgumentParser(prog="python -m bench.teams", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=every, default=every)
    parser.add_argument("--writers", nargs="+", type=int, default=[1, 8, 32], metavar="N")
    parser.add_argument("--seconds", type=float, default=5, help="The length of each trial.")
    add_comparison(parser)
    show(figures(parser.parse_args()))
