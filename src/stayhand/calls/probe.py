"""Trying what it takes to record a call, and leaving nothing behind."""

from __future__ import annotations

import json

from stayhand.core.errors import RefusedError
from stayhand.record.actors import Actor
from stayhand.record.ledger import Ledger
from stayhand.store.base import Store


def probe(store: Store, ledger: Ledger, agent: Actor) -> None:
    """Raise whatever would stop every call of this agent."""
    store.try_writing()
    with store.read() as tx:
        if key := ledger.vet(tx, agent).key:
            key.private()
        if not {"*", agent.which}.isdisjoint(json.loads(tx.head.paused)):
            raise RefusedError("AGENT_PAUSED", "A person has paused it. Run: stayhand resume")
