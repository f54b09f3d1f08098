"""What a process remembers of runs between calls, so that judging one seldom has to ask the store's index.

A memory is used only while its version is the one that the store gives for the run, in the same transaction.
"""

from __future__ import annotations

import _thread
import os
from collections.abc import Iterator

from stayhand.provenance.engines import Groups
from stayhand.store.base import Row

# In characters of keys, each of which takes about ten bytes of memory.
_MAX_SIZE, _MAX_TOTAL = 1_000_000, 2_000_000
_SOURCE_SIZE = 100  # what a source counts for besides its keys


class Recent:
    """All of a run's sources with an id above `after`. It only grows, so an older snapshot can go on reading it."""

    def __init__(self, after: int, rows: list[Row]) -> None:
        self.after, self.size = after, 0
        self.version: object = None
        self.sources: dict[int, Row] = {}
        self._holders: dict[str, int] = {}  # for each key, a bit for each source that holds it
        self._unposted: list[Row] = []
        for row in rows:
            self.add(row)

    def add(self, source: Row) -> None:
        self.version = None
        self.sources[source["id"]] = source
        self._unposted.append(source)
        self.size += _SOURCE_SIZE + len(source["keys"]) + len(source["stream"]) // 10

    def holding(self, groups: Groups, after: int, last: int, newest: bool) -> Iterator[int]:
        """The ids in that range of the sources that hold a key of every group."""
        if self._unposted:
            self._post()
        holders, found = self._holders, -1
        for group in groups:
            either = 0
            for key in group:
                either |= holders.get(key, 0)
            if not (found := found & either):
                return
        found = (found >> (after - self.after)) & ((1 << (last - after)) - 1)
        while found:
            bit = (found if newest else found & -found).bit_length()
            yield after + bit
            found ^= 1 << (bit - 1)

    def _post(self) -> None:
        """Not until a look-up needs it, as a hook's process may make none. An interrupted one can be repeated."""
        with _lock:
            holders, waiting = self._holders, self._unposted[:]
            for source in waiting:
                bit = 1 << (source["id"] - self.after - 1)
                keys = dict.fromkeys(source["keys"].split(), bit)
                for key in keys.keys() & holders.keys():
                    keys[key] |= holders[key]
                holders.update(keys)
            del self._unposted[: len(waiting)]


_lock = _thread.RLock()
_runs: dict[object, tuple[Recent, int]] = {}  # with the size that was counted; the longest idle comes first
_total = 0


def recall(run: object, version: object) -> Recent | None:
    recent, _ = _runs.get(run, (None, 0))
    return recent if recent and recent.version == version else None


def remember(run: object, version: object, recent: Recent) -> None:
    global _total
    recent.version = version
    with _lock:
        _total -= _runs.pop(run, (None, 0))[1]
        if recent.size <= _MAX_SIZE:
            _runs[run] = recent, recent.size
            _total += recent.size
        while _total > _MAX_TOTAL and _runs:
            _total -= _runs.pop(next(iter(_runs)))[1]


def _after_fork() -> None:
    global _lock
    _lock = _thread.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
