"""Carrying a run into threads, which start with an empty context where tasks start with a copy.

Without this, a tool called from a thread would lose its agent and subject, and with them its rules. Nothing
changes for threads and jobs that begin outside a run.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, wraps
from typing import Any

from stayhand.decorator.context import ACTING, INHERITED, KEY, RUN, following

# A pool's worker serves whoever comes next, so it must not keep the run that happened to start it.
_POOLS = ("concurrent.futures", "multiprocessing", "anyio", "trio", "stayhand")


def _has_context() -> bool:
    return bool(RUN.get() or ACTING.get() or KEY.get())


def _carrying(function: Callable[..., Any], *, inherited: bool) -> Callable[..., Any]:
    run, acting, key = RUN.get(), ACTING.get(), KEY.get()

    def carried(*args: Any, **kwargs: Any) -> Any:
        with following(run, acting, key, inherited=inherited):
            return function(*args, **kwargs)

    return carried


def _is_pooled(thread: threading.Thread) -> bool:
    target = getattr(thread, "_target", None) or type(thread)
    module = f"{getattr(target, '__module__', '')}."
    return module.startswith(tuple(f"{pool}." for pool in _POOLS))


@cache
def follow_threads() -> None:
    start = threading.Thread.start
    submit: Callable[..., Any] = ThreadPoolExecutor.submit

    @wraps(start)
    def start_in_run(self: threading.Thread) -> None:
        if _has_context() and not _is_pooled(self):
            carried = _carrying(self.run, inherited=True)

            def run() -> None:
                try:
                    carried()
                finally:
                    vars(self).pop("run", None)  # or the cycle would keep the thread's arguments alive

            vars(self)["run"] = run
        start(self)

    @wraps(submit)
    def submit_in_run(self: ThreadPoolExecutor, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        # A job for another interpreter is pickled, which a closure cannot be.
        if _has_context() and type(self).__name__ != "InterpreterPoolExecutor":
            fn = _carrying(fn, inherited=INHERITED.get())
        return submit(self, fn, *args, **kwargs)

    threading.Thread.start = start_in_run  # type: ignore[method-assign]
    ThreadPoolExecutor.submit = submit_in_run  # type: ignore[method-assign,assignment]
