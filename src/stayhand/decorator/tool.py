"""`@project.tool`: a function and its declaration, checked when it is decorated."""

from __future__ import annotations

import inspect
import logging
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from stayhand.calls.protocol import Gate
from stayhand.calls.python.refusal import Refusal, RefusalError
from stayhand.core import settings
from stayhand.core.errors import ConfigError, InputError
from stayhand.core.text import nearest
from stayhand.core.values import Json, check_name
from stayhand.decorator import instances
from stayhand.decorator.binding import Binder, Bound, by_name
from stayhand.decorator.blocking import BLOCKING
from stayhand.decorator.checks import PythonCheck

log = logging.getLogger("stayhand")

_TOOL_KEYS = (
    *("effect", "ask", "origin", "trusted", "show", "secret", "target", "stake", "wait", "key_argument"),
    *("lookup", "lookup_final", "error_contract", "attempts", "deadline"),
)


def _function(value: object, where: str) -> object:
    if not callable(value):
        raise ConfigError(f"{where} must be a function.")
    return value


def _function_or_name(value: object, where: str) -> object:
    return value if callable(value) else settings.text(value, where)


def _exceptions(value: object, where: str) -> tuple[type[Exception], ...]:
    classes = tuple(value) if isinstance(value, list | tuple) else (value,)
    if not all(isinstance(each, type) and issubclass(each, Exception) for each in classes):
        raise ConfigError(f"{where} must be an exception class, or a tuple of them.")
    return classes


# The keys of `[tools.NAME]` pass here, and are checked as the config's are.
_OPTIONS = settings.table(
    {
        **dict.fromkeys(_TOOL_KEYS, lambda value, where: value),
        "name": settings.text,
        "raises": settings.flag,
        "on_refusal": _function,
        "on_failure": settings.choice("raise", "return"),
        "definite": _exceptions,
        "context": settings.texts,
        "instance": settings.texts,
        "lookup": _function_or_name,
        "operation_key": _function_or_name,
    }
)


def _is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def _home(function: object) -> tuple[object, object]:
    return getattr(function, "__module__", None), getattr(function, "__qualname__", None)


def _bound_to(function: Callable[..., object]) -> object:
    """The object of a bound method, or a callable object itself. None for a plain function."""
    function = inspect.unwrap(function, stop=inspect.ismethod)
    if isinstance(function, partial):
        return _bound_to(function.func)
    if inspect.ismethod(function):
        return function.__self__
    return None if inspect.isroutine(function) else function


class Tool:
    """A guarded function. `checks` and `siblings` are its project's, and grow as more are registered."""

    def __init__(
        self,
        function: Callable[..., object],
        options: Json,
        gate: Callable[[], Gate],
        checks: list[PythonCheck],
        siblings: dict[str, Callable[..., object]],
    ) -> None:
        if not callable(function) or isinstance(function, type | staticmethod):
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
        self.function, self.gate, self.checks, self._siblings = function, gate, checks, siblings
        self.is_async, self.driver = _is_async(function), BLOCKING
        if self.is_async:
            from stayhand.decorator.awaiting import AWAITING

            self.driver = AWAITING
        self.definite: tuple[type[Exception], ...] = options.get("definite", ())
        self.returns_failures = options.get("on_failure") == "return"
        self.is_renamed = "name" in options or not hasattr(function, "__name__")
        self._options = options
        declared = {key: options[key] for key in _TOOL_KEYS if key in options}
        if callable(lookup := options.get("lookup")):
            declared["lookup"] = getattr(lookup, "__name__", "lookup")
        if "idempotency_key" in inspect.signature(function).parameters and declared.get("effect") != "read":
            declared.setdefault("key_argument", "idempotency_key")
        self.declared: Json = settings.TOOL(declared, where)
        self.binder = Binder(function, options.get("context", ()), self.declared.get("key_argument"))
        self._check_names(where)
        self._bound_to = _bound_to(function)
        if "instance" in options and self._bound_to is None and self.binder.receiver is None:
            raise ConfigError(f"{where}.instance names attributes of `self`, but it is not a method.")
        if self.name in siblings and _home(siblings[self.name]) != _home(function):
            log.warning(
                "Two tools are named `%s`, and so share rules and approvals. Set `name=` on one.", self.name
            )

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

    def instance(self, bound: Bound) -> list[str]:
        """What tells the object that a method acts on from others. It is part of the call's hash."""
        owner = bound.given.get(self.binder.receiver) if self.binder.receiver else self._bound_to
        if owner is None:
            return []
        secret = self.declared.get("secret", ())
        if (paths := self._options.get("instance")) is None:
            return instances.described(instances.guessed(owner), secret)
        try:
            values = {f"self.{path}": reduce(_part, path.split("."), owner) for path in paths}
        except (AttributeError, KeyError):
            said = "Its `instance` names an attribute that the object lacks. Fix the tool's declaration."
            raise InputError("BAD_INPUT", said) from None
        return instances.described(values, secret)

    def operation_key(self, bound: Bound) -> str | None:
        """The key that the arguments hold. An idempotency key that the caller chose is one too."""
        source = self._options.get("operation_key", self.declared.get("key_argument"))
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
        return None if key in (None, "") else check_name(str(key), "operation key")

    def mismatch(self, result: object) -> str | None:
        """What the result should have been, if it breaks the return annotation."""
        try:
            return None if isinstance(result, Refusal) else self.binder.returns(result)
        except Exception:
            return "a value that can be checked"

    def find_lookup(self, name: str) -> Callable[..., object] | None:
        """The function that was declared, unless the config names another of the project's tools."""
        own = self._options.get("lookup")
        return own if callable(own) and name == self.declared["lookup"] else self._siblings.get(name)

    def deliver(self, result: object, error: BaseException | None) -> object:
        """Give the caller a result or a refusal, in the form that was declared."""
        if error is not None:
            raise error
        if isinstance(result, Refusal):
            if "on_refusal" in self._options:
                return self._options["on_refusal"](result)
            if self._options.get("raises"):
                raise RefusalError(result) from result.error
        return result


def _part(owner: Any, name: str) -> Any:
    return owner[name] if isinstance(owner, dict) else getattr(owner, name)
