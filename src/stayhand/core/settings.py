"""Every key of `stayhand.toml` and of a tool's declaration, and the check that each value must pass."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from stayhand.core.errors import ConfigError
from stayhand.core.text import nearest, visible
from stayhand.core.values import INFINITY, Json, is_number

# Takes the value and where it stands; returns it in normal form, or raises ConfigError.
Field = Callable[[Any, str], Any]


def _wrong(where: str, wanted: str, value: object) -> ConfigError:
    return ConfigError(f"{where} must be {wanted}, not {visible(repr(value)[:60])}.")


def flag(value: object, where: str) -> bool:
    if not isinstance(value, bool):
        raise _wrong(where, "true or false", value)
    return value


def text(value: object, where: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise _wrong(where, "text that is not blank", value)
    return value.strip()


def texts(value: object, where: str) -> list[str]:
    """One string or a list of them."""
    return [text(item, where) for item in (value if isinstance(value, list | tuple) else [value])]


def _some_texts(value: object, where: str) -> list[str]:
    if value == []:
        raise _wrong(where, "at least one name", value)
    return texts(value, where)


def number(low: float = -INFINITY, high: float = INFINITY, *, whole: bool = False) -> Field:
    span = "" if low == -INFINITY else f" from {low:,} to {high:,}"

    def check(value: Any, where: str) -> Any:
        if not is_number(value) or not low <= value <= high or (whole and not isinstance(value, int)):
            raise _wrong(where, f"a {'whole ' if whole else ''}number{span}", value)
        return value

    return check


def choice(*options: str) -> Field:
    def check(value: object, where: str) -> str:
        if not isinstance(value, str) or value.strip().lower() not in options:
            hint = f' Did you mean "{nearest(value, options)}"?' if isinstance(value, str) else ""
            raise ConfigError(_wrong(where, "one of " + ", ".join(options), value).message + hint)
        return value.strip().lower()

    return check


def table(fields: Mapping[str, Field], required: tuple[str, ...] = ()) -> Field:
    def check(value: object, where: str) -> Json:
        if not isinstance(value, dict):
            raise _wrong(where, "a table", value)
        for key in value:
            if key not in fields:
                raise ConfigError(
                    f"{where or 'the file'} has an unknown key `{visible(key[:60])}`. "
                    f"Did you mean `{nearest(key, fields)}`?"
                )
        for key in required:
            if key not in value:
                raise ConfigError(f"{where} lacks `{key}`. Add it.")
        return {key: fields[key](item, f"{where}.{key}" if where else key) for key, item in value.items()}

    return check


def _tables(each: Field) -> Field:
    def check(value: object, where: str) -> list[Json]:
        if not isinstance(value, list):
            raise ConfigError(f"{where} must be a list of tables. Write [[{where}]], with double brackets.")
        return [each(item, f"{where}[{place}]") for place, item in enumerate(value, 1)]

    return check


def _scalar(value: object, where: str) -> object:
    if not isinstance(value, str | int | float) or (isinstance(value, float) and not abs(value) < INFINITY):
        raise _wrong(where, "text, a number, true or false", value)
    return value


def _scalars(value: object, where: str) -> list[object]:
    if not isinstance(value, list) or not value:
        raise _wrong(where, "a list of values", value)
    return [_scalar(item, where) for item in value]


_FINITE = number(-1e300, 1e300)
_POSITIVE: dict[str, Field] = {
    "equals": _scalar,
    "one_of": _scalars,
    "glob": _some_texts,
    "above": _FINITE,
    "below": _FINITE,
    "from": _some_texts,
}
OPERATORS: dict[str, Field] = {
    **_POSITIVE,
    **{f"not_{name}": field for name, field in _POSITIVE.items()},
    "present": flag,
    "is_subject": flag,
}


def _when(value: object, where: str, path: tuple[str, ...] = ()) -> list[list[Any]]:
    """Flatten a `when` table into `[path, operator, operand]` conditions, all of which must hold."""
    if not isinstance(value, dict) or not value:
        raise _wrong(where, "a table of conditions, such as { amount = { above = 100 } }", value)
    conditions: list[list[Any]] = []
    for key, item in value.items():
        here = f"{where}.{visible(key[:60])}"
        if path and key == "not":
            if not isinstance(item, dict) or len(item) != 1:
                raise _wrong(here, "a table with one operator, such as { equals = 1 }", item)
            ((operator, operand),) = table(_POSITIVE)(item, here).items()
            conditions.append([path, f"not_{operator}", operand])
        elif isinstance(item, dict):
            conditions += _when(item, here, (*path, *key.split(".")))
        elif not path:
            conditions.append([tuple(key.split(".")), "equals", _scalar(item, here)])
        else:
            conditions.append([path, key, table(OPERATORS)({key: item}, where)[key]])
    return conditions


def _wait(value: object, where: str) -> bool | float:
    return value if isinstance(value, bool) else float(SECONDS(value, where))


def command(value: object, where: str) -> str | list[str]:
    return _some_texts(value, where) if isinstance(value, list) else text(value, where)


def _url(value: object, where: str) -> str:
    if not text(value, where).lower().startswith(("http://", "https://")):
        raise ConfigError(f"{where} must start with http:// or https://.")
    return text(value, where)


def _commands(value: object, where: str) -> list[str]:
    commands: list[str] = _some_texts(value, where)
    if any(
        not each.strip() or each.strip()[0] == "-" or not set("*?|;&<>$'\"").isdisjoint(each)
        for each in commands
    ):
        raise _wrong(
            where, 'a program and its subcommands, such as "kubectl delete", with no glob or quotes', value
        )
    return commands


def _tools(value: object, where: str) -> dict[str, Json]:
    if not isinstance(value, dict):
        raise _wrong(where, "a table of tools, such as [tools.git_log]", value)
    return {name: TOOL(item, f"{where}.{visible(name[:60])}") for name, item in value.items()}


def _slack_id(value: object, where: str) -> str:
    """Anyone in a workspace can take a name, but not an id."""
    id = text(value, where).upper()
    if not (id.isascii() and id.isalnum() and id[0] in "CGDUW" and not id.isalpha()):
        raise _wrong(where, "Slack's id of a channel or a member, such as C0123456789", value)
    return id


def _slack_people(value: object, where: str) -> dict[str, str]:
    if not isinstance(value, dict):
        raise _wrong(where, 'a table, such as { U0123456789 = "dana" }', value)
    return {_slack_id(id, f"A key of {where}"): text(name, where).lower() for id, name in value.items()}


ERROR_CONTRACTS = ("ok", "success", "status", "error", "graphql", "common")
_CONTRACT_NAME = choice(*ERROR_CONTRACTS)


def _contracts(value: object, where: str) -> list[str]:
    return [_CONTRACT_NAME(name, where) for name in texts(value, where)]


SECONDS = number(0, 366 * 86400)
COUNT = number(0, 10**9, whole=True)

TOOL = table(
    {
        "effect": choice("read", "idempotent", "write"),
        "ask": flag,
        "origin": text,
        "trusted": flag,
        "show": texts,
        "secret": texts,
        "target": texts,
        "stake": choice("local", "high"),
        "wait": _wait,
        "key_argument": text,
        "lookup": text,
        "lookup_final": flag,
        "error_contract": _contracts,
        "attempts": number(1, 3, whole=True),
        "deadline": SECONDS,
    }
)

_MATCH: dict[str, Field] = {"name": text, "tool": _some_texts, "agent": _some_texts, "when": _when}

FILE = table(
    {
        "tools": _tools,
        "rule": _tables(
            table(
                {
                    **_MATCH,
                    "runs": _commands,
                    "decision": choice("allow", "ask", "block"),
                    "mode": choice("enforce", "observe"),
                    "message": text,
                    "approvers": _some_texts,
                    "quorum": number(1, 5, whole=True),
                    "expires_seconds": SECONDS,
                },
                required=("decision",),
            )
        ),
        "cap": _tables(
            table(
                {
                    **_MATCH,
                    "per": choice("run", "hour", "day"),
                    "sum": text,
                    "max": number(0, 10**12),
                    "each": choice("subject", "agent"),
                    "decision": choice("ask", "block"),
                },
                required=("per", "max"),
            )
        ),
        "policy": table({"mode": choice("enforce", "observe")}),
        "trust": table({"contacts": texts, "domains": texts}),
        "approvals": table({"expires_seconds": SECONDS}),
        "notify": table(
            {"desktop": flag, "command": command, "webhook": _url, "secret_env": text, "link": _url}
        ),
        "log": table({"summaries": flag, "days": number(1, 3650, whole=True)}),
        "slack": table({"channel": _slack_id, "people": _slack_people}, required=("channel",)),
        "limits": table(
            {
                "mode": choice("advisory", "enforce"),
                "max_pending": COUNT,
                "max_children": COUNT,
                "max_depth": COUNT,
            }
        ),
        "tasks": table(
            {
                "proof": text,
                "base_branch": text,
                "lease_seconds": number(1, 366 * 86400),
                "proof_timeout_seconds": number(1, 86400),
            }
        ),
        "undo": table(
            {"days": number(1, 3660), "max_copy_mb": number(0, 10**6), "max_total_mb": number(0, 10**7)}
        ),
        # `verify` reads its own table, from the baseline commit and never from the working tree.
        "verify": lambda value, where: value,
    }
)
