"""Matching `[[rule]]` and `[[cap]]` entries against a call. No I/O.

A condition holds, does not hold, or *cannot be told*: the amount is "1000" and not 1000, the path has a `..`
in it, the case differs, or only some items of a list fit. A tool might read such a value either way, so doubt
counts for an entry that restricts and against one that allows.
"""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from stayhand.core.config import name_fits
from stayhand.core.values import MISSING, Json, canonical, is_number, select
from stayhand.core.verdicts import Check

Truth = bool | None
ComesFrom = Callable[[object, list[str]], Truth]
_VERBS = {"allow": "allows this call", "ask": "asks about this call", "block": "forbids this call"}


def matches(
    entry: Json, names: Sequence[str], agent: str, subject: str | None, args: Json, comes_from: ComesFrom
) -> Truth:
    if "agent" in entry and not any(fnmatchcase(agent, glob.lower()) for glob in entry["agent"]):
        return False
    truth = name_fits(names, entry["tool"]) if "tool" in entry else True
    for path, operator, operand in entry.get("when", ()):
        if truth is False:
            break
        values = list(select(args, path))
        in_any_case = list(select(args, path, any_case=True))
        if list(map(id, values)) != list(map(id, in_any_case)):
            values += in_any_case
        if operator == "is_subject":
            operator, operand = "subject" if operand else "not_subject", subject
        holds = _holds(values, operator, operand, comes_from)
        truth = truth if holds else holds
    return truth


def near_miss(rule: Json) -> Check:
    """Says why a rule that allows did not apply. It decides nothing, as it never stands alone."""
    message = f"{_title(rule)} does not apply: a name or value fits it only loosely, as in case or type."
    if "runs" in rule:
        message = f"{_title(rule)} does not apply: the command may do more than what it names."
    return {"rule": rule["name"], "decision": "allow", "message": message}


def check(rule: Json) -> Check:
    message = rule.get("message") or f"{_title(rule)} {_VERBS[rule['decision']]}{_describe(rule)}."
    result: Check = {"rule": rule["name"], "id": rule["id"], "decision": rule["decision"], "message": message}
    if rule.get("mode") == "observe":
        observed: Check = result | {
            "decision": "allow",
            "observed": rule["decision"],
            "message": f"Only observed: {message}",
        }
        return observed
    if "approvers" in rule:
        result["approvers"] = rule["approvers"]
    if "quorum" in rule:
        result["quorum"] = rule["quorum"]
    if "expires_seconds" in rule:
        result["expiresSeconds"] = rule["expires_seconds"]
    return result


def _title(rule: Json) -> str:
    name: str = rule["name"]
    return name.capitalize() if name.removeprefix("rule ").isdecimal() else f'The rule "{name}"'


def _describe(rule: Json) -> str:
    """The conditions in words. Text operands are left out: they may equal an argument, which is not kept."""
    words = {
        "equals": "a set value",
        "one_of": "one of a set list",
        "glob": "like a set pattern",
        "is_subject": "the run's subject",
    }
    parts = [f"it runs `{'` or `'.join(rule['runs'])}`"] if "runs" in rule else []
    for path, operator, operand in rule.get("when", ()):
        plain = operator.removeprefix("not_")
        negated = plain != operator or (plain in ("present", "is_subject") and not operand)
        detail = " or ".join(operand) if plain == "from" else "" if plain == "present" else operand
        verb = "is not" if negated else "is"
        parts.append(f"`{'.'.join(path)}` {verb} {words.get(plain) or f'{plain} {detail}'.strip()}")
    return f" when {' and '.join(parts)}" if parts else ""


def _holds(values: list[Any], operator: str, operand: Any, comes_from: ComesFrom) -> Truth:
    plain = operator.removeprefix("not_")
    truths: set[Truth] = set()
    for value in values:
        absent = value is MISSING or value is None
        if plain == "present":
            truths.add(absent != operand)
        elif absent:
            # Nothing has no origin to object to. Of other negations, the tool's own default may fit or not.
            truths.add(None if operator not in (plain, "not_from") else False)
        else:
            truth = comes_from(value, operand) if plain == "from" else _TESTS[plain](value, operand)
            truths.add(truth if truth is None or plain == operator else not truth)
    return truths.pop() if len(truths) == 1 else None


def _equals(value: Any, operand: Any) -> Truth:
    if value == operand and isinstance(value, bool) == isinstance(operand, bool):
        return True
    if isinstance(value, dict):
        return False
    if isinstance(operand, bool):  # what lenient parsers take for true and false
        return None if _loose(value) in (_TRUE if operand else _FALSE) else False
    if is_number(operand):
        try:
            return None if float(value) == operand else False
        except (ValueError, OverflowError):
            return False
    return None if _loose(operand) in _readings(value) else False


_TRUE = ("true", "1", "1.0", "yes", "y", "on", "t")
_FALSE = ("false", "0", "0.0", "no", "n", "off", "f", "")


def _is_subject(value: object, subject: str | None) -> Truth:
    """A subject is always text, so a whole number stands for its digits. With no subject, it cannot be told."""
    return None if subject is None else _equals(str(value) if type(value) is int else value, subject)


def _one_of(value: object, operands: list[object]) -> Truth:
    truths = {_equals(value, operand) for operand in operands}
    return True if True in truths else None if None in truths else False


def _glob(value: object, patterns: list[str]) -> Truth:
    if not isinstance(value, str):
        return None
    for pattern in patterns:
        # `*` must not swallow a second address, or a `..` that leaves the folder.
        smuggles = "@" in pattern and (
            value.count("@") > pattern.count("@") or not {",", ";"}.isdisjoint(value)
        )
        if fnmatchcase(value, pattern) and not smuggles and ".." not in _decoded(value).split("/"):
            return True
    loose = [_loose(pattern) for pattern in patterns]
    return None if any(fnmatchcase(text, glob) for text in _readings(value) for glob in loose) else False


def _loose(value: object) -> str:
    from unicodedata import category, normalize

    text = value if isinstance(value, str) else canonical(value)
    if not text.isascii():
        text = "".join(char for char in normalize("NFKC", text) if category(char) != "Cf")
    return text.strip().casefold()


def _decoded(text: str) -> str:
    if "%" in text:
        from urllib.parse import unquote

        text = unquote(text)
    return text.replace("\\", "/")


def _readings(value: object) -> Iterator[str]:
    """The ways in which a lenient tool might read a value."""
    yield (text := _loose(value))
    yield text.replace(" ", "")
    yield (decoded := _decoded(text))
    yield posixpath.normpath(decoded).replace("//", "/")
    if "@" in text:
        yield from text.translate(dict.fromkeys(map(ord, ",;<>"), " ")).split()


_TESTS: dict[str, Callable[[Any, Any], Truth]] = {
    "equals": _equals,
    "subject": _is_subject,
    "one_of": _one_of,
    "glob": _glob,
    "above": lambda value, limit: value > limit if is_number(value) else None,
    "below": lambda value, limit: value < limit if is_number(value) else None,
}
