"""The Approvals page with 1,000 open requests and 100,000 decided ones, and with 200 requests of 1 MB.

`python -m bench.dashboard`, or with `large` only the second.
"""

from __future__ import annotations

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import httpx
from playwright.sync_api import sync_playwright

from bench.report import STAYHAND, Figure, medians, scratch, show
from stayhand import Project
from stayhand.core.ids import ordered_id
from stayhand.core.values import Json
from stayhand.core.verdicts import Check
from stayhand.inbox import requests
from stayhand.inbox.requests import Question, hash_arguments
from stayhand.record.actors import Actor

OPEN, DECIDED, BATCH, ARRIVALS, LARGE = 1000, 100_000, 1000, 15, 200


def decide_many(project: Project) -> None:
    """Real requests with signed answers, made in large transactions and without waiting for the disk."""
    checks: list[Check] = [{"rule": "always ask", "decision": "ask", "message": "This tool always asks."}]
    with patch.object(os, "fsync"):
        for start in range(0, DECIDED, BATCH):
            with project.store.write(durable=False) as tx:
                for number in range(start, start + BATCH):
                    args = {"amount": number}
                    question = Question(
                        "call", "billing", None, None, "pay", hash_arguments(tx, None, "pay", args)
                    )
                    id = project.inbox.ask(tx, Actor("billing"), question, checks, {"args": args})
                    project.inbox.answer(tx, Actor(), id, "once" if number % 10 else "deny", {})


def email(number: int, body: object = "Please find it attached. " * 20) -> Json:
    return {"to": f"customer{number}@example.com", "subject": "Your invoice", "body": body}


def ask(project: Project, args: Json) -> str:
    declared = {"effect": "write", "ask": True}
    return project.gate.before(
        {
            "op": ordered_id("op"),
            "tool": "send",
            "args": args,
            "agent": "billing",
            "run": "bench",
            "declared": declared,
        }
    )["requestId"]


def keep_alive(project: Project) -> None:
    """The heartbeats of all the waiting calls, at once."""
    with project.store.write(durable=False) as tx:
        tx.run("UPDATE waiters SET beat = ? WHERE project = ?", (tx.now, tx.project))


@contextmanager
def serving() -> Iterator[Json]:
    command = [STAYHAND, "serve", "--port", "0", "--json", "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout is not None
            yield {**json.loads(server.stdout.readline()), "pid": server.pid}
        finally:
            server.terminate()


def pages(project: Project, url: str) -> Iterator[Figure]:
    headers = {"Authorization": f"Bearer {project.tokens.create('reader')['token']}"}
    with httpx.Client(base_url=url, headers=headers, trust_env=False) as client:
        for what, path in (
            ("The Approvals page is served", "/"),
            ("  its last page, and the oldest denials", f"/?offset={OPEN - 20}&state=denied&before=1000"),
        ):
            keep_alive(project)
            page, floor = medians(
                lambda path=path: client.get(path).raise_for_status(),  # type: ignore[misc]
                lambda: client.get("/static/icon.svg").raise_for_status(),
                rounds=20,
            )
            yield Figure(what, page * 1000, "ms", f"a static file: {floor * 1000:.1f} ms", at_most=200)


def arrivals(project: Project, link: str) -> Iterator[Figure]:
    """From just before the agent's call to the moment that Chromium has the request on the page."""
    taken = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(link)
        for number in range(OPEN, OPEN + ARRIVALS):
            keep_alive(project)
            time.sleep(0.7)
            start = time.perf_counter()
            page.wait_for_function(
                "id => document.getElementById(id)", arg=f"latest-{ask(project, email(number))}"
            )
            taken.append((time.perf_counter() - start) * 1000)
    yield Figure("A new request appears in Chromium, median", statistics.median(taken), "ms", at_most=1000)
    yield Figure(f"  the slowest of {ARRIVALS}", max(taken), "ms", at_most=1000)


def ask_large(project: Project) -> None:
    """A third each of prose, edits of a long file, and tables of small values.

    One of each passes the gate. The others are copies with another number, which spares tracing them.
    """
    source = "".join(f"    total_{line} = price * count + {line}\n" for line in range(13_000))
    kinds = [
        email(0, "Please find it attached. " * 40_000),
        {"path": "totals.py", "old_string": source, "new_string": source.replace("000", "")},
        email(0, [{"row": row, "text": "An order. " * 8} for row in range(10_000)]),
    ]
    ids = [ask(project, args) for args in kinds]
    with project.store.write() as tx:
        models = [(row, requests.payload(tx, row) or {}) for row in (requests.get(tx, id) for id in ids)]
        for number in range(len(ids), LARGE):
            row, held = models[number % len(models)]
            args = {**held["args"], "number": number}
            question = Question.of(row)._replace(args_hash=hash_arguments(tx, None, row["tool"], args))
            project.inbox.ask(tx, Actor("billing"), question, row["checks"], {**held, "args": args})


def large_requests() -> Iterator[Figure]:
    with scratch() as folder, Project(folder) as project:
        ask_large(project)
        headers = {"Authorization": f"Bearer {project.tokens.create('reader')['token']}"}
        with (
            serving() as served,
            httpx.Client(base_url=served["url"], headers=headers, trust_env=False, timeout=600) as client,
        ):
            process = Path(f"/proc/{served['pid']}")

            def clocks() -> tuple[float, float]:
                ticks = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
                return time.perf_counter() * 1000, sum(map(int, ticks)) * 1000 / os.sysconf("SC_CLK_TCK")

            def load(offset: int) -> tuple[float, float, bool]:
                start = clocks()
                page = client.get(f"/?offset={offset}").raise_for_status().text
                end = clocks()
                return end[0] - start[0], end[1] - start[1], "data-unread" not in page

            def figure(what: str, loads: list[tuple[float, float, bool]]) -> Figure:
                wall, busy, _ = zip(*loads, strict=True)
                detail = f"the server's CPU: {statistics.median(busy):.0f} ms, at most {max(busy):.0f} ms"
                return Figure(what, statistics.median(wall), "ms", detail, at_most=300)

            filling = [load(0)]  # which also compiles the templates
            while not filling[-1][2]:
                filling.append(load(0))
            new = [load(offset) for offset in range(20, LARGE, 20)]
            yield figure(f"With {LARGE} requests of 1 MB, a page not seen before", new)
            yield figure(f"  each of the {len(filling)} loads that fill in its 20 cards", filling)
            yield figure("  the page once it is filled in", [load(0) for _ in range(10)])
            with client.stream("GET", "/api/approvals") as reply:
                size = sum(map(len, reply.iter_bytes())) / 1e6
            peak = int((process / "status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
            yield Figure(
                "  the server's peak memory", peak, "MB", f"after a listing of {size:.0f} MB", at_most=300
            )


def main() -> None:
    show(large_requests())
    if sys.argv[1:] == ["large"]:
        return
    with scratch() as folder, Project(folder) as project:
        decide_many(project)
        for number in range(OPEN):
            ask(project, email(number))
        with serving() as served:
            show(pages(project, served["url"]))
            show(arrivals(project, served["link"]))


if __name__ == "__main__":
    main()
