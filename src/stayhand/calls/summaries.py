"""One masked line about each call, kept for a while outside the signed record."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from stayhand.core.masking import mask
from stayhand.core.values import MISSING, canonical, select

if TYPE_CHECKING:
    from stayhand.calls.prepared import Prepared
    from stayhand.calls.protocol import Call
    from stayhand.core.config import Config
    from stayhand.core.tools import ToolSpec
    from stayhand.recovery.outcome import Outcome
    from stayhand.store.base import Tx

DAYS = 30
MAX_LINE = 300
_MAX_READ = 4096  # of one value: far more than a line, so that no secret is cut before it is masked
_MAX_VALUES = 20
# What a coding agent's own tools act on.
_BUILTIN = (
    "command",
    "cmd",
    "file_path",
    "notebook_path",
    "absolute_path",
    "url",
    "pattern",
    "query",
    "path",
)
_ID = r"[\w.:/#-]{1,80}"
# A command's output may be any file's content, so only git's and the forges' own receipts count.
_ID_OF_COMMAND = (
    r"(?m)\A\[.{1,200}? ([0-9a-f]{7,40})\] |^(https://[!-~]+/(?:pull|issues|merge_requests)/\d+)$"
)
_ID_IN_WORDS = (
    r"(?i)\b(?:id|hash)\b[:= ]+([\w-]*\d[\w-]*)|(#\d+\b|\b[a-z]{2,8}[_-](?=[a-z]*\d)[a-z\d]{1,28}\b)"
)


def oldest(tx: Tx, config: Config) -> int:
    """The time before which no summary is kept."""
    return tx.now - int(config.log.get("days", DAYS)) * 86_400_000


def erase_old(tx: Tx, config: Config) -> int:
    return tx.changed("DELETE FROM summaries WHERE project = ? AND at < ?", (tx.project, oldest(tx, config)))


def keep(tx: Tx, call: Prepared) -> None:
    """Keep the line of the call whose event was just appended."""
    erase_old(tx, call.config)
    changes = call.call.get("changes")
    tx.run(
        "INSERT INTO summaries (project, at, seq, line, changes) VALUES (?, ?, ?, ?, ?)",
        (tx.project, tx.now, tx.head.seq, _line(call), json.dumps(mask(changes)) if changes else None),
    )


def _line(call: Prepared) -> str:
    builtin = call.call.get("detached") == "builtin"
    if builtin and "target" not in call.spec and (changes := call.call.get("changes")):
        values: list[tuple[str, object]] = [("", path) for path in changes["files"]]  # not a patch's text
    elif builtin or "target" in call.spec:
        values = _selected(call, call.spec.get("target", list(_BUILTIN)))
    else:
        values = _selected(call, ["command"]) or _targets(call)
    values += [each for each in _selected(call, call.spec.get("show", [])) if each not in values]
    parts = []
    for path, value in values[:_MAX_VALUES]:
        text = (value if isinstance(value, str) else canonical(value))[:_MAX_READ]
        for name in path.split("."):  # what is a secret under any name on its path is one here too
            text = call.masked({name: text})[name]
        parts.append(text if builtin or path == "command" else f"{path}={text}")
    line = " ".join(parts) or f"({', '.join(call.masked({'': list(call.args)[:_MAX_VALUES]})[''])})"
    line = " ⏎ ".join(line.strip().splitlines()).replace("\0", "\\x00")
    return line if len(line) <= MAX_LINE else line[: MAX_LINE - 1] + "…"


def _selected(call: Prepared, names: list[str]) -> list[tuple[str, object]]:
    args = call.args
    found = ((name, value) for name in names for value in select(args, tuple(name.split("."))))
    return [(name, value) for name, value in found if value is not MISSING and value is not None]


def _targets(call: Prepared) -> list[tuple[str, object]]:
    from stayhand.provenance import arguments, names

    roles = names.TARGETS - {"secret", "code"}
    return [(each.path, each.given) for each in arguments.values(call.args, call.spec) if each.role in roles]


def add_outcome(tx: Tx, at: int, seq: int, call: Call, spec: ToolSpec, outcome: Outcome) -> None:
    """Add the id that a call's result gave. An edit that failed changed nothing, but a command may have."""
    where, key = "WHERE project = ? AND at = ? AND seq = ?", (tx.project, at, seq)
    is_command = call.get("detached") == "builtin" and "target" in spec
    result, id = outcome.get("result"), None
    if outcome["outcome"] != "completed":
        if not is_command or outcome.get("transport") == "not_sent":
            tx.run(f"UPDATE summaries SET changes = NULL {where}", key)
    elif call.get("detached") != "builtin":
        id = _id_in(result, call, spec)
    elif is_command and isinstance(result, str) and (result.startswith("[") or "https://" in result[-200:]):
        id = _first(_ID_OF_COMMAND, result[:_MAX_READ] if result.startswith("[") else result[-200:])
    if id:
        tx.run(f"UPDATE summaries SET result_id = ? {where}", (mask(id), *key))


def _first(pattern: str, text: str) -> str | None:
    found = re.search(pattern, text)
    return found and found[found.lastindex or 0][:200]


def _could_be_id(value: object) -> bool:
    return 0 <= value < 2**64 if type(value) is int else type(value) is str and bool(re.fullmatch(_ID, value))


def _id_in(result: object, call: Call, spec: ToolSpec, depth: int = 4) -> str | None:
    """A field that is named like an id or, in a write's short reply, a word that looks like one."""
    if isinstance(result, str):
        if result.startswith("{") and len(result) <= 16 * _MAX_READ:
            with suppress(ValueError, RecursionError):
                return _id_in(json.loads(result), call, spec, depth)
        if depth < 3 or spec["effect"] == "read" or len(result) > 200:
            return None
        words = (word for word in mask(result).split(" ") if word not in call["args"].values())
        return _first(_ID_IN_WORDS, " ".join(words))
    if isinstance(result, dict):
        fields = {str(name): value for name, value in result.items() if _could_be_id(value)}
        ids = [
            name for name in fields if name.endswith(("_id", "Id", "ID")) and "session" not in name.lower()
        ]
        for name in ("id", *ids, "sha", "number"):
            if name in fields and (name == "id" or fields[name] not in call["args"].values()):
                return str(mask({name: fields[name]}, spec.get("secret", ()))[name])
        result = [value for value in result.values() if isinstance(value, dict)]
    if isinstance(result, list) and depth and len(result) <= 2:  # of many records, none is the call's own
        return next(filter(None, (_id_in(each, call, spec, depth - 1) for each in result)), None)
    return None
