"""Running a transaction's code on guesses, before it has the lock.

That shows what it will read, all of which can then be fetched in the round trip that takes the lock. It also gets
provenance traced while other writers have their turns. No guess decides anything: the code runs again on the real
answers, and takes over a result only if all that went into it was guessed right.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NoReturn, TypeVar

from stayhand.core.ids import now_ms
from stayhand.store.base import Ahead, Head, Identity, Query, Row, Tx

T = TypeVar("T")

_MAX_READS = 64
_MAX_GUESSES, _MAX_GUESS_CHARACTERS = 4096, 2048


class Guesses:
    """The latest answers that had rows. Any other read is guessed to have none."""

    def __init__(self) -> None:
        self._answers: OrderedDict[Query, list[Row]] = OrderedDict()

    def of(self, query: Query) -> list[Row]:
        return self._answers.get(query, [])

    def learn(self, query: Query, rows: list[Row]) -> None:
        if self._answers.pop(query, None) == rows or (rows and len(repr(rows)) <= _MAX_GUESS_CHARACTERS):
            self._answers[query] = rows
            if len(self._answers) > _MAX_GUESSES:
                self._answers.popitem(last=False)


class _Over(BaseException):
    """The code has come to what cannot be rehearsed."""


class Rehearsal(Tx):
    engine = "postgres"
    guessing = True
    ahead: Ahead

    def __init__(self, identity: Identity, guesses: Guesses) -> None:
        super().__init__(identity, Head(), now_ms())
        self.ahead, self._guesses = Ahead(), guesses
        self._guessed: list[tuple[Query, list[Row]]] = []

    def of(self, act: Callable[[Tx], object]) -> Ahead:
        with suppress(_Over, Exception):  # a wrong guess can cause any error, and a real one will come again
            act(self)
        return self.ahead

    def all(self, sql: str, params: Sequence[Any] = ()) -> list[Row]:
        if len(self.ahead.queries) == _MAX_READS:
            raise _Over
        query = sql, tuple(params)
        self.ahead.queries[query] = None
        self._guessed.append((query, rows := self._guesses.of(query)))
        return list(rows)

    def stream(self, sql: str, params: Sequence[Any] = ()) -> Iterator[Row]:
        raise _Over

    def unlocked(self, inputs: Callable[[Tx], object], work: Callable[[Tx], T], *, slow: bool) -> T:
        if slow:  # it is too costly to do on a guess
            raise _Over
        given, first = inputs(self), len(self._guessed)
        result = work(self)
        self.ahead.done.append((given, self._guessed[first:], result))
        return result

    def _end(self, *args: object, **options: object) -> NoReturn:
        raise _Over

    will_write = run = changed = many = hold = held = release = held_names = notify = _end
