"""Telling open pages that something changed. One task watches the store, however many pages listen."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import cast

from starlette.concurrency import run_in_threadpool
from typing_extensions import TypedDict

from stayhand.core.errors import StayhandError
from stayhand.core.ids import iso
from stayhand.project import Project
from stayhand.record.actors import Actor

TICK_SECONDS = 3  # a process that dies leaves no event, and a page must see that it is still connected
_REST_SECONDS = 0.1  # a burst of events makes one update
_LATEST = 5


class Arrival(TypedDict):
    id: str
    seq: int
    kind: str
    tool: str
    server: str | None
    agent: str | None
    askedAt: str


class Summary(TypedDict):
    count: int
    requests: int
    unknown: int
    latest: list[Arrival]
    paused: list[str]
    seq: int
    now: int


def summarise(project: Project) -> Summary:
    with project.store.read() as tx:
        still_open = "FROM requests WHERE project = ? AND state = 'open'"
        requests = tx.value(f"SELECT count(*) AS value {still_open}", (tx.project,))
        rows = tx.all(f"SELECT * {still_open} ORDER BY seq DESC LIMIT ?", (tx.project, _LATEST))
    named = ("id", "seq", "kind", "tool", "server", "agent")
    latest = [{key: row[key] for key in named} | {"askedAt": iso(row["asked_at"])} for row in rows]
    unknown = len(project.operations.list(unknown=True, quiet=False, actor=Actor()))
    return {
        "count": requests + unknown,
        "requests": requests,
        "unknown": unknown,
        "latest": cast("list[Arrival]", latest),
        "paused": json.loads(tx.head.paused),
        "seq": tx.head.seq,
        "now": tx.now,
    }


class Live:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._followers: set[asyncio.Queue[Summary | None]] = set()
        self._changed = asyncio.Event()
        self._watching: asyncio.Task[None] | None = None

    async def follow(self) -> AsyncGenerator[Summary]:
        """The summary now, after each change, and at each tick. It ends if the store cannot be read."""
        mailbox: asyncio.Queue[Summary | None] = asyncio.Queue(1)
        self._followers.add(mailbox)
        if self._watching is None or self._watching.done():
            self._watching = asyncio.create_task(self._watch())
        self._changed.set()
        try:
            while summary := await mailbox.get():
                yield summary
        finally:
            self._followers.discard(mailbox)

    def close(self) -> None:
        self._post(None)
        self._followers.clear()
        self._changed.set()

    async def _watch(self) -> None:
        loop = asyncio.get_running_loop()
        with self._project.feed.listen(None, lambda: loop.call_soon_threadsafe(self._changed.set)):
            while self._followers:
                self._changed.clear()
                try:
                    self._post(await run_in_threadpool(summarise, self._project))
                except StayhandError:
                    self.close()
                await asyncio.sleep(_REST_SECONDS)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._changed.wait(), TICK_SECONDS)

    def _post(self, summary: Summary | None) -> None:
        for mailbox in self._followers:
            if mailbox.full():  # a slow reader needs only the newest
                mailbox.get_nowait()
            mailbox.put_nowait(summary)
