"""Giving space back. The signed record is never touched."""

from collections.abc import Callable

from typing_extensions import TypedDict  # which pydantic, unlike the standard one, can read on Python 3.11

from stayhand.calls import caps, summaries, upkeep
from stayhand.core.config import Config
from stayhand.core.errors import InputError
from stayhand.provenance import index
from stayhand.record import terms
from stayhand.store.base import Store, Tx


class Pruned(TypedDict):
    summaries: int  # erased
    sources: int  # prompts and results of idle runs, whose fingerprints were dropped
    copies: int  # that were saved for undo
    bytesBefore: int | None  # None on PostgreSQL, which reuses the space by itself
    bytesAfter: int | None


def prune(store: Store, config: Config, days: int | None, prune_copies: Callable[[], int]) -> Pruned:
    days = index.KEPT_DAYS if days is None else days
    if type(days) is not int or not 1 <= days <= index.KEPT_DAYS:
        raise InputError("BAD_INPUT", f"The days must be a whole number from 1 to {index.KEPT_DAYS}.")
    before, erased, dropped = store.size(), 0, 0
    with store.read() as tx:
        is_empty = tx.head.seq == 0
    if not is_empty:
        with store.write() as tx:
            erased = summaries.erase_old(tx, config)
            caps.sweep(tx)
            upkeep.erase_strays(tx)
        dropped = _in_steps(store, lambda tx: index.prune(tx, days))
        _in_steps(store, index.unindex_ended)
        _in_steps(store, terms.index)
        store.compact()
    return {
        "summaries": erased,
        "sources": dropped,
        "copies": prune_copies(),
        "bytesBefore": before,
        "bytesAfter": store.size(),
    }


def _in_steps(store: Store, step: Callable[[Tx], int]) -> int:
    """Short transactions, between which calls get their turn, until a step finds nothing to do."""
    total = 0
    while True:
        with store.write(durable=False) as tx:
            done = step(tx)
        if not done:
            return total
        total += done
