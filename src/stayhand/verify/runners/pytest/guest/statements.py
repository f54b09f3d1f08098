"""Which statements a patch changed. Comments, layout, docstrings and version numbers are not changes."""

from __future__ import annotations

import ast
import bisect
import difflib
import functools
import itertools
import re
import warnings
from collections.abc import Iterator
from importlib.util import decode_source
from typing import Any, NamedTuple

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_PLAIN_DECORATORS = ("property", "staticmethod", "classmethod", "setter", "abstractmethod", "contextmanager")
_VERSION_NAME = re.compile(r"_*(version|release)(_?(info|tuple|string))?_*", re.IGNORECASE)
_GATE = re.compile(
    r"(\w+\.)?(TYPE_CHECKING|version_info)|\w+\.(VERSION|__version_info__)|sys\.platform|os\.name"
)


class Scope(NamedTuple):
    """A module, class or function. `function` is the outermost function around it, or itself."""

    name: str
    node: Any
    function: Any
    owner: str  # The class that holds `function`.


class Statement(NamedTuple):
    """A simple statement, or the head of a compound one."""

    node: Any
    scope: Scope
    block: list[Any]
    place: tuple[str, ...]
    is_elif: bool


class Source:
    def __init__(self, data: bytes, name: str) -> None:
        text = decode_source(data)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            self.tree = ast.parse(text, name)
        self.warns = bool(caught)
        self.data = text.encode()
        self.lines = self.data.split(b"\n")
        self._starts = [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]
        self._found: dict[tuple[bytes, Any], bool] = {}
        self.scopes: dict[str, Scope] = {}
        self._add(Scope("", self.tree, None, ""))

    def _add(self, scope: Scope) -> None:
        key = scope.name
        while key in self.scopes:
            key += "'"
        self.scopes[key] = scope
        for statement in statements(scope):
            node = statement.node
            if isinstance(node, DEFINITIONS):
                function = scope.function or (node if isinstance(node, FUNCTIONS) else None)
                owner = scope.owner if function else node.name
                self._add(Scope(f"{scope.name}.{node.name}".lstrip("."), node, function, owner))

    def span(self, node: Any) -> tuple[int, int]:
        starts = self._starts
        return starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset

    def line_at(self, offset: int) -> int:
        return bisect.bisect_right(self._starts, offset)

    def line_span(self, node: Any) -> tuple[int, int]:
        return self._starts[first_line(node) - 1], self._starts[node.end_lineno] - 1

    def text(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self.data[start:end].decode(errors="replace")

    @functools.cached_property
    def _words(self) -> set[str]:
        return set(re.findall(r"\w+", self.data.decode()))

    def has(self, pattern: bytes, node: ast.AST | None = None) -> bool:
        """Whether a regular expression matches in the file, or in one definition. It is asked per statement."""
        if (pattern, node) not in self._found:
            text = b"\n".join(self.lines_of(node)) if node else self.data
            self._found[pattern, node] = bool(re.search(pattern, text, re.MULTILINE))
        return self._found[pattern, node]

    def mentions(self, name: str) -> bool:
        return name.partition(".")[0] in self._words

    def lines_of(self, node: Any) -> list[bytes]:
        return self.lines if node is self.tree else self.lines[first_line(node) - 1 : node.end_lineno]


def dotted(node: ast.AST) -> str:
    """`a.b.c` for a name, its attributes, or a call of one."""
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    if isinstance(node, ast.Call):
        return dotted(node.func) + "()"
    return node.id if isinstance(node, ast.Name) else ""


def bound(node: ast.AST) -> list[str]:
    """The names that a statement defines, if that is all it does."""
    if isinstance(node, DEFINITIONS):
        return [node.name]
    if isinstance(node, IMPORTS):
        return [(alias.asname or alias.name).partition(".")[0] for alias in node.names]
    if isinstance(node, (ast.Assign, ast.AnnAssign)):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        return [target.id for target in targets if isinstance(target, ast.Name)]
    return []


def first_line(node: Any) -> int:
    node = getattr(node, "pattern", node)
    return int(min(part.lineno for part in [node, *getattr(node, "decorator_list", ())]))


def head(node: ast.AST) -> list[ast.AST]:
    """The parts of a statement that are not statements themselves."""
    parts: list[Any] = []
    for field, value in ast.iter_fields(node):
        if field not in BLOCKS:
            parts += [
                part for part in (value if isinstance(value, list) else [value]) if isinstance(part, ast.AST)
            ]
    return parts


def own_nodes(statement: Statement) -> Iterator[Any]:
    yield statement.node
    for part in head(statement.node):
        yield from ast.walk(part)


def head_lines(node: Any) -> range:
    if not any(hasattr(node, block) for block in BLOCKS):
        return range(node.lineno, node.end_lineno + 1)
    ends = [getattr(inner, "end_lineno", 0) for part in head(node) for inner in ast.walk(part)]
    return range(first_line(node), max(first_line(node), getattr(node, "lineno", 0), *ends, 0) + 1)


def is_docstring(node: ast.AST) -> bool:
    """Also a lone constant anywhere else, such as `...`."""
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def statements(scope: Scope) -> Iterator[Statement]:
    """A scope's own statements in order, each with the blocks that it is nested in."""

    def walk(block: list[ast.stmt], place: tuple[str, ...], chained: bool = False) -> Iterator[Statement]:
        for node in block:
            yield Statement(node, scope, block, place, chained)
            if isinstance(node, DEFINITIONS):
                continue
            for name in BLOCKS:
                inner = getattr(node, name, None)
                if not inner:
                    continue
                kind = f"{type(node).__name__}.{name}"
                if kind == "If.body" and _is_for_typing(node):
                    kind = "typing"
                elif is_gate(node):
                    kind = f"gate.{name}"
                # A new `elif` does not move the branches that follow it.
                is_elif = kind == "If.orelse" and len(inner) == 1 and isinstance(inner[0], ast.If)
                yield from walk(inner, place if is_elif else (*place, kind), is_elif)

    return walk(scope.node.body, ())


def _is_for_typing(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and dotted(node.test).rpartition(".")[2] == "TYPE_CHECKING"


def is_gate(node: ast.AST) -> bool:
    """A choice by the version of Python or of a library, of which one environment can only take one side."""
    if not isinstance(node, ast.If):
        return False
    parts = node.test.values if isinstance(node.test, ast.BoolOp) else [node.test]
    subjects = [part.left if isinstance(part, ast.Compare) else part for part in parts]
    names = [dotted(each.value if isinstance(each, ast.Subscript) else each) for each in subjects]
    return all(map(_GATE.fullmatch, names))


def only_names(node: ast.AST) -> bool:
    """An import, or another name for something."""
    value = node.value if isinstance(node, ast.Assign) else None
    is_none = isinstance(value, ast.Constant) and value.value is None
    return isinstance(node, IMPORTS) or is_none or isinstance(value, (ast.Name, ast.Attribute))


def _is_version(statement: Statement) -> bool:
    node = statement.node
    if statement.scope.name or not isinstance(node, (ast.Assign, ast.AnnAssign)) or node.value is None:
        return False
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    parts = node.value.elts if isinstance(node.value, ast.Tuple) else [node.value]
    if not all(isinstance(part, ast.Constant) for part in parts):
        return False
    number = ".".join(str(getattr(part, "value", "")) for part in parts)
    return bool(re.match(r"v?\d+\.\d", number)) and all(_VERSION_NAME.fullmatch(dotted(t)) for t in targets)


def _does_nothing(statement: Statement) -> bool:
    node = statement.node
    if isinstance(node, FUNCTIONS) and any(dotted(part).endswith("overload") for part in node.decorator_list):
        return True
    return (
        is_docstring(node)
        or _is_for_typing(node)
        or isinstance(node, ast.Pass)
        or (isinstance(node, ast.ImportFrom) and node.module == "__future__")
        or (isinstance(node, ast.AnnAssign) and node.value is None and statement.scope.function is not None)
        or "typing" in statement.place
        or _is_version(statement)
    )


def _actions(parts: list[ast.AST]) -> list[ast.AST]:
    """An annotation is still code, if it calls or assigns something."""
    return [
        inner for part in parts for inner in ast.walk(part) if isinstance(inner, (ast.Call, ast.NamedExpr))
    ]


def meaning(statement: Statement) -> tuple[object, ...]:
    """What has to differ for a statement to count as changed. Annotations count where code may read them."""
    node = statement.node
    kind, parts = "elif" if statement.is_elif else type(node).__name__, head(node)
    if isinstance(node, FUNCTIONS):
        decorators = [dotted(part).rpartition(".")[2] for part in node.decorator_list]
        if all(name in _PLAIN_DECORATORS for name in decorators):
            signature = [
                getattr(value, "arg", None) or (value and ast.dump(value))
                for _, field in ast.iter_fields(node.args)
                for value in [*(field if isinstance(field, list) else [field]), None]
            ]
            return (
                statement.place,
                kind,
                node.name,
                *map(dotted, node.decorator_list),
                *signature,
                *map(ast.dump, _actions(parts)),
            )
    if isinstance(node, ast.AnnAssign) and node.value and not isinstance(statement.scope.node, ast.ClassDef):
        kind, parts = "Assign", [node.target, node.value, *_actions([node.annotation])]
    words = [str(getattr(node, field, "")) for field in ("name", "module", "level")]
    if isinstance(node, (ast.Global, ast.Nonlocal)):
        words += node.names
    return (statement.place, kind, *words, *(ast.dump(part) for part in parts))


def compare(old: Source, new: Source) -> tuple[list[Statement], list[Statement]]:
    """The statements that the patch added or changed, and those that it removed or replaced."""
    changed: list[Statement] = []
    removed: list[Statement] = []
    for key, scope in new.scopes.items():
        former = old.scopes.get(key)
        if former and old.lines_of(former.node) == new.lines_of(scope.node):
            continue
        after = [found for found in statements(scope) if not _does_nothing(found)]
        before = [found for found in statements(former) if not _does_nothing(found)] if former else []
        meanings = [meaning(found) for found in before], [meaning(found) for found in after]
        # Its time grows steeply with repeated statements, which `autojunk` passes over in a long scope.
        matcher = difflib.SequenceMatcher(None, *meanings, autojunk=len(after) > 300)
        for tag, old_start, old_end, start, end in matcher.get_opcodes():
            if tag != "equal":
                changed += after[start:end]
                removed += before[old_start:old_end]
    return sorted(changed, key=lambda found: first_line(found.node)), removed
