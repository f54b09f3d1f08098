"""What may be written into a task. Everything here may come from JSON, so nothing's type is taken on trust."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TypedDict

from stayhand.core.errors import InputError
from stayhand.core.text import visible
from stayhand.core.values import Json, check_arguments, check_name
from stayhand.tasks.workflow import TABLE, is_blank

MAX_TITLE = 500
MAX_TEXT = 20_000
MAX_ITEMS = 100
MAX_PRIORITY = 1_000_000
MAX_PAGE = 100_000
MAX_LEASE_SECONDS = 366 * 86400
NO_PROOF = "none"
VERIFY = "verify"
FOR_VERIFY = ("tests", "may_change", "hidden_tests")  # The fields that only that proof takes.


class Words(TypedDict, total=False):
    """What may be said with a move."""

    note: str | None
    reason: str | None
    feedback: str | None
    request: str | None  # the review's request that an approver has read


def text(value: object, what: str, longest: int = MAX_TEXT) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise InputError("BAD_INPUT", f"The {what} must be text, with no NUL character.")
    if len(value) > longest:
        raise InputError("TOO_LARGE", f"The {what} is longer than {longest:,} characters. Shorten it.")
    check_arguments({what: value})  # refuses a lone surrogate
    return value.strip()


def optional(value: object, what: str) -> str | None:
    return None if value is None else text(value, what)


def filled(value: object, what: str, longest: int = MAX_TEXT) -> str:
    if is_blank(said := text(value, what, longest)):
        raise InputError("BAD_INPUT", f"The {what} is blank. Give one.")
    return said


def whole(value: object, what: str, low: int, high: int) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float)
        or not low <= value <= high
        or value != int(value)
    ):
        raise InputError("BAD_INPUT", f"{what} must be a whole number from {low:,} to {high:,}.")
    return int(value)


def flag(value: object, what: str) -> bool:
    if not isinstance(value, bool):
        raise InputError("BAD_INPUT", f"{what} must be true or false.")
    return value


def page(limit: object, before: object = None) -> tuple[int, int]:
    """The `before` and `limit` of a listing, in the order that its query takes them."""
    start = 2**62 if before is None else whole(before, "before", 0, 2**62)
    return start, whole(limit, "The limit", 1, MAX_PAGE)


def label(value: object) -> str:
    return check_name(filled(value, "label"), "label")


def state(value: object) -> str:
    if (name := text(value, "state").upper().replace("-", "_")) not in TABLE:
        raise InputError("BAD_INPUT", f'"{visible(name[:40])}" is not a state. Use {", ".join(TABLE)}.')
    return name


def action(value: object) -> str:
    """Not trimmed: the caller chose what to pin and to prove by the very name that the gate must judge."""
    text(value, "action")
    return str(value)


def words(note: object, reason: object, feedback: object, request: object = None) -> dict[str, str | None]:
    given = {"note": note, "reason": reason, "feedback": feedback, "request": request}
    return {name: optional(said, name) for name, said in given.items()}


def _several(value: object, what: str) -> tuple[str, ...]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        raise InputError("BAD_INPUT", f"Give each {what} as text, in a list.")
    if len(items) > MAX_ITEMS:
        raise InputError("TOO_LARGE", f"A task takes at most {MAX_ITEMS} of each {what}. Split the task.")
    return tuple(dict.fromkeys(filled(item, what, 2000) for item in items))


def _test(node: str) -> str:
    if node.startswith("-"):
        raise InputError(
            "BAD_INPUT",
            "Name each test by its file or its id, such as tests/test_a.py::test_b or "
            '"src/a.test.ts::parse > reads a date".',
        )
    return node


def proof(value: object) -> str | None:
    said = filled(value, "proof")
    return None if said.lower() == NO_PROOF else VERIFY if said.lower() == VERIFY else said


def columns(given: Mapping[str, object]) -> Json:
    """The columns that an add or an edit names. A field of None is not named."""
    checks: dict[str, Callable[[object], object]] = {
        "title": lambda value: filled(value, "title", MAX_TITLE),
        "description": lambda value: text(value, "description"),
        "parent": lambda value: text(value, "parent's id") or None,
        "priority": lambda value: whole(value, "The priority", -MAX_PRIORITY, MAX_PRIORITY),
        "labels": lambda value: tuple(map(label, _several(value, "label"))),
        "after": lambda value: _several(value, "dependency"),
        "review": lambda value: int(flag(value, "review")),
        "proof": proof,
        "tests": lambda value: tuple(map(_test, _several(value, "test"))),
        "may_change": lambda value: tuple(map(_test, _several(value, "test"))),
        "hidden_tests": lambda value: _several(value, "hidden test"),
        "baseline": commit,
    }
    if unknown := sorted(given.keys() - checks.keys()):
        hint = "Use a move to change its state." if "state" in unknown else f"It has {', '.join(checks)}."
        raise InputError("BAD_INPUT", f"A task has no field {visible(unknown[0][:40])} to set. {hint}")
    named = {name: checks[name](value) for name, value in given.items() if value is not None}
    return {"blockers" if name == "after" else name: value for name, value in named.items()}


def commit(value: object) -> str:
    if len(said := text(value, "commit")) not in (40, 64) or set(said) - set("0123456789abcdef"):
        raise InputError("BAD_INPUT", "A baseline is a commit's full id.")
    return said
