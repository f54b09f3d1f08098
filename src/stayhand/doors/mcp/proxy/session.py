"""What the parts of one proxy share."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field

from stayhand.calls.pledge import Pledge
from stayhand.calls.protocol import Call, Gate
from stayhand.coding.undo.saving import Saving
from stayhand.core.config import Config
from stayhand.core.errors import StayhandError
from stayhand.core.ids import ordered_id
from stayhand.core.values import Json
from stayhand.doors.mcp.proxy.catalog import Catalog
from stayhand.doors.mcp.proxy.downstream import Downstream
from stayhand.doors.mcp.proxy.upstream import Reply, Upstream
from stayhand.doors.mcp.proxy.wire import Message
from stayhand.doors.mcp.proxy.workers import Workers, log

MAX_REMEMBERED = 256
MAX_REMEMBERED_BYTES = 64 * 1024 * 1024
DEFAULT_AGENT = "mcp-client"


@dataclass
class Settings:
    server: str
    run: str
    agent: str | None = None  # None until the client has said its name
    wait_seconds: float | None = None
    call_seconds: float | None = None
    save: Callable[[Call], Saving | None] = lambda call: None  # what a call would write over, for undo
    pledge: Pledge = field(default_factory=lambda: Pledge(None))


class Memory:
    """The results of writes that completed after their client had given up. They are never stored."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._replies: OrderedDict[str, Reply] = OrderedDict()

    def keep(self, op: str, reply: Reply) -> None:
        with self._lock:
            self._replies[op] = reply
            while (
                len(self._replies) > MAX_REMEMBERED
                or sum(len(kept.line) for kept in self._replies.values()) > MAX_REMEMBERED_BYTES
            ):
                self._replies.popitem(last=False)

    def recall(self, op: str) -> Reply | None:
        return self._replies.get(op)


@dataclass
class Session:
    gate: Gate
    config: Callable[[], Config]
    settings: Settings
    downstream: Downstream
    upstream: Upstream
    catalog: Catalog
    workers: Workers = field(default_factory=Workers)
    memory: Memory = field(default_factory=Memory)
    finishing: set[str] = field(default_factory=set)  # writes that still run, though their client gave up

    @property
    def agent(self) -> str:
        return self.settings.agent or DEFAULT_AGENT

    def new_call(self, tool: str, args: Json, request: Message) -> Call:
        return {
            "op": ordered_id("op"),
            "tool": tool,
            "args": args,
            "agent": self.agent,
            "run": self.settings.run,
            "server": self.settings.server,
            "definition": self.definition(tool, request),
        }

    def definition(self, tool: str, request: Message) -> Json:
        """A tool that the server does not list has no annotations, and so is a write."""
        if (known := self.catalog.known(tool)) is not None:
            return known
        try:
            self.pin(self.catalog.fetch(request))
        except StayhandError as error:
            log(error.message)
        return self.catalog.known(tool) or {"name": tool}

    def pin(self, definitions: list[Json]) -> None:
        try:
            if definitions:
                self.gate.pin(self.agent, self.settings.server, definitions)
        except StayhandError as error:  # each call brings its definition to the gate again
            log(f"The tools' definitions were not pinned. {error.message}")
