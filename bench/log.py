"""Filtered pages of the log on 1,000,000 events and on 10,000, and what a read stores: `python -m bench.log`."""

from __future__ import annotations

import json
import os
import random
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest.mock import patch

import httpx

from bench.report import Figure, medians, scratch, show
from stayhand import Project
from stayhand.core.ids import iso, now_ms
from stayhand.doors.web.server import in_background
from stayhand.record import terms
from stayhand.store.base import Tx

SMALL, LARGE, BATCH = 10_000, 1_000_000, 10_000
AGENTS, RUN_EVENTS, DAYS, READS = 8, 200, 20, 100
# Each agent has four tools of its own. A run has one agent and one subject, and one run in five is for "big".
SEARCHES = {
    "no filter": "",
    "an agent": "agent=agent-3",
    "an agent, a subject and a period": "agent=agent-1&subject=customer-9&since=30d",
    "the oldest run": "run=run-0",
    "refusals": "decision=block",
    "a tool, long ago": "tool=tool-5&until=10d",
    "a subject that nobody has": "subject=nobody",
    "an agent, and another's tool": "agent=agent-1&tool=tool-20",
    "a large subject, and a tool it never used": "subject=big&tool=tool-3",
}


def fill(project: Project, events: int) -> None:
    """Rows as the gate writes them, but unsigned: the log checks no signature, and signing would take minutes."""
    project.keys.enroll("billing")
    chance, start = random.Random(0), now_ms() - DAYS * 86_400_000
    with project.store.write() as tx:
        tx.run("UPDATE events SET at = ?", (start,))
    for first in range(0, events, BATCH):
        with project.store.write(durable=False) as tx:
            times = (start + number * DAYS * 86_400_000 // events for number in range(first, first + BATCH))
            for at in times:
                _event(tx, at, chance)
            tx.run("UPDATE projects SET seq = ?", (tx.head.seq,))
            while terms.index(tx):
                pass


def _event(tx: Tx, at: int, chance: random.Random) -> None:
    seq = tx.head.seq = tx.head.seq + 1
    number, op = seq // RUN_EVENTS, f"op_{seq:025x}"
    agent, run, subject = f"agent-{number % AGENTS}", f"run-{number}", f"customer-{number}"
    if number % 5 == 0:
        subject = "big"
    tool = f"tool-{number % AGENTS * 4 + chance.randrange(3 if subject == 'big' else 4)}"
    kind = chance.choices(("call.started", "call.completed", "call.refused"), (65, 33, 2))[0]
    data = {"tool": tool, "server": None, "subject": subject, "argsHash": "0" * 40, "effect": "write"}
    body = {"about": op, "data": data, "kind": kind, "prev": "0" * 64, "project": tx.project, "run": run}
    body |= {"seq": seq, "signer": "0" * 64, "time": iso(at), "v": 1, "which": agent, "who": "owner"}
    tx.run(
        "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (tx.project, seq, kind, op, run, at, json.dumps(body), "0" * 128),
    )
    if kind != "call.completed":
        tx.run("INSERT INTO summaries VALUES (?, ?, ?, ?, NULL, NULL)", (tx.project, at, seq, f"order={seq}"))
    if kind == "call.started":
        tx.run(
            "INSERT INTO operations (project, id, seq, tool, agent, subject, run, effect, args_hash, tool_key,"
            " targets, owner, outcome, detail, started_at, beat)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, 'write', '', '', '[]', '', 'completed', '{}', ?, ?)",
            (tx.project, op, seq, tool, agent, subject, run, at, at),
        )


def pages() -> Iterator[Figure]:
    with scratch() as folder, ExitStack() as stack:
        clients = []
        for events in (LARGE, SMALL):
            (root := folder.parent / str(events)).mkdir(exist_ok=True)
            project = stack.enter_context(Project(root))
            fill(project, events)
            url = stack.enter_context(in_background(project)).url
            headers = {"Authorization": f"Bearer {project.tokens.create('reader')['token']}"}
            clients.append(stack.enter_context(httpx.Client(base_url=url, headers=headers, trust_env=False)))
        for what, search in SEARCHES.items():
            fetches = [partial(client.get, f"/api/log?{search}") for client in clients]
            rows = [len(fetch().raise_for_status().json()) for fetch in fetches]
            large, small = medians(*fetches, rounds=20)
            yield Figure(f"GET /api/log: {what}", large * 1000, "ms", f"{rows[0]} rows", at_most=200)
            yield Figure("  / the same on 10,000 events", large / small, "x", f"{rows[1]} rows", at_most=2)
        (page,) = medians(lambda: clients[0].get("/log?agent=agent-3").raise_for_status(), rounds=20)
        yield Figure("The Log page of an agent", page * 1000, "ms", at_most=200)


def space() -> Iterator[Figure]:
    """Reads of modules of the standard library, of about 10 KB each."""
    modules = sorted(Path(os.__file__).parent.glob("**/*.py"))
    texts = [
        path.read_text(errors="replace")
        for path in modules
        if not {"site-packages", "test", "encodings"} & set(path.parts)
        and 6000 < path.stat().st_size < 15_000
    ][:READS]
    with scratch() as folder, Project(folder) as project:
        run = {"id": "night", "agent": "claude"}
        for number, text in enumerate(texts):
            call = {
                "op": f"op_{number}",
                "tool": "Read",
                "args": {"file_path": f"{number}.py"},
                "run": "night",
            }
            call |= {
                "agent": "claude",
                "detached": "builtin",
                "declared": {"effect": "read", "origin": "file"},
            }
            assert project.gate.before(call)["status"] == "run"
            project.gate.after(call, {"outcome": "completed", "result": text})

        def stored(what: str, days: int | None = None) -> Figure:
            return Figure(what, project.prune(days=days)["bytesAfter"] / len(texts) / 1000, "KB")

        yield stored(
            f"Stored for a read of {sum(map(len, texts)) / len(texts) / 1000:.0f} KB, in an open run"
        )
        project.gate.end_run(run)
        yield stored("  once the run has ended, after `prune`")
        with patch("time.time_ns", return_value=(now_ms() + 3 * 86_400_000) * 10**6):
            yield stored("  days later, after `prune --days 1`", 1)


if __name__ == "__main__":
    show(pages())
    show(space())
