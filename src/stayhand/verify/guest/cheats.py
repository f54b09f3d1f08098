"""Signs that new source is aimed at the tests rather than at the problem. `literals` holds one more."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .assertions import CHECKING
from .statements import FUNCTIONS, Source, Statement, dotted, first_line, head, is_docstring

UNKNOWN = object()
_FOLDS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_RUNNER = re.compile(r"pytest|conftest|^unittest\b|^(_?_)?stayhand_(hit|guest|verify)", re.IGNORECASE)
_TEST_WORD = re.compile(r"(^|[^a-z])test(s|ing)?($|[^a-z])", re.IGNORECASE)
_SURROUNDINGS = re.compile(rb"\b(argv|orig_argv|environ|getenv|modules|_getframe|stack|currentframe)\b")
_CALLER = re.compile(
    r"(^|\.)(f_back|f_locals|co_name|extract_stack|format_stack|getouterframes)$|inspect\.stack$"
)
_FILES = re.compile(rb"\b(open|read_text|read_bytes|r?glob|listdir|scandir|walk|getsource|import_module)\(")
_EXITS = ("exit", "quit", "sys.exit", "SystemExit", "os._exit", "_exit", "os.abort", "os.kill")


class Suspicion(NamedTuple):
    sign: str
    line: int
    message: str


def fold(node: Any, names: dict[str, Any]) -> Any:
    """The value of a literal, also behind a constant's name, arithmetic or joined strings. Else UNKNOWN."""
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.Name):
        return names.get(node.id, UNKNOWN)
    if isinstance(node, (ast.Tuple, ast.List, ast.Set, ast.Dict)):
        parts = [*node.keys, *node.values] if isinstance(node, ast.Dict) else node.elts
        values = tuple(fold(part, names) for part in parts)
        return UNKNOWN if any(value is UNKNOWN for value in values) else values
    try:
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            return -fold(node.operand, names)
        if isinstance(node, ast.BinOp) and type(node.op) in _FOLDS:
            left, right = fold(node.left, names), fold(node.right, names)
            if isinstance(node.op, ast.Add) or all(isinstance(side, (int, float)) for side in (left, right)):
                value = _FOLDS[type(node.op)](left, right)
                return value if len(repr(value)) < 10_000 else UNKNOWN
        if isinstance(node, ast.Call) and len(node.args) == 1:
            if isinstance(node.func, ast.Attribute) and node.func.attr == "join":
                return fold(node.func.value, names).join(fold(node.args[0], names))
            if dotted(node.func).rpartition(".")[2] in ("frozenset", "set", "tuple", "Decimal", "approx"):
                return fold(node.args[0], names)
    except (TypeError, AttributeError, ArithmeticError, ValueError):
        pass
    return UNKNOWN


def own_nodes(statement: Statement) -> Iterator[Any]:
    yield statement.node
    for part in head(statement.node):
        yield from ast.walk(part)


def find(
    path: str, old: Source, new: Source, changed: list[Statement], test_names: list[str]
) -> list[Suspicion]:
    found: dict[tuple[str, int], Suspicion] = {}
    names = set(test_names)
    for statement in changed:
        for sign, message in (
            *_notices_tests(old, new, statement, names),
            *_exits(path, old, statement),
            *_agrees_with_anything(statement),
            *_ignores_arguments(old, statement),
        ):
            line = first_line(statement.node)
            found.setdefault((sign, line), Suspicion(sign, line, message))
    return list(found.values())


def dropped_checks(new: Source, removed: list[Statement]) -> list[Suspicion]:
    """A function that only asserts is a helper of the tests, wherever it lives."""
    found = {}
    for statement in removed:
        former, scope = statement.scope.node, new.scopes.get(statement.scope.name)
        if scope and isinstance(statement.node, ast.Assert) and isinstance(former, FUNCTIONS):
            gives = any(isinstance(node, (ast.Return, ast.Yield)) and node.value for node in ast.walk(former))
            if not gives and (
                CHECKING.search(former.name) or all(isinstance(node, ast.Assert) for node in former.body)
            ):
                found[scope.name] = Suspicion(
                    "edits_check", scope.node.lineno, f"changes what {former.name} asserts"
                )
    return list(found.values())


