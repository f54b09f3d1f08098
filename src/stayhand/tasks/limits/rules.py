"""Limits as values: which of several is the strictest, and whether a change breaches one."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

from stayhand.core.errors import RefusedError
from stayhand.core.values import Json

GLOBAL = "global"
PARENT = "parent:"
PERSON = "(person)"  # stands among the setters of a scope for every person; no agent can have this name
# Each bound, with its key in `stayhand.toml` and its name in a report of use.
BOUNDS = {
    "maxPending": ("max_pending", "pending"),
    "maxChildren": ("max_children", "children"),
    "maxDepth": ("max_depth", "depth"),
}
_WOULD = {
    "maxPending": "there would be {} pending tasks",
    "maxChildren": "the parent would have {} children",
    "maxDepth": "a task would be at depth {}",
}


class GuardExceededError(RefusedError):
    """An enforced limit forbids the task. Nothing was created or changed."""

    def __init__(self, message: str) -> None:
        super().__init__("GUARD_EXCEEDED", message)
        self.args = (message,)


class Limit(NamedTuple):
    scope: str
    source: Literal["config", "set"]
    terms: dict[str, int]  # any of the bounds, and "enforce"
    setters: tuple[str, ...] = ()

    @property
    def enforced(self) -> bool:
        return bool(self.terms.get("enforce"))


class Breach(NamedTuple):
    message: str
    enforced: bool


def from_config(table: Json) -> list[Limit]:
    terms = {bound: table[key] for bound, (key, _) in BOUNDS.items() if key in table}
    return [Limit(GLOBAL, "config", {**terms, "enforce": table.get("mode") == "enforce"})] if terms else []


def is_looser(name: str, value: int, than: int) -> bool:
    return value < than if name == "enforce" else value > than


def strictest(scope: str, by_setter: dict[str, dict[str, int]]) -> Limit:
    terms: dict[str, int] = {}
    for asked in by_setter.values():
        for name, value in asked.items():
            if name not in terms or is_looser(name, terms[name], value):
                terms[name] = value
    return Limit(scope, "set", terms, tuple(by_setter))


def breaches(limit: Limit, grown: dict[str, int]) -> list[Breach]:
    """`grown` has each measure that a change would raise within the limit's scope, at its new value."""
    where = "stayhand.toml" if limit.source == "config" else limit.scope
    return [
        Breach(
            f"The limit {BOUNDS[bound][0]} is {limit.terms[bound]} ({where}), and {_WOULD[bound].format(value)}.",
            limit.enforced,
        )
        for bound, value in grown.items()
        if value > limit.terms.get(bound, value)
    ]


def refusal(found: Iterable[Breach]) -> GuardExceededError | None:
    if not (enforced := [breach.message for breach in found if breach.enforced]):
        return None
    return GuardExceededError(
        " ".join([*enforced, "Finish or cancel tasks first, or ask a person to raise it."])
    )


def warnings(found: list[Breach]) -> tuple[str, ...]:
    """The advisory breaches. An enforced one is raised."""
    if error := refusal(found):
        raise error
    return tuple(breach.message for breach in found)
