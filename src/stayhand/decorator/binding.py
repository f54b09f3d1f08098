"""Binding a Python call: its arguments as JSON for the gate, and a snapshot of them to run with."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Annotated, Any, get_args, get_origin

from stayhand.core.errors import InputError
from stayhand.core.text import nearest
from stayhand.core.values import Json
from stayhand.decorator.hints import Validator, constrained, resolve, validator
from stayhand.decorator.values import SCALARS, Encoder, Unrepresentable, copied

# What agent frameworks hand to a tool beside the model's arguments, by top-level package.
_CONTEXTS = {
    "agents": {"RunContextWrapper"},
    "pydantic_ai": {"RunContext"},
    "langgraph": {"ToolRuntime", "Runtime", "BaseStore", "InjectedState", "InjectedStore"},
    "langchain_core": {"RunnableConfig", "InjectedToolCallId", "BaseCallbackManager", "BaseRunManager"},
    "mcp": {"Context"},
    "fastmcp": {"Context"},
}
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


@lru_cache(maxsize=512)
def _is_context_class(kind: type) -> bool:
    return any(base.__name__ in _CONTEXTS.get(base.__module__.partition(".")[0], ()) for base in kind.__mro__)


def _is_context_hint(hint: Any) -> bool:
    if get_origin(hint) is Annotated:
        kind, *marks = get_args(hint)
        # One field of the state is data, such as the customer whom the call is about.
        marks = [mark for mark in marks if not getattr(mark, "field", None)]
        classes = [mark if isinstance(mark, type) else type(mark) for mark in marks]
        return _is_context_hint(kind) or any(map(_is_context_class, classes))
    if type(None) in get_args(hint) and any(map(_is_context_hint, get_args(hint))):
        return True
    kind = get_origin(hint) or hint
    if getattr(kind, "__name__", None) == "RunnableConfig":  # a TypedDict, which has no bases to look at
        return str(kind.__module__).startswith("langchain_core")
    return isinstance(kind, type) and _is_context_class(kind)


def _bad(message: str) -> InputError:
    return InputError("BAD_INPUT", message)


class Binder:
    """One function's signature. `context` names parameters that are passed through, and never hashed."""

    def __init__(
        self, function: Callable[..., Any], context: Iterable[str], key_argument: str | None
    ) -> None:
        self._function = function
        self._signature = inspect.signature(function)
        self.parameters = dict(self._signature.parameters)
        each = self.parameters.values()
        self.positional = [one.name for one in each if one.kind in _POSITIONAL]
        self.rest = next((one.name for one in each if one.kind is one.VAR_POSITIONAL), None)
        self.extra = next((one.name for one in each if one.kind is one.VAR_KEYWORD), None)
        self.keywords = {
            one.name for one in each if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)
        }
        self.receiver = next((name for name in self.positional[:1] if name in ("self", "cls")), None)
        self._declared_context = {*context, self.receiver}
        self._key_argument = key_argument

    def _hint(self, annotation: Any) -> Any:
        if annotation is inspect.Parameter.empty:
            return Any
        inner = inspect.unwrap(getattr(self._function, "func", self._function))
        return resolve(annotation, getattr(inner, "__globals__", {}))

    # Annotations are read at the first call, when the names that they refer to exist.
    @cached_property
    def _plan(self) -> list[tuple[str, Any, Validator | None]]:
        """Each parameter's name, default and validator; no validator for context."""
        plan = []
        for name, parameter in self.parameters.items():
            hint, check = self._hint(parameter.annotation), None
            if name not in self._declared_context and not _is_context_hint(hint):
                check = constrained(validator(hint), [parameter.default])
            plan.append((name, parameter.default, check))
        return plan

    @cached_property
    def returns(self) -> Validator:
        return validator(self._hint(self._signature.return_annotation))

    @cached_property
    def _written_defaults(self) -> Json:
        """The defaults that could pass for targets. A partial's keywords may have come from anywhere."""
        later = getattr(self._function, "keywords", ())
        return {
            name: one.default
            for name, one in self.parameters.items()
            if type(one.default) in (str, int) and one.default != "" and name not in later
        }

    def defaulted(self, args: Json) -> list[str]:
        """By value, since frameworks fill the defaults in before they call."""
        return [name for name, default in self._written_defaults.items() if _same(args.get(name), default)]

    def accepts(self, name: str) -> bool:
        return name in self.keywords or self.extra is not None

    def with_context(self, args: Json) -> Json:
        """Arguments for a dry run, which has no context objects to pass."""
        return {name: None for name, _, check in self._plan if check is None} | args

    def bind(self, args: Sequence[object], kwargs: Mapping[str, object]) -> Bound:
        """It raises `InputError` for arguments that cannot be bound or shown."""
        bound = Bound(self, self._named(args, kwargs), len(args))
        for name, default, check in self._plan:
            value = bound.given.get(name, default)
            if name == self._key_argument and (value is default or value in (None, "")):
                continue  # Stayhand fills it in, and another key must not make it another call
            if name not in bound.given and name in (self.rest, self.extra):
                continue
            if value is inspect.Parameter.empty:
                raise _bad(f"The argument `{name}` is missing. Call again with it.")
            kind: type = type(value)
            if check is None or (kind not in SCALARS and _is_context_class(kind)):
                continue
            try:
                value = bound.add(name, value)
            except Unrepresentable:
                if value is not default:
                    raise
                continue  # a sentinel or a client in the signature is part of the function
            if value is not default and bound.fault is None:
                each = value if name == self.rest else value.values() if name == self.extra else (value,)
                for item in each:
                    if (wanted := check(item)) and not (name in bound.given and _same(item, default)):
                        bound.fault = f"The argument `{name}` must be {wanted}. Call again with that."
        bound.spread()
        return bound

    def _named(self, args: Sequence[object], kwargs: Mapping[str, object]) -> Json:
        given: Json = dict(zip(self.positional, args, strict=False))
        if len(args) > len(self.positional):
            if self.rest is None:
                raise _bad(f"It takes at most {len(self.positional)} positional arguments. Pass fewer.")
            given[self.rest] = list(args[len(self.positional) :])
        for name, value in kwargs.items():
            if name in self.keywords:
                if name in given:
                    raise _bad(f"The argument `{name}` was given twice. Pass it once.")
                given[name] = value
            elif self.extra is not None:
                given.setdefault(self.extra, {})[name] = value
            else:
                hint = f" Did you mean `{nearest(name, self.keywords)}`?" if self.keywords else ""
                raise _bad(f"It was given an argument that it does not take.{hint}")
        return given


