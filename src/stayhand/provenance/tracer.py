"""What the gate asks of provenance. So far it knows only whether a run has read untrusted content."""

from __future__ import annotations

from typing import Any

from stayhand.core.tools import ToolSpec
from stayhand.core.values import Json, canonical
from stayhand.core.verdicts import Check
from stayhand.store.base import Tx

_PROMPTED, _TAINTED = 1, 2


def _mark(tx: Tx, run: str, flags: int) -> None:
    tx.run(
        "INSERT INTO traced_runs (project, run, flags) VALUES (?, ?, ?)"
        " ON CONFLICT (project, run) DO UPDATE SET flags = traced_runs.flags | excluded.flags",
        (tx.project, run, flags),
    )


def prompted(tx: Tx, run: str, prompt: str, trusted: bool) -> None:
    _mark(tx, run, _PROMPTED if trusted else _TAINTED)


def saw(tx: Tx, run: str, content: Any, origin: str, trusted: bool) -> None:
    if not trusted:
        _mark(tx, run, _TAINTED)


def label(tx: Tx, run: str, op: str, spec: ToolSpec, args: Json, result: Any) -> None:
    if result is not None and spec["effect"] == "read":
        saw(tx, run, result, spec["origin"], spec["trusted"])


def assess(tx: Tx, run: str, spec: ToolSpec, args: Json, trust: Json) -> list[Check]:
    if spec["effect"] == "read":
        return [{"rule": "default", "decision": "allow", "message": "It only reads."}]
    flags = tx.value(
        "SELECT flags AS value FROM traced_runs WHERE project = ? AND run = ?", (tx.project, run)
    )
    if flags == _PROMPTED:
        return [{"rule": "default", "decision": "allow", "message": "Nothing untrusted has been read."}]
    return [{"rule": "unanchored", "decision": "ask", "message": "Nothing ties this call to the prompt."}]


def targets(spec: ToolSpec, args: Json) -> list[tuple[str, str]]:
    names = spec.get(
        "target", ("to", "recipient", "recipients", "iban", "account", "url", "repo_path", "path")
    )
    return [(name, canonical(args[name])) for name in names if name in args]


def trace(tx: Tx, run: str, args: Json) -> list[Json]:
    return []


def influence(tx: Tx, run: str, origins: list[Json]) -> list[Json]:
    return []


def comes_from(tx: Tx, run: str, value: Any, sources: list[str]) -> bool:
    return False


def prune(tx: Tx) -> None:
    """Nothing is indexed yet."""
