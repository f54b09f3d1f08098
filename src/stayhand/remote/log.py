"""The log of a project that is on a server, which shows an agent's token only that agent's calls."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import Unpack

from stayhand.calls.log import LIMIT, Entry, Filters, Log
from stayhand.record.actors import Actor
from stayhand.remote.client import Client


class RemoteLog:
    """Stands in for `Log`. All but `list` and `csv` needs the store itself, so `refuse` raises for it."""

    csv = Log.csv  # which only pages through `list`

    def __init__(self, client: Client, actor: Callable[[], Actor], refuse: Callable[[], object]) -> None:
        self._client, self._actor, self._refuse = client, actor, refuse

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return lambda *args, **options: self._refuse()

    def list(
        self,
        *,
        limit: int = LIMIT,
        before: int = 2**62,
        actor: Actor | None = None,
        **filters: Unpack[Filters],
    ) -> builtins.list[Entry]:
        search = {"filters": filters, "asAgent": (actor or self._actor()).which is not None}
        entries: builtins.list[Entry] = []
        while (wanted := min(limit - len(entries), LIMIT)) > 0:
            page = self._client.ask("log", {**search, "limit": wanted, "before": before})
            entries += page
            if len(page) < wanted:
                break
            before = page[-1]["seq"]
        return entries