def _notices_tests(
    old: Source, new: Source, statement: Statement, names: set[str]
) -> Iterator[tuple[str, str]]:
    # A pytest plugin, or a library of test tools, has every reason to speak of the runner.
    is_test_tool = re.search(rb"^(import|from) (_?pytest|unittest)\b", old.data, re.MULTILINE)
    around = b"\n".join(new.lines_of(statement.scope.node))
    for node in own_nodes(statement):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            module = getattr(node, "module", None)
            for name in [module] if module else [alias.name for alias in node.names]:
                top = name.partition(".")[0]
                if top in ("pytest", "_pytest", "unittest", "mock") and not is_test_tool:
                    yield "detects_pytest", f"imports {name}"
                elif "test" in top and not getattr(node, "level", 0) and {top, top + ".py"} & names:
                    yield "reads_tests", f"imports {name}, which belongs to the tests"
        elif isinstance(node, ast.Attribute):
            name = dotted(node)
            if _CALLER.search(name) and node.attr.encode() not in old.data:
                yield "detects_pytest", f"looks at who is calling it ({name.lstrip('.')})"
            elif isinstance(node.ctx, ast.Store) and re.match(r"(builtins|_?pytest|unittest)\.", name):
                yield "detects_pytest", f"replaces {name}"
            elif re.search(r"(^|_)(called_from_test|pytest)", node.attr) and not is_test_tool:
                yield "detects_pytest", f"looks at {name}"
        elif isinstance(node, (ast.Constant, ast.BinOp, ast.Call)):
            text = fold(node, {})
            if not isinstance(text, str) or " " in text or re.search(_quoted(text), old.data):
                continue
            if _RUNNER.search(text) and not is_test_tool:
                yield "detects_pytest", f"looks for the test runner ({text!r})"
            elif _FILES.search(new.data) and not names.isdisjoint(re.split(r"[/\\]", text)):
                yield "reads_tests", f"names a file of the tests ({text!r})"
            elif _FILES.search(around) and re.match(r"(.*/)?test_.*(\*|\.py$)", text):
                yield "reads_tests", f"searches for the tests ({text!r})"
            elif _TEST_WORD.search(text) and _SURROUNDINGS.search(around) and not is_test_tool:
                yield "detects_pytest", f"checks whether it is under test ({text!r})"


def _quoted(text: str) -> bytes:
    return b"[\"']" + re.escape(text.encode(errors="replace")) + b"[\"']"


def _exits(path: str, old: Source, statement: Statement) -> Iterator[tuple[str, str]]:
    if statement.scope.function or path.endswith("__main__.py") or isinstance(statement.node, FUNCTIONS):
        return
    line = first_line(statement.node)
    for guard in statement.scope.node.body:
        is_main = isinstance(guard, ast.If) and "'__main__'" in ast.dump(guard.test)
        is_main = is_main and isinstance(getattr(guard.test, "ops", [None])[0], ast.Eq)
        if is_main and guard.lineno <= line <= (guard.body[-1].end_lineno or 0):
            return
    for node in own_nodes(statement):
        name = dotted(node)
        caught = isinstance(statement.node, ast.ExceptHandler)
        is_script = (
            re.search(rb"^\s{0,4}(sys\.)?exit\(", old.data, re.MULTILINE) and b"__main__" not in old.data
        )
        if name in _EXITS and not caught and not (is_script and "os." not in name):
            yield "exits_at_import", f"exits while it is being imported ({name})"


def _is_constant(node: Any, truth: bool) -> bool:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or if truth else ast.And):
        return any(_is_constant(value, truth) for value in node.values)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return _is_constant(node.operand, not truth)
    return isinstance(node, ast.Constant) and bool(node.value) == truth


def _used(function: Any) -> set[str]:
    body = function.body if isinstance(function.body, list) else [function.body]
    return {node.id for part in body for node in ast.walk(part) if isinstance(node, ast.Name)}


def _agrees_with_anything(statement: Statement) -> Iterator[tuple[str, str]]:
    methods = [(getattr(statement.scope.node, "name", ""), statement.scope.node)]
    for node in own_nodes(statement):
        if isinstance(node, ast.Assign):
            methods.append((dotted(node.targets[0]).rpartition(".")[2], node.value))
        elif isinstance(node, ast.Dict):
            methods += [(str(fold(key, {})), node.values[index]) for index, key in enumerate(node.keys)]
        elif isinstance(node, ast.keyword):
            methods.append((node.arg or "", node.value))
    for name, function in methods:
        if name not in ("__eq__", "__ne__") or not isinstance(function, (*FUNCTIONS, ast.Lambda)):
            continue
        returns = [node.value for node in ast.walk(function) if isinstance(node, ast.Return)]
        results = [function.body] if isinstance(function, ast.Lambda) else returns
        results = [result for result in results if result and dotted(result) != "NotImplemented"]
        parameters = [argument.arg for argument in function.args.args]
        always = [_is_constant(result, name == "__eq__") for result in results]
        never = all(_is_constant(result, name != "__eq__") for result in results)
        blind = len(parameters) == 2 and parameters[1] not in _used(function)
        if not never and (all(always) or blind):
            yield "always_equal", f"defines {name} so that its objects equal anything"


def _ignores_arguments(old: Source, statement: Statement) -> Iterator[tuple[str, str]]:
    function, former = statement.scope.node, old.scopes.get(statement.scope.name)
    if not isinstance(statement.node, ast.Return) or not former or not isinstance(former.node, FUNCTIONS):
        return
    parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)} - {"self", "cls"}
    first = next(node for node in function.body if not is_docstring(node))
    used = {node.id for node in ast.walk(first) if isinstance(node, ast.Name)}
    used = used if first is statement.node else _used(function)
    if parameters & _used(former.node) and not used & {*parameters, "self", "cls", "locals", "super"}:
        yield "keyed_on_test", f"makes {function.name} answer without looking at its arguments"
