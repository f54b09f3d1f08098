"""`@project.tool`: checking a declaration, and wrapping the function so that every call takes the path."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial, reduce, wraps
from typing import Any

from stayhand.calls.protocol import Gate
from stayhand.calls.python.binding import Binder, Bound
from stayhand.calls.python.blocking import SYNC, Ended, drive
from stayhand.calls.python.checks import PythonCheck
from stayhand.calls.python.lookup import by_name
from stayhand.calls.python.path import Path
from stayhand.calls.python.refusal import Refusal, RefusalError
from stayhand.core import settings
from stayhand.core.errors import ConfigError, InputError
from stayhand.core.text import nearest
from stayhand.core.values import Json, check_name

_TOOL_KEYS = (
    *("effect", "ask", "origin", "trusted", "show", "secret", "target", "wait", "key_argument"),
    *("lookup", "lookup_final", "error_contract", "attempts", "deadline"),
)


def _function(value: object, where: str) -> object:
    if not callable(value):
        raise ConfigError(f"{where} must be a function.")
    return value


def _function_or_name(value: object, where: str) -> object:
    return value if callable(value) else settings.text(value, where)


# The keys of `[tools.NAME]` pass here, and are checked as the config's are.
_OPTIONS = settings.table(
    {
        **dict.fromkeys(_TOOL_KEYS, lambda value, where: value),
        "name": settings.text,
        "raises": settings.flag,
        "on_refusal": _function,
        "on_failure": settings.choice("raise", "return"),
        "context": settings.texts,
        "lookup": _function_or_name,
        "operation_key": _function_or_name,
    }
)


def _is_async(function: Any) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


class Tool:
    """A guarded function. `checks` and `siblings` are its project's, and grow as more are registered."""

    def __init__(
        self,
        function: Callable[..., Any],
        options: Json,
        gate: Callable[[], Gate],
        checks: list[PythonCheck],
        siblings: dict[str, Tool],
    ) -> None:
        if not callable(function) or isinstance(function, type):
            raise ConfigError(
                f"@project.tool takes a function, not a {type(function).__name__}. Give options by keyword, "
                "and put it directly above `def`, below any other decorator."
            )
        own_name = getattr(function.func if isinstance(function, partial) else function, "__name__", None)
        where = f"tool {own_name or type(function).__name__}"
        options = _OPTIONS({key: value for key, value in options.items() if value is not None}, where)
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise ConfigError(f"{where} is a generator, which has no one outcome. Return a list instead.")
        self.name = check_name(options.get("name", own_name or type(function).__name__), "tool's name")
        self.function, self.gate, self.checks, self.siblings = function, gate, checks, siblings
        self.is_async = _is_async(function)
        self.returns_failures = options.get("on_failure") == "return"
        self._options = options
        self.lookup = options["lookup"] if callable(options.get("lookup")) else None
        declared = {key: options[key] for key in _TOOL_KEYS if key in options}
        if self.lookup:
            declared["lookup"] = getattr(self.lookup, "__name__", "lookup")
        if "idempotency_key" in inspect.signature(function).parameters and declared.get("effect") != "read":
            declared.setdefault("key_argument", "idempotency_key")
        self.declared: Json = settings.TOOL(declared, where)
        self.binder = Binder(function, options.get("context", ()), self.declared.get("key_argument"))
        self._check_names(where)

    def _check_names(self, where: str) -> None:
        """An option that names no parameter would silently do nothing, such as leave a secret unmasked."""
        known = self.binder.parameters
        for option in ("key_argument", "context", "operation_key", "target", "show"):
            value = self.declared.get(option, self._options.get(option, ()))
            for name in [value] if isinstance(value, str) else () if callable(value) else value:
                spread = self.binder.extra is not None and option != "context"
                if name.partition(".")[0] not in known and not spread:
                    hint = f" Did you mean `{nearest(name, known)}`?" if known else ""
                    raise ConfigError(f"{where}.{option} names `{name}`, which is not a parameter.{hint}")

    def operation_key(self, bound: Bound) -> str | None:
        source = self._options.get("operation_key")
        if source is None:
            return None
        try:
            if callable(source):
                args, kwargs = by_name(source, bound.named(), None)
                key = source(*args, **kwargs)
            else:
                name, *path = source.split(".")
                key = reduce(_part, path, bound.value(name))
        except Exception as error:
            said = f"Its operation_key raised {type(error).__name__}. Fix the tool's declaration."
            raise InputError("BAD_INPUT", said) from None
        return None if key is None else check_name(str(key), "operation key")

    def mismatch(self, result: Any) -> str | None:
        """What the result should have been, if it breaks the return annotation."""
        try:
            return None if isinstance(result, Refusal) else self.binder.returns(result)
        except Exception:
            return "a value that can be checked"

    def _deliver(self, ended: Ended) -> Any:
        result, error = ended
        if error is not None:
            raise error
        if isinstance(result, Refusal):
            if "on_refusal" in self._options:
                return self._options["on_refusal"](result)
            if self._options.get("raises"):
                raise RefusalError(result) from result.error
        return result

    def wrapped(self) -> Callable[..., Any]:
        guarded: Any = wraps(self.function)(self._caller(self._deliver, as_lookup=False))
        guarded.__stayhand__, guarded.dry_run = self, self.dry_run
        if "name" in self._options or not hasattr(self.function, "__name__"):
            guarded.__name__ = self.name  # so that the model and the rules use one name
        return guarded  # type: ignore[no-any-return]

    def as_lookup(self) -> Callable[..., Any]:
        return self._caller(_result, as_lookup=True)

    def plainly(self) -> Callable[..., Any]:
        """The guarded function, returning its refusals whatever it was declared to do with them."""
        return self._caller(_result, as_lookup=False)

    def _caller(self, deliver: Callable[[Ended], Any], *, as_lookup: bool) -> Callable[..., Any]:
        if self.is_async:
            from stayhand.calls.python.awaiting import ASYNC

            async def call_async(*args: Any, **kwargs: Any) -> Any:
                return deliver(await Path(self, ASYNC, args, kwargs, as_lookup).follow())

            return call_async

        def call(*args: Any, **kwargs: Any) -> Any:
            return deliver(drive(Path(self, SYNC, args, kwargs, as_lookup).follow()))

        return call

    def dry_run(self, /, *args: Any, **kwargs: Any) -> Json:
        """What would be decided of this call now. Nothing runs, and nothing is written."""
        path = Path(self, SYNC, args, kwargs)
        drive(path.check())
        return dict(self.gate().check(path.call))


def _result(ended: Ended) -> Any:
    if ended[1] is not None:
        raise ended[1]
    return ended[0]


def _part(owner: Any, name: str) -> Any:
    return owner[name] if isinstance(owner, dict) else getattr(owner, name)
