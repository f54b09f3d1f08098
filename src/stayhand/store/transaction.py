"""A transaction that ends, at whichever instruction Ctrl+C or a time limit's exception arrives."""

from __future__ import annotations

import _thread
import _weakref
from collections.abc import Callable, Generator
from functools import partial

from stayhand.store.base import Tx

Steps = Generator[Tx, None, None]


class Transaction:
    """`contextmanager` for a generator that holds locks.

    An exception can arrive as `__exit__` is entered, before any `try` in it. Its traceback then keeps that frame
    alive, for good in a notebook. So the frame gets only a weak reference: the `with` statement has the one strong
    one, and dropping it closes the generator.
    """

    def __init__(self, steps: Steps) -> None:
        self._steps = steps

    def __enter__(self) -> Tx:
        try:
            return next(self._steps)
        except BaseException:
            self._steps.close()
            raise

    @property
    def __exit__(self) -> Callable[[object, BaseException | None, object], None]:  # noqa: PLE0302
        finish = partial(_finish, _weakref.proxy(self._steps))
        vars(finish)["steps"] = self._steps
        return finish


def _finish(steps: Steps, kind: object, error: BaseException | None, traceback: object) -> None:
    if error is None:
        next(steps, None)
    else:
        steps.throw(error)


def release(lock: _thread.RLock) -> None:
    """An interrupt can come between taking a lock and noting that. This kind of lock knows its owner."""
    try:  # noqa: SIM105
        lock.release()
    except RuntimeError:
        pass
