"""How adding, reopening or moving a task grows each scope, measured against the limits that apply to it."""

from __future__ import annotations

import json
from collections import Counter

from stayhand.core.config import Config
from stayhand.store.base import Tx
from stayhand.tasks import rows
from stayhand.tasks.limits import rules
from stayhand.tasks.limits.rules import GLOBAL, PARENT, Breach, Limit
from stayhand.tasks.rows import Task


def stored(tx: Tx, scope: str) -> dict[str, dict[str, int]]:
    """What each setter asked for in a scope."""
    sql = "SELECT terms AS value FROM task_limits WHERE project = ? AND scope = ?"
    by_setter: dict[str, dict[str, int]] = json.loads(tx.value(sql, (tx.project, scope)) or "{}")
    return by_setter


def everywhere(tx: Tx) -> dict[str, dict[str, dict[str, int]]]:
    found = tx.all("SELECT scope, terms FROM task_limits WHERE project = ? ORDER BY scope", (tx.project,))
    return {row["scope"]: json.loads(row["terms"]) for row in found}


def _over(tx: Tx, config: Config, line: list[Task]) -> list[tuple[Limit, Task | None]]:
    """The limits on a child of `line[0]`, each with the task at the top of its scope."""
    found: list[tuple[Limit, Task | None]] = [(limit, None) for limit in rules.from_config(config.limits)]
    for top in (None, *line):
        scope = PARENT + top.id if top else GLOBAL
        if by_setter := stored(tx, scope):
            found.append((rules.strictest(scope, by_setter), top))
    return found


def _place(line: list[Task]) -> dict[str, int]:
    return {"maxChildren": line[0].children + 1, "maxDepth": len(line)} if line else {}


def _one_more(tx: Tx, config: Config, line: list[Task], also: dict[str, int]) -> list[Breach]:
    return [
        breach
        for limit, top in _over(tx, config, line)
        for breach in rules.breaches(
            limit, {"maxPending": 1 + (top.pending_below if top else rows.pending(tx)), **also}
        )
    ]


def of_adding(tx: Tx, config: Config, parent: str | None) -> list[Breach]:
    line = rows.lineage(tx, parent)
    return _one_more(tx, config, line, _place(line))


def of_reopening(tx: Tx, config: Config, task: Task) -> list[Breach]:
    return _one_more(tx, config, rows.lineage(tx, task.parent), {})


def of_moving(tx: Tx, config: Config, task: Task, parent: str | None) -> list[Breach]:
    """A subtree brings all its tasks into each scope that it enters, and may deepen those that it stays in."""
    line = rows.lineage(tx, parent)
    if not line:
        return []
    former = {each.id for each in rows.lineage(tx, task.parent)}
    lower = len(line) - task.depth
    subtree = rows.below(tx, task.id)
    deepest = max((each.depth for each in subtree), default=task.depth) + lower
    widest = max((task.children, *(each.children for each in subtree)))
    found: list[Breach] = []
    for limit, top in _over(tx, config, line):
        grown = {"maxChildren": line[0].children + 1}
        if top and top.id not in former:
            grown = {"maxChildren": max(grown["maxChildren"], widest), "maxDepth": deepest}
            if brought := task.pending + task.pending_below:
                grown["maxPending"] = top.pending_below + brought
        elif lower > 0:
            grown["maxDepth"] = deepest
        found += rules.breaches(limit, grown)
    if lower > 0:  # the subtree's own scopes sink with it
        reach: Counter[str] = Counter()
        for each in reversed(subtree):
            reach[each.parent] = max(reach[each.parent], reach[each.id], each.depth)
        for scope, by_setter in everywhere(tx).items():
            if depth := reach[scope.removeprefix(PARENT)]:
                found += rules.breaches(rules.strictest(scope, by_setter), {"maxDepth": depth + lower})
    return found


def use(tx: Tx, scope: str) -> dict[str, int]:
    """A scope's pending tasks, its largest family and its deepest level."""
    top = None if scope == GLOBAL else rows.find(tx, scope.removeprefix(PARENT))
    if top is None:
        sql = "SELECT max(children) AS children, max(depth) AS depth FROM tasks WHERE project = ?"
        (most,) = tx.all(sql, (tx.project,))
        return {"pending": rows.pending(tx), "children": most["children"] or 0, "depth": most["depth"] or 0}
    subtree = rows.below(tx, top.id)
    return {
        "pending": top.pending_below,
        "children": max((top.children, *(each.children for each in subtree))),
        "depth": max((each.depth for each in subtree), default=top.depth),
    }
