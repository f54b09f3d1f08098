"""Which run a call belongs to, and which call is executing, as the caller's context knows them."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar, Token
from functools import cache, update_wrapper, wraps
from types import MethodType
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeVar, cast

from stayhand.core import settings
from stayhand.core.errors import InputError, StayhandError, StoreError
from stayhand.core.ids import ordered_id
from stayhand.core.values import Json, check_name
from stayhand.decorator import forks

if TYPE_CHECKING:
    from stayhand.calls.protocol import Gate, RunSpec

P = ParamSpec("P")
R = TypeVar("R")

DEFAULT_AGENT = "agent"
# A pool's worker serves whoever comes next, so it must not keep the run that happened to start it.
_POOLS = ("concurrent.futures", "multiprocessing", "anyio", "trio", "stayhand")

RUN: ContextVar[Run | None] = ContextVar("stayhand_run", default=None)
# True in a thread or a forked process that has its run only because it was started inside it.
INHERITED: ContextVar[bool] = ContextVar("stayhand_inherited", default=False)
KEY: ContextVar[str | None] = ContextVar("stayhand_key", default=None)
ACTING: ContextVar[tuple[str, str] | None] = ContextVar("stayhand_acting", default=None)  # agent, operation
LAST: ContextVar[Json | None] = ContextVar("stayhand_last", default=None)
_ENTERED: ContextVar[tuple[Any, ...]] = ContextVar("stayhand_entered", default=())

_open_runs: list[Run] = []
_process_runs: dict[int, str] = {}


class Run:
    """One stretch of one agent's work. Enter it with `with` or `async with`."""

    def __init__(
        self,
        gate: Callable[[], Gate],
        agent: str | None = None,
        prompt: str | None = None,
        id: str | None = None,
        subject: str | None = None,
        prompt_trusted: bool = True,
        wait: bool | float | None = None,
        parent: str | bool = True,
    ) -> None:
        if not isinstance(prompt, str | None) or not isinstance(prompt_trusted, bool):
            raise InputError(
                "BAD_INPUT", "A run's `prompt` must be text, and `prompt_trusted` True or False."
            )
        if (outer := RUN.get()) and is_stray(outer):
            outer = None
        # A run for one subject must not join a run that the whole process shares.
        shared = None if outer or subject is not None else os.environ.get("STAYHAND_RUN")
        self._joined = id is None and bool(shared)
        self.id: str = check_name((shared or ordered_id("run")) if id is None else id, "run's id")
        usual = outer.agent if outer else default_agent()
        self.agent: str = check_name(usual if agent is None else agent, "agent's name")
        self.subject: str | None = outer.subject if outer else None
        self.wait: bool | float | None = outer.wait if outer else None
        if subject is not None:
            self.subject = check_name(subject, "run's subject")
        if wait is not None:
            self.wait = settings.TOOL({"wait": wait}, "run")["wait"]
        self.parent: str | None = outer.id if outer and parent is True else None
        if not isinstance(parent, bool):
            self.parent = check_name(parent, "parent's id")
        self._gate, self._prompt, self._prompt_trusted = gate, prompt, prompt_trusted

    def __repr__(self) -> str:
        return f"Run(id={self.id!r}, agent={self.agent!r}, subject={self.subject!r})"

    def saw(self, content: object, origin: str, trusted: bool = False) -> None:
        """Add content that reached the model without a guarded call, such as a retrieved document."""
        from stayhand.decorator.values import readable

        said = settings.TOOL({"origin": origin, "trusted": trusted}, "saw")
        try:
            self._gate().saw(self._spec(), readable(content), said["origin"], said["trusted"])
        except StoreError:  # the model may be given it all the same
            self._gate().missed(self.id)
            raise

    def wrap(self, function: Callable[P, R]) -> Callable[P, R]:
        """A function that runs inside this run wherever it is called, such as in a queue's worker or a process pool."""
        from inspect import iscoroutinefunction

        @wraps(function)
        async def inside_async(*args: P.args, **kwargs: P.kwargs) -> Any:
            with following(self, ACTING.get(), KEY.get(), inherited=False):
                return await cast(Any, function(*args, **kwargs))

        return cast(
            "Callable[P, R]", inside_async if iscoroutinefunction(function) else _InRun(self, function)
        )

    def __getstate__(self) -> dict[str, object]:
        """For another process, whose tools have a gate of their own."""
        return {**vars(self), "_gate": _elsewhere, "_prompt": None}

    def __enter__(self) -> Self:
        self._open()
        return self._activate()

    def __exit__(self, *_: object) -> None:
        self._deactivate()
        self._end()

    async def __aenter__(self) -> Self:
        from stayhand.decorator.awaiting import off_loop

        await off_loop(self._open)
        return self._activate()

    async def __aexit__(self, *_: object) -> None:
        from stayhand.decorator.awaiting import off_loop

        self._deactivate()
        await off_loop(self._end)

    def _spec(self) -> RunSpec:
        return {"id": self.id, "agent": self.agent, "subject": self.subject}

    def _open(self) -> None:
        spec: RunSpec = {**self._spec(), "prompt": self._prompt, "promptTrusted": self._prompt_trusted}
        if self.parent and self.parent != self.id:  # entering a run again is its next turn
            spec["parent"] = self.parent
        self._gate().open_run(spec)

    def _end(self) -> None:
        if not self._joined and not any(run.id == self.id for run in tuple(_open_runs)):
            # The work is done and recorded; failing to note the end must not hide its result.
            with suppress(StayhandError):
                self._gate().end_run(self._spec())

    def _activate(self) -> Self:
        _follow_workers()
        _ENTERED.set((*_ENTERED.get(), (RUN.get(), INHERITED.get())))
        RUN.set(self)
        INHERITED.set(False)
        _open_runs.append(self)
        forks.serving(self.subject)
        return self

    def _deactivate(self) -> None:
        _open_runs.remove(self)
        if all(run.id != self.id for run in tuple(_open_runs)):
            forks.ended(self.id)
        # Not by token: a web framework may enter and leave a dependency in different contexts.
        if RUN.get() is self and (entered := _ENTERED.get()):
            _ENTERED.set(entered[:-1])
            RUN.set(entered[-1][0])
            INHERITED.set(entered[-1][1])


