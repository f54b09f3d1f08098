"""Code that a patch removes outside functions has no line to cover and no mutant, so its uses are looked for."""

from __future__ import annotations

import ast
import os
from typing import Any, NamedTuple

from .statements import DEFINITIONS, IMPORTS, Statement, bound, dotted, first_line


class _Loss(NamedTuple):
    path: str
    line: int
    name: str
    is_member: bool


class Losses:
    def __init__(self, job: dict[str, Any]) -> None:
        self.job = job
        self.names: list[_Loss] = []
        self.found: list[dict[str, Any]] = []
        self.moved: set[str] = set()
        self._trees: dict[str, list[ast.AST]] = {}
        self._texts: dict[str, bytes] = {}

    def add(self, path: str, changed: list[Statement], removed: list[Statement]) -> None:
        rebound = {(found.scope.name, name) for found in changed for name in bound(found.node)}
        self.moved.update(name for scope, name in rebound if scope)
        kinds = {(found.scope.name, type(found.node)) for found in changed}
        for statement in removed:
            node, scope = statement.node, statement.scope
            if scope.function:
                continue
            line = first_line(node)
            names = [name for name in bound(node) if (scope.name, name) not in rebound]
            if names and _acts_unnamed(node, scope.node, names[0]):
                self._report(path, line, f"{names[0]}, which can act without being named")
            elif not bound(node) and (scope.name, type(node)) not in kinds:
                self._report(path, line, f"the statement of line {line}, which ran on import")
            else:
                self.names += [_Loss(path, line, name, bool(scope.name)) for name in names]

    def still_needed(self) -> list[dict[str, Any]]:
        for loss in self.names:
            if not (loss.is_member and loss.name in self.moved):
                user = next((path for path in self.job["source_files"] if self._uses(path, loss)), None)
                if user:
                    self._report(loss.path, loss.line, f"{loss.name}, which {user} still names")
        for gone, module in self.job["gone_modules"]:
            user = next(
                (path for path in self.job["source_files"] if self._imports(path, module, gone)), None
            )
            if user:
                self._report(gone, 1, f"its place, and {user} still imports it")
        return self.found

    def _report(self, path: str, line: int, message: str) -> None:
        self.found.append({"path": path, "line": line, "message": message})

    def _nodes(self, path: str, word: str) -> list[Any]:
        """A file's syntax, unless it lacks the word."""
        if path not in self._texts:
            location = os.path.join(self.job["tree"], path)
            self._texts[path] = b""
            if os.path.isfile(location):
                with open(location, "rb") as file:
                    self._texts[path] = file.read()
        if word.encode() not in self._texts[path]:
            return []
        if path not in self._trees:
            try:
                self._trees[path] = list(ast.walk(ast.parse(self._texts[path])))
            except (SyntaxError, ValueError, RecursionError):
                self._trees[path] = []
        return self._trees[path]

    def _uses(self, path: str, loss: _Loss) -> bool:
        nodes = self._nodes(path, loss.name)
        if loss.is_member:
            return any(isinstance(node, ast.Attribute) and node.attr == loss.name for node in nodes)
        if path == loss.path:
            uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == loss.name]
            defined = any(
                loss.name in bound(node) or getattr(node, "arg", None) == loss.name for node in nodes
            )
            return bool(uses) and not defined and all(isinstance(node.ctx, ast.Load) for node in uses)
        stem = _stem(loss.path)
        return any(
            dotted(node).split(".")[-2:] == [stem, loss.name]
            or (isinstance(node, ast.ImportFrom) and _is_from(node, stem) and loss.name in _imported(node))
            for node in nodes
        )

    def _imports(self, path: str, module: str, gone: str) -> bool:
        stem = _stem(gone)
        for node in self._nodes(path, stem):
            if isinstance(node, IMPORTS):
                origin = getattr(node, "module", None) or ""
                names = [origin, *(f"{origin}.{name}".lstrip(".") for name in _imported(node))]
                relative = getattr(node, "level", 0)
                if any(
                    name and (name == module or (relative and f".{module}".endswith(f".{name}")))
                    for name in names
                ):
                    # A module that became a package, or the reverse, is still there.
                    return not {f"{gone[:-3]}/__init__.py", f"{os.path.dirname(gone)}.py"} & {
                        *self.job["source_files"]
                    }
        return False


def _acts_unnamed(node: Any, owner: Any, name: str) -> bool:
    """A special method, an override, or something that a decorator registers."""
    if name.startswith("__") and name.endswith("__"):
        return name not in ("__all__", "__author__", "__version__") and not isinstance(node, IMPORTS)
    if not isinstance(node, DEFINITIONS):
        return False
    registers = any(isinstance(part, (ast.Call, ast.Attribute)) for part in node.decorator_list)
    return registers or (bool(getattr(owner, "bases", ())) and not name.startswith("_"))


def _stem(path: str) -> str:
    parts = path[:-3].split("/")
    return parts[-2] if parts[-1] == "__init__" and len(parts) > 1 else parts[-1]


def _is_from(node: ast.ImportFrom, stem: str) -> bool:
    return node.module is None or node.module.rpartition(".")[2] == stem


def _imported(node: Any) -> list[str]:
    return [alias.name for alias in node.names]
