"""Small wrong edits of a changed statement, for the tests to notice.

Each is a replacement of some bytes of the source that keeps every line where it was. Left alone are the
things that tests should not have to pin down: messages, logging, annotations and `assert`.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from .boot import DIFFERENT
from .statements import FUNCTIONS, Source, Statement, dotted, head

_COMPARISONS = {
    ast.Lt: ("<=", ">="),
    ast.LtE: ("<", ">"),
    ast.Gt: (">=", "<="),
    ast.GtE: (">", "<"),
    ast.Eq: ("!=",),
    ast.NotEq: ("==",),
    ast.Is: ("is not",),
    ast.IsNot: ("is",),
    ast.In: ("not in",),
    ast.NotIn: ("in",),
}
_ARITHMETIC = {
    ast.Add: "-",
    ast.Sub: "+",
    ast.Mult: "+",
    ast.Div: "*",
    ast.FloorDiv: "*",
    ast.Mod: "//",
    ast.Pow: "*",
    ast.LShift: ">>",
    ast.RShift: "<<",
    ast.BitAnd: "|",
    ast.BitOr: "&",
    ast.BitXor: "&",
}
_PAIRS = {"min": "max", "any": "all", "floor": "ceil", "startswith": "endswith", "lstrip": "rstrip"}
_OPPOSITES = {**_PAIRS, **{second: first for first, second in _PAIRS.items()}}
_WRAPPERS = ("abs", "int", "round", "sorted", "reversed", "deepcopy")
_ADJUSTERS = ("strip", "lower", "upper", "casefold", "title", "capitalize", "replace", "copy", "resolve")
_REPORTING = re.compile(
    r"(^|\.)_?(log|logger|logging|warnings)\.\w+$|(^|\.)(warn|cast|TypeVar)$", re.IGNORECASE
)
_LOGGING = re.compile(r"(^|\.)_?(log|logger|logging)\.\w+$", re.IGNORECASE)
_OPERATOR = re.compile(rb"(?:[\s)\\]|#[^\n]*)*(not\s+in|is\s+not|and|or|in|is|[-+*/%<>=!&|^]{1,3})")
_SEMICOLON = re.compile(rb"[ \t]*;")
_SHORTEST_LIST = 3
_UNTESTED_NAMES = ("__all__", "__slots__", "msg", "message")


class Edit(NamedTuple):
    kind: str
    start: int
    end: int
    text: str


def edits(source: Source, statement: Statement, lines: set[int], members: set[object]) -> list[Edit]:
    """The mutants of one statement. Left out are its unchanged lines, and the `members` that its lists had."""
    node = statement.node
    targets = getattr(node, "targets", None) or [getattr(node, "target", node)]
    if isinstance(node, (ast.Assert, ast.ClassDef)) or dotted(targets[0]) in _UNTESTED_NAMES[:2]:
        return []
    if isinstance(node, ast.Expr) and _LOGGING.search(dotted(getattr(node.value, "func", node))):
        return []
    is_message = dotted(targets[0]) in _UNTESTED_NAMES and isinstance(statement.block[-1], ast.Raise)
    if is_message:
        return []
    found = list(_of_statement(source, statement))
    for part in _parts(node):
        kept = {member for member in _members(part) if member.value in members}
        for inner in (inner for inner in _expressions(source, part) if inner not in kept):
            for edit in _of_expression(source, inner):
                if lines.intersection(range(source.line_at(edit.start), source.line_at(edit.end) + 1)):
                    found.append(edit)
    if not found and isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
        found.append(_different(source, "statement", node.value))
    unique = {edit[1:]: edit for edit in found if source.data[edit.start : edit.end] != edit.text.encode()}
    return list(unique.values())


def _members(node: ast.AST) -> Iterator[ast.Constant]:
    for inner in ast.walk(node):
        parts = [*inner.keys, *inner.values] if isinstance(inner, ast.Dict) else getattr(inner, "elts", [])
        if len(parts) >= _SHORTEST_LIST:
            yield from (part for part in parts if isinstance(part, ast.Constant))


def former_members(removed: list[Statement]) -> set[object]:
    """Adding one word to a list does not call for a test of each word that was there."""
    return {
        member.value for statement in removed for part in head(statement.node) for member in _members(part)
    }


def _parts(node: ast.AST) -> list[ast.AST]:
    if isinstance(node, FUNCTIONS):
        return [*node.decorator_list, *node.args.defaults, *filter(None, node.args.kw_defaults)]
    if isinstance(node, ast.AnnAssign):
        return [node.value] if node.value else []
    return [] if isinstance(node, ast.Raise) or type(node).__name__ == "TypeAlias" else head(node)


def _expressions(source: Source, node: ast.AST, in_string: bool = False) -> Iterator[ast.expr]:
    if isinstance(node, ast.Call) and _REPORTING.search(dotted(node.func)):
        return
    if isinstance(node, ast.expr) and (not in_string or _is_located(source, node)):
        yield node
    for child in ast.iter_child_nodes(node):
        yield from _expressions(source, child, in_string or isinstance(node, ast.JoinedStr))


def _is_located(source: Source, node: ast.expr) -> bool:
    """Before Python 3.12, positions inside an f-string can be wrong."""
    if isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str)):
        return False
    try:
        return ast.dump(ast.parse(source.text(node), mode="eval").body) == ast.dump(node)
    except (SyntaxError, ValueError, IndexError):
        return False


def _replace(source: Source, kind: str, node: ast.expr | ast.stmt, text: str) -> Edit:
    start, end = source.span(node)
    missing = source.data.count(b"\n", start, end) - text.count("\n")
    if missing > 0 and isinstance(node, ast.stmt) and not _SEMICOLON.match(source.data, end):
        text += "\n" * missing
    elif missing > 0:
        text = "(" + ("None" if isinstance(node, ast.stmt) else text) + "\n" * missing + ")"
    return Edit(kind, start, end, text)


def _grouped(source: Source, node: ast.expr) -> str:
    text = source.text(node)
    simple = isinstance(node, (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.Constant))
    return text if simple and "\n" not in text else f"({text})"


def _different(source: Source, kind: str, value: ast.expr) -> Edit:
    bare = isinstance(value, (ast.Tuple, ast.Yield, ast.YieldFrom))
    return _replace(
        source, kind, value, f"{DIFFERENT}({_grouped(source, value) if bare else source.text(value)})"
    )


def _operator(source: Source, kind: str, left: ast.expr, text: str) -> Iterator[Edit]:
    match = _OPERATOR.match(source.data, source.span(left)[1])
    if match:
        symbol = match.group(1)
        # In `a*-b` the sign belongs to the operand.
        end = match.start(1) + len(symbol[:1] + symbol[1:].rstrip(b"+-"))
        yield Edit(kind, match.start(1), end, text)


def _conditions(
    source: Source, test: ast.expr, values: tuple[str, ...] = ("True", "False")
) -> Iterator[Edit]:
    if not isinstance(test, ast.Constant):
        for value in values:
            yield _replace(source, "condition", test, value)


def _is_condition(node: ast.expr) -> bool:
    """Whether it is surely true or false, unlike `chosen or default`."""
    if isinstance(node, ast.BoolOp):
        return _is_condition(node.values[-1])
    return isinstance(node, ast.Compare) or (isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not))


def _is_rebinding(statement: Statement, target: ast.expr) -> bool:
    """Leaving out the first binding of a name only proves that Python raises NameError."""
    if not isinstance(target, ast.Name):
        return isinstance(target, (ast.Attribute, ast.Subscript))
    return any(
        isinstance(node, ast.Name) and node.id == target.id for node in ast.walk(statement.node.value)
    ) or any(isinstance(node, ast.arg) and node.arg == target.id for node in _arguments(statement))


def _arguments(statement: Statement) -> Iterator[ast.AST]:
    scope = statement.scope.node
    return ast.walk(scope.args) if isinstance(scope, FUNCTIONS) else iter(())


def _of_statement(source: Source, statement: Statement) -> Iterator[Edit]:
    node = statement.node
    removable = isinstance(node, (ast.Raise, ast.Delete, ast.AugAssign, ast.Break, ast.Continue))
    if isinstance(node, ast.If) and "__name__" not in source.text(node.test):
        yield from _conditions(source, node.test)
    elif isinstance(node, ast.While):
        yield from _conditions(source, node.test, ("False",))
    elif isinstance(node, ast.For):
        yield _replace(source, "statement", node.iter, "()")
    elif isinstance(node, ast.ExceptHandler) and node.type:
        yield _replace(source, "condition", node.type, "()")
    elif isinstance(node, ast.Return):
        value = node.value
        if value is None:
            removable = statement.block is not statement.scope.node.body
        elif not isinstance(value, ast.Constant) or value.value is None:
            yield _different(source, "return", value)
    elif isinstance(node, ast.Assign):
        removable = _is_rebinding(statement, node.targets[0])
        if _is_condition(node.value):
            yield from _conditions(source, node.value)
    elif isinstance(node, ast.Expr):
        removable = not isinstance(node.value, ast.Yield)
    elif getattr(node, "guard", None):
        yield from _conditions(source, node.guard)
    if isinstance(node, ast.AugAssign) and type(node.op) in _ARITHMETIC:
        yield from _operator(source, "arithmetic", node.target, _ARITHMETIC[type(node.op)] + "=")
    if removable:
        yield _replace(source, "call" if isinstance(node, ast.Expr) else "statement", node, "pass")


def _is_text(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_text(node.left) or _is_text(node.right)
    constant = isinstance(node, ast.Constant) and isinstance(node.value, (str, bytes))
    return constant or isinstance(node, (ast.JoinedStr, ast.List))


def _of_expression(source: Source, node: ast.expr) -> Iterator[Edit]:
    if isinstance(node, ast.Compare):
        for index, operator in enumerate(node.ops):
            for text in _COMPARISONS[type(operator)]:
                yield from _operator(source, "comparison", [node.left, *node.comparators][index], text)
    elif isinstance(node, ast.BinOp) and _is_text(node):
        # Other operators would only raise TypeError.
        yield _replace(source, "arithmetic", node, _grouped(source, node.left))
    elif isinstance(node, ast.BinOp) and type(node.op) in _ARITHMETIC:
        yield from _operator(source, "arithmetic", node.left, _ARITHMETIC[type(node.op)])
    elif isinstance(node, ast.BoolOp):
        for value in node.values[:-1]:
            yield from _operator(source, "condition", value, "or" if isinstance(node.op, ast.And) else "and")
    elif isinstance(node, ast.UnaryOp) and not isinstance(node.op, ast.UAdd):
        kind = "condition" if isinstance(node.op, ast.Not) else "arithmetic"
        yield _replace(source, kind, node, _grouped(source, node.operand))
    elif isinstance(node, ast.IfExp):
        yield from _conditions(source, node.test)
    elif isinstance(node, (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)):
        for test in (test for generator in node.generators for test in generator.ifs):
            yield from _conditions(source, test)
    elif isinstance(node, ast.Yield) and node.value:
        yield _different(source, "return", node.value)
    elif isinstance(node, ast.JoinedStr):
        yield _replace(source, "constant", node, f'("X" + {source.text(node)})')
    elif isinstance(node, ast.Constant):
        yield from _of_constant(source, node)
    elif isinstance(node, ast.Call):
        yield from _of_call(source, node)


def _of_constant(source: Source, node: ast.Constant) -> Iterator[Edit]:
    value = node.value
    if isinstance(value, bool):
        yield _replace(source, "constant", node, repr(not value))
    elif isinstance(value, (int, float)) and abs(value) < 1e15:
        yield _replace(source, "constant", node, repr(value + 1))
    elif isinstance(value, bytes):
        yield _replace(source, "constant", node, repr(b"X" + value))
    elif isinstance(value, str) and value != "__main__":
        yield _replace(source, "constant", node, repr("X" + value))


def _of_call(source: Source, node: ast.Call) -> Iterator[Edit]:
    name = dotted(node.func).rpartition(".")[2]
    if name in _OPPOSITES:
        end = source.span(node.func)[1]
        yield Edit("call", end - len(name), end, _OPPOSITES[name])
    elif name in _WRAPPERS and node.args and not isinstance(node.args[0], ast.Starred):
        yield _replace(source, "call", node, _grouped(source, node.args[0]))
    elif name in _ADJUSTERS and isinstance(node.func, ast.Attribute):
        yield _replace(source, "call", node, _grouped(source, node.func.value))