def _elsewhere() -> Gate:
    raise InputError("BAD_INPUT", "This run came from another process. Open it with `project.run(id=...)`.")


class _InRun:
    """A class, since a process pool cannot pickle a closure."""

    def __init__(self, run: Run, function: Callable[..., object], sent: bool = False) -> None:
        update_wrapper(self, function)
        self._run, self._function, self._sent = run, function, sent

    def __call__(self, *args: object, **kwargs: object) -> object:
        # A worker's own key is one that it was forked with, and belongs to another job.
        with following(self._run, ACTING.get(), None if self._sent else KEY.get(), inherited=False):
            return self._function(*args, **kwargs)

    def __get__(self, owner: object, kind: type | None = None) -> object:
        return self if owner is None else MethodType(self, owner)

    def __reduce__(self) -> tuple[type[Self], tuple[Run, Callable[..., object], bool]]:
        return type(self), (self._run, self._function, True)


class Acting:
    """While a tool's own code runs: it acts as the agent, and its caller's key is not for the calls it makes."""

    __slots__ = ("_acting", "_tokens")

    def __init__(self, agent: str, op: str) -> None:
        self._acting = agent, op

    def __enter__(self) -> None:
        self._tokens = ACTING.set(self._acting), KEY.set(None)

    def __exit__(self, *_: object) -> None:
        ACTING.reset(self._tokens[0])
        KEY.reset(self._tokens[1])


@contextmanager
def following(
    run: Run | None, acting: tuple[str, str] | None, key: str | None, *, inherited: bool
) -> Iterator[None]:
    tokens: tuple[Token[Any], ...] = (
        RUN.set(run),
        ACTING.set(acting),
        KEY.set(key),
        INHERITED.set(inherited),
    )
    try:
        yield
    finally:
        for token in tokens:
            token.var.reset(token)


