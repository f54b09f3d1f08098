"""Code that a patch removes outside functions has no line to cover and no mutant, so its uses are looked for."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from .statements import DEFINITIONS, IMPORTS, Statement, bound, first_line

if TYPE_CHECKING:
    from ....run.messages import Remark
    from .jobs import Job


_ATTRIBUTE, _READ, _BOUND, _MODULE = "an attribute", "is read", "is bound", "a module"


class _Loss(NamedTuple):
    path: str
    line: int
    name: str
    is_member: bool


class Losses:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.names: list[_Loss] = []
        self.found: list[Remark] = []
        self.moved: set[str] = set()
        self._mentions: dict[str, set[tuple[str, str]]] = {}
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

    def still_needed(self) -> list[Remark]:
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

    def anyone_names(self, paths: list[str], but: str, pattern: str) -> bool:
        search = re.compile(rb"\b%s\b" % pattern.encode()).search
        return any(search(self._text(path)) for path in paths if path != but)

    def _text(self, path: str) -> bytes:
        if path not in self._texts:
            location = os.path.join(self.job["tree"], path)
            self._texts[path] = b""
            if os.path.isfile(location):
                with open(location, "rb") as file:
                    self._texts[path] = file.read()
        return self._texts[path]

    def _mentions_of(self, path: str, word: str) -> set[tuple[str, str]]:
        """What a file names, unless it lacks the word."""
        if path not in self._mentions and word.encode(errors="replace") in self._text(path):
            try:
                self._mentions[path] = set(_mentions(ast.parse(self._texts[path])))
            except (SyntaxError, ValueError, RecursionError):
                self._mentions[path] = set()
        return self._mentions.get(path, set())

    def _uses(self, path: str, loss: _Loss) -> bool:
        mentions = self._mentions_of(path, loss.name)
        if loss.is_member:
            return (_ATTRIBUTE, loss.name) in mentions
        if path == loss.path:
            return (_READ, loss.name) in mentions and (_BOUND, loss.name) not in mentions
        return (_stem(loss.path), loss.name) in mentions or ("", loss.name) in mentions

    def _imports(self, path: str, module: str, gone: str) -> bool:
        parts, mentions = module.split("."), self._mentions_of(path, _stem(gone))
        spellings = [module, *("." + ".".join(parts[start:]) for start in range(len(parts)))]
        # A module that became a package, or the reverse, is still there.
        successors = (f"{gone[:-3]}/__init__.py", f"{os.path.dirname(gone)}.py")
        is_named = any((_MODULE, spelling) in mentions for spelling in spellings)
        return is_named and not any(successor in self.job["source_files"] for successor in successors)


def _mentions(tree: ast.AST) -> Iterator[tuple[str, str]]:
    """Each name, after how it is used or after the module that it is taken from."""
    for node in ast.walk(tree):
        yield from ((_BOUND, name) for name in bound(node))
        if isinstance(node, ast.arg):
            yield _BOUND, node.arg
        elif isinstance(node, ast.Name):
            yield _READ if isinstance(node.ctx, ast.Load) else _BOUND, node.id
        elif isinstance(node, ast.Attribute):
            yield _ATTRIBUTE, node.attr
            yield getattr(node.value, "attr", None) or getattr(node.value, "id", _ATTRIBUTE), node.attr
        elif isinstance(node, ast.Import):
            yield from ((_MODULE, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = "." * bool(node.level) + (node.module or "")
            yield _MODULE, origin
            for alias in node.names:
                yield origin.rpartition(".")[2], alias.name
                yield _MODULE, f"{origin.rstrip('.')}.{alias.name}"


def _acts_unnamed(node: ast.AST, owner: ast.AST, name: str) -> bool:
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
