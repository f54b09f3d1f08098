"""The calls that tests make into the source: noting them, and giving one of them a wrong answer."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable
from types import FrameType, FunctionType
from typing import TYPE_CHECKING, Any

from . import boot, values

if TYPE_CHECKING:
    from ....run.messages import Event

_MAX_WRONG_ANSWERS = 8
_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def arguments(frame: FrameType) -> dict[str, object] | None:
    """Those of a frame that is just being entered. None for one that is resumed, or is no function's."""
    code = frame.f_code
    if (
        frame.f_lineno != code.co_firstlineno
        or code.co_name[0] == "<"
        or not code.co_flags & inspect.CO_NEWLOCALS
    ):
        return None
    stars = bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
    given = frame.f_locals
    return {
        name: given.get(name)
        for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + stars]
    }


def function_behind(value: Any) -> FunctionType | None:
    """Of a method, a property or a decorator."""
    if not isinstance(value, (FunctionType, property, staticmethod, classmethod)) and not callable(value):
        return None
    with contextlib.suppress(Exception):
        found = inspect.unwrap(getattr(value, "fget" if isinstance(value, property) else "__func__", value))
        return found if isinstance(found, FunctionType) else None
    return None


def _wrong_answers(value: object) -> list[object]:
    return values.variants(value)[:_MAX_WRONG_ANSWERS] or [boot.different(value)]


class Watcher:
    """Notes each outermost call, with how many wrong answers it could be given."""

    def __init__(self, sources: list[str], spoil: tuple[str, int] | None) -> None:
        self.sources = {boot.located(path): path for path in sources}
        self.spoil = spoil
        self.calls: dict[str, int] = {}
        self.current = self.last = ""
        if spoil:
            path, line, _ = spoil[0].split("\0")
            self._intercept(boot.located(path), int(line))

    def start(self) -> None:
        self.calls, self.current = {}, ""
        sys.settrace(self._enter)

    def stop(self) -> Event:
        sys.settrace(None)
        return {"calls": self.calls}

    def _enter(self, frame: FrameType, event: str, _: object) -> Any:
        code = frame.f_code
        if self.current or code.co_filename not in self.sources:
            return None
        given = arguments(frame)
        self.current = "resumed"
        if given is not None:
            call = f"{code.co_name}({', '.join(values.shown(value, 0) for value in given.values())})"
            self.current = f"{self.sources[code.co_filename]}\0{code.co_firstlineno}\0{call}"
        frame.f_trace_lines = False
        return self._leave

    def _leave(self, frame: FrameType, event: str, answer: object) -> Any:
        if event == "return":
            code = frame.f_code
            if "\0" in self.current:
                answers = not code.co_flags & _RESUMABLE and code.co_name != "__init__"
                self.calls[self.current] = len(_wrong_answers(answer)) if answers else 0
            self.last, self.current = self.current, ""
        return self._leave

    def _intercept(self, file: str, line: int) -> None:
        """Wrap the function wherever a module or a class of the tree holds it."""
        modules = [each for each in list(sys.modules.values()) if _is_in_tree(each)]
        classes = {
            id(each): each
            for module in modules
            for each in vars(module).values()
            if issubclass(type(each), type)
        }
        for owner in (*modules, *classes.values()):
            for name, value in list(vars(owner).items()):
                found = function_behind(value)
                if found and (found.__code__.co_filename, found.__code__.co_firstlineno) == (file, line):
                    if isinstance(value, property):
                        setattr(owner, name, value.getter(self._spoilt(value.fget)))  # type: ignore[arg-type]
                    elif isinstance(value, (staticmethod, classmethod)):
                        setattr(owner, name, type(value)(self._spoilt(value.__func__)))
                    else:
                        setattr(owner, name, self._spoilt(value))

    def _spoilt(self, function: Callable[..., object]) -> Callable[..., object]:
        assert self.spoil
        call, number = self.spoil

        @functools.wraps(function)
        def spoilt(*args: object, **options: object) -> object:
            self.last = ""
            try:
                answer = function(*args, **options)
            except Exception:
                if self.last == call:
                    return None
                raise
            return _wrong_answers(answer)[: number + 1][-1] if self.last == call else answer

        return spoilt


def _is_in_tree(module: object) -> bool:
    file = vars(module).get("__file__") if type(module) is type(sys) else None
    return isinstance(file, str) and boot.inside(file, boot.job["tree"])