def by_name(
    function: Callable[..., object], values: dict[str, object], key: object
) -> tuple[list[object], dict[str, object]]:
    """Arguments for a helper function: each parameter gets the value of its name, or else the key."""
    args: list[object] = []
    kwargs: dict[str, object] = {}
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        if one.kind is one.VAR_KEYWORD:
            kwargs = values | kwargs
        elif one.kind in (one.POSITIONAL_ONLY, one.VAR_POSITIONAL):
            args.append(values.get(one.name, key))
        elif one.name in values or one.default is one.empty or place == 0:
            kwargs[one.name] = values.get(one.name, key)
    return args, kwargs


def _same(value: Any, default: Any) -> bool:
    return type(value) is type(default) and bool(value == default)


class Bound:
    """One call's arguments, frozen when it was made."""

    __slots__ = ("_binder", "_copiers", "_count", "args", "encoder", "fault", "given")

    def __init__(self, binder: Binder, given: Json, count: int) -> None:
        self._binder, self._count = binder, count
        self._copiers: dict[str, Callable[[Any], Any]] = {}
        self.given = given  # by parameter: the snapshot, and context objects as they are
        self.args: Json = {}
        self.encoder = Encoder()
        self.fault: str | None = None  # how it breaks the annotations

    def add(self, name: str, value: Any) -> Any:
        if type(value) in SCALARS:
            self.args[name] = value
            return value
        types, known = self.encoder.types, len(self.encoder.types)
        try:
            encoded = self.encoder.encode(value, (name,))
        except Unrepresentable:
            del types[known:]
            raise
        if name in self.given and len(types) == known:
            self.given[name] = value = encoded
            self._copiers[name] = copied
        elif name in self.given:
            # Described again from the copy, so that what is shown is what runs whatever other threads do.
            self.given[name] = value = copy.deepcopy(value)
            self._copiers[name] = copy.deepcopy
            del types[known:]
            encoded = self.encoder.encode(value, (name,))
        self.args[name] = encoded
        return value

    def spread(self) -> None:
        """Put `**kwargs` among the other arguments, where rules look for them."""
        name = self._binder.extra
        if name in self.args:
            if (self.args.keys() - {name}).isdisjoint(self.args[name]):
                self.args.update(self.args.pop(name))
            else:
                self.encoder.types.append(f"{name} kept apart")

    def value(self, name: str) -> Any:
        """What the caller passed under a name, if anything."""
        return (
            self.given[name] if name in self.given else self.given.get(self._binder.extra or "", {}).get(name)
        )

    def named(self) -> Json:
        """A copy of every argument by its name, defaults included."""
        binder, (args, kwargs) = self._binder, self.fresh()
        defaults = {
            name: one.default for name, one in binder.parameters.items() if one.default is not one.empty
        }
        return defaults | dict(zip(binder.positional, args, strict=False)) | kwargs

    def fresh(self, key: tuple[str, object] | None = None) -> tuple[list[object], dict[str, object]]:
        """Arguments for one attempt, spelt as the caller spelt them. `key` is a name and its value."""
        binder, values = self._binder, dict(self.given)
        for name, copier in self._copiers.items():
            values[name] = copier(values[name])
        extra = values.pop(binder.extra or "", {})
        if key:
            (values if key[0] in binder.keywords else extra)[key[0]] = key[1]
        args = [values.pop(name) for name in binder.positional[: self._count]]
        args += values.pop(binder.rest or "", ())
        return args, values | extra
