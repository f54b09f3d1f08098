"""The server's tool definitions, as the client last saw them or else as the proxy fetched them."""

from __future__ import annotations

import math
import threading
import time

from stayhand.core.errors import StayhandError
from stayhand.core.values import Json, is_number
from stayhand.doors.mcp.proxy import wire
from stayhand.doors.mcp.proxy.upstream import Upstream
from stayhand.doors.mcp.proxy.wire import Message

MAX_PAGES = 100
LIST_SECONDS = 30
# Stateless servers announce changes only to subscribers, and most give their list no lifetime at all.
_LEAST_LIFETIME_SECONDS = 30


def definitions_in(result: Json) -> dict[str, Json]:
    listed = result.get("tools")
    found: dict[str, Json] = {}
    for tool in listed if isinstance(listed, list) else ():
        if isinstance(tool, dict) and isinstance(name := tool.get("name"), str):
            # Nobody can say which of two definitions the model read, so neither counts.
            found[name] = tool if found.get(name, tool) == tool else {"name": name}
    return found


def envelope(request: Message) -> Json:
    """The params that any request of the proxy's own needs, to be of the same generation as this one."""
    meta = wire.meta(request)
    keys = (wire.VERSION_KEY, wire.CLIENT_KEY, wire.CAPABILITIES_KEY)
    return {"_meta": {key: meta[key] for key in keys if key in meta}} if wire.VERSION_KEY in meta else {}


def list_pages(upstream: Upstream, params: Json) -> list[Json]:
    """Every page of the server's list. It raises rather than return a part as the whole."""
    pages: list[Json] = []
    cursors: list[object] = []
    while len(pages) < MAX_PAGES:
        reply = upstream.ask("tools/list", params, LIST_SECONDS)
        if not isinstance(page := reply.message.get("result"), dict):
            why = wire.part(reply.message, "error").get("message") if reply.fault else "It sent an error."
            raise StayhandError("SERVER_UNAVAILABLE", f"The server did not list its tools. {why}")
        pages.append(page)
        if not (cursor := page.get("nextCursor")):
            return pages
        if cursor in cursors:
            break
        cursors.append(cursor)
        params = {**params, "cursor": cursor}
    raise StayhandError(
        "SERVER_UNAVAILABLE", f"The server's list of tools loops, or passes {MAX_PAGES} pages."
    )


class Catalog:
    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._fetching = threading.Lock()
        self._fetched_at = -math.inf
        self._known: dict[str, tuple[Json, float]] = {}

    def changed(self) -> None:
        self._known = {}
        self._fetched_at = -math.inf

    def learn(self, result: Json) -> list[Json]:
        lifetime = min(result["ttlMs"], 10**12) / 1000 if is_number(result.get("ttlMs")) else math.inf
        expiry = time.monotonic() + max(lifetime, _LEAST_LIFETIME_SECONDS)
        found = definitions_in(result)
        self._known.update({name: (definition, expiry) for name, definition in found.items()})
        return list(found.values())

    def known(self, name: str) -> Json | None:
        definition, expiry = self._known.get(name, (None, 0))
        return definition if time.monotonic() < expiry else None

    def fetch(self, request: Message) -> list[Json]:
        """Ask the server, unless another call did while this one waited its turn. Returns what was listed."""
        asked_at = time.monotonic()
        with self._fetching:
            if self._fetched_at > asked_at:
                return []
            pages = list_pages(self._upstream, envelope(request))
            listed = [definition for page in pages for definition in self.learn(page)]
            self._fetched_at = time.monotonic()
            return listed