def _has_context() -> bool:
    return bool(RUN.get() or ACTING.get() or KEY.get())


def _carrying(function: Callable[..., object], *, inherited: bool) -> Callable[..., object]:
    run, acting, key = RUN.get(), ACTING.get(), KEY.get()

    def carried(*args: object, **kwargs: object) -> object:
        with following(run, acting, key, inherited=inherited):
            return function(*args, **kwargs)

    return carried


def _is_pooled(worker: object) -> bool:
    """Of a thread, or a process of `multiprocessing`."""
    target = getattr(worker, "_target", None) or type(worker)
    module = f"{getattr(target, '__module__', '')}."
    return module.startswith(tuple(f"{pool}." for pool in _POOLS))


@cache
def _follow_workers() -> None:
    """Carry a run into forks, and into threads, which start with an empty context where tasks start with a copy.

    Without this, a tool called from a thread would lose its agent and subject, and with them its rules. Nothing
    changes for threads and jobs that begin outside a run.
    """
    from concurrent.futures import ThreadPoolExecutor  # it loads `logging`, which a hook must not

    start = threading.Thread.start
    submit: Callable[..., object] = ThreadPoolExecutor.submit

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
    def submit_in_run(
        self: ThreadPoolExecutor, fn: Callable[..., object], /, *args: object, **kwargs: object
    ) -> object:
        # A job for another interpreter is pickled, which a closure cannot be.
        if _has_context() and type(self).__name__ != "InterpreterPoolExecutor":
            fn = _carrying(fn, inherited=INHERITED.get())
        return submit(self, fn, *args, **kwargs)

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
    threading.Thread.start = start_in_run  # type: ignore[method-assign]
    ThreadPoolExecutor.submit = submit_in_run  # type: ignore[method-assign,assignment]


def _before_fork() -> None:
    if run := RUN.get():
        forks.prepare(run.id, run.subject, [each.subject for each in tuple(_open_runs)])


def _after_fork() -> None:
    forks.inherit(run.id if (run := RUN.get()) else None)
    INHERITED.set(run is not None)


def is_stray(run: Run) -> bool:
    """Whether this thread or process, which has its run only from its start, may now work for another one."""
    if not INHERITED.get():
        return False
    processes = sys.modules.get("multiprocessing")
    if forks.has_lapsed(run.id, pooled=bool(processes and _is_pooled(processes.current_process()))):
        return True
    runs = tuple(_open_runs)
    return run not in runs and any(other.subject != run.subject for other in runs)


def default_agent() -> str:
    return os.environ.get("STAYHAND_AGENT", "").strip() or DEFAULT_AGENT


def default_run() -> str:
    """The run of calls made outside any: the environment's, or else one for the whole process."""
    if shared := os.environ.get("STAYHAND_RUN"):
        return shared
    pid = os.getpid()
    return _process_runs.get(pid) or _process_runs.setdefault(pid, ordered_id("run"))


@contextmanager
def operation_key(key: str) -> Iterator[None]:
    """Give the write made in this block a key. Once it has completed, that key never runs again."""
    _follow_workers()
    token = KEY.set(check_name(key, "operation key"))
    try:
        yield
    finally:
        KEY.reset(token)


def operation_id() -> str | None:
    """Inside a guarded function, its operation's id: the same on every attempt, and what a lookup gets."""
    acting = ACTING.get()
    return acting[1] if acting else None


def last_operation() -> Json | None:
    """How the last guarded call in this thread or task ended, or None if it did not run.

    It has `id`, `tool`, `effect` and `outcome` and, where they apply, `transport`, `failures`, `mismatch`
    and `advice`.
    """
    return LAST.get()


def acting_agent() -> str | None:
    """The agent whose tool is executing in this thread or task, which is then not a person."""
    acting = ACTING.get()
    return acting[0] if acting else None
