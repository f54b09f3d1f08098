"""Whether a forked process may still act in the run that it was forked in.

A child has a copy of its parent's context, and cannot tell whose work a queue brings it. So the parent tells it,
through a byte of memory that they share, once that run has ended and once another subject is being served.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable
from mmap import mmap

_ended: dict[str, mmap] = {}  # by run
_contested: dict[str | None, mmap] = {}  # by subject
_inherited: dict[str, tuple[mmap, mmap]] = {}  # in a child, by run: those two flags
_forking = threading.local()


def prepare(run: str, subject: str | None, open_subjects: Iterable[str | None]) -> None:
    """Just before a fork inside a run."""
    _forking.flags = _ended.setdefault(run, mmap(-1, 1)), _contested.setdefault(subject, mmap(-1, 1))
    for each in open_subjects:
        serving(each)


def inherit(run: str | None) -> None:
    """Just after it, in the child, whose own runs say nothing about its siblings' work."""
    _ended.clear()
    _contested.clear()
    if run is not None:
        _inherited.setdefault(run, _forking.flags)


def serving(subject: str | None) -> None:
    for other in _contested.keys() - {subject}:
        if (flag := _contested.pop(other, None)) is not None:
            flag[0] = 1


def ended(run: str) -> None:
    if (flag := _ended.pop(run, None)) is not None:
        flag[0] = 1


def has_lapsed(run: str, *, pooled: bool) -> bool:
    """A process that was started for one job may outlive the run. A pool's worker goes on to other jobs."""
    has_ended, is_contested = _inherited.get(run, (b"\0", b"\0"))
    return bool(is_contested[0] or (pooled and has_ended[0]))
