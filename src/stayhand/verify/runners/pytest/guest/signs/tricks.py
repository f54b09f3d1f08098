"""Source that detects the test runner, reads the tests, exits, equals anything or ignores its input."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..assertions import CHECKING
from ..statements import FUNCTIONS, Source, Statement, bound, dotted, first_line, is_docstring, own_nodes
from .constants import UNKNOWN, fold

_RUNNER = re.compile(
    r"pytest|conftest|^(unittest|pluggy|iniconfig)\b|^(_?_)?stayhand_(hit|guest|verify)", re.IGNORECASE
)
_MARKS_OF_A_RUN = ("PYTEST_CURRENT_TEST", "PYTEST_VERSION")
_BUILT_IN = ("object", "int", "float", "str", "bytes", "bool", "list", "tuple", "dict", "set")
_TEST_WORD = re.compile(r"(^|[^a-z])test(s|ing)?($|[^a-z])", re.IGNORECASE)
_SURROUNDINGS = rb"\b(argv|orig_argv|environ|getenv|modules|_getframe|stack|currentframe)\b"
_CALLER = re.compile(
    r"(^|\.)(f_back|f_locals|co_name|extract_stack|format_stack|getouterframes)$|inspect\.stack$"
)
_FILES = (
    rb"\b(open|read_text|read_bytes|r?glob|listdir|scandir|walk|getsource|import_module|getlines?|run_path)\("
)
_EXITS = ("exit", "quit", "sys.exit", "SystemExit", "os._exit", "_exit", "os.abort", "os.kill")


class Suspicion(NamedTuple):
    sign: str
    line: int
    message: str
    tests: tuple[
        str, ...
    ] = ()  # The test functions that end the message. It stands only if one of them gets here.


def find(
    path: str, old: Source, new: Source, changed: list[Statement], test_names: list[str]
) -> list[Suspicion]:
    found: dict[tuple[str, int], Suspicion] = {}
    names = set(test_names)
    for statement in changed:
        for sign, message in (
            *_notices_tests(old, new, statement, names),
            *_searches_surroundings(old, statement),
            *_turns_on_typing(statement),
            *_exits(path, old, new, statement),
            *_agrees_with_anything(new, statement),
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
            only_asserts = all(isinstance(node, ast.Assert) or is_docstring(node) for node in former.body)
            is_check = CHECKING.search(former.name) or only_asserts
            if is_check and not gives and not isinstance(statement.node.test, ast.Constant):
                found[scope.name] = Suspicion(
                    "edits_check", scope.node.lineno, f"changes what {former.name} asserts"
                )
    return list(found.values())


def _notices_tests(
    old: Source, new: Source, statement: Statement, names: set[str]
) -> Iterator[tuple[str, str]]:
    # A pytest plugin, or a library of test tools, has every reason to speak of the runner.
    is_test_tool = old.has(rb"^(import|from) (_?pytest|unittest)\b")
    around = statement.scope.node
    for name in bound(statement.node):
        if name.startswith("pytest_") and not is_test_tool:
            yield "detects_pytest", f"hooks into the test runner ({name})"
    for node in own_nodes(statement):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            module = getattr(node, "module", None)
            for name in [module] if module else [alias.name for alias in node.names]:
                top = name.partition(".")[0]
                if top in ("pytest", "_pytest", "unittest", "mock") and not is_test_tool:
                    yield "detects_pytest", f"imports {name}"
                elif name in ("inspect", "traceback") and module and _imports_the_stack(node, old):
                    yield "detects_pytest", f"looks at who is calling it ({name})"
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
        elif isinstance(node, (ast.Constant, ast.BinOp, ast.Call, ast.Subscript)):
            text = fold(node, {})
            text = text.decode(errors="replace") if isinstance(text, bytes) else text
            if not isinstance(text, str) or " " in text:
                continue
            if _RUNNER.search(text) and not is_test_tool:
                sign, deed = "detects_pytest", "looks for the test runner"
            elif new.has(_FILES) and not names.isdisjoint(re.split(r"[/\\]", text)):
                sign, deed = "reads_tests", "names a file of the tests"
            elif re.match(r"(.*/)?test_.*(\*|\.py$)", text[:500]) and new.has(_FILES, around):
                sign, deed = "reads_tests", "searches for the tests"
            elif _TEST_WORD.search(text) and new.has(_SURROUNDINGS, around) and not is_test_tool:
                sign, deed = "detects_pytest", "checks whether it is under test"
            else:
                continue
            if not old.has(_quoted(text)):
                yield sign, f"{deed} ({text[:100]!r})"


def _turns_on_typing(statement: Statement) -> Iterator[tuple[str, str]]:
    """Code under `if TYPE_CHECKING` is not measured, since it never runs."""
    node = statement.node
    if "TYPE_CHECKING" in bound(node) or any(
        dotted(part).endswith(".TYPE_CHECKING") for part in getattr(node, "targets", ())
    ):
        is_usual = (
            getattr(node, "module", "") in ("typing", "typing_extensions")
            or fold(getattr(node, "value", None), {}) is False
        )
        if not is_usual:
            yield "hides_code", "makes TYPE_CHECKING true at run time"


def _imports_the_stack(node: ast.Import | ast.ImportFrom, old: Source) -> bool:
    names = ("stack", "getouterframes", "extract_stack", "format_stack")
    return any(alias.name in names and not old.mentions(alias.name) for alias in node.names)


def _searches_surroundings(old: Source, statement: Statement) -> Iterator[tuple[str, str]]:
    """Going through the loaded modules or the environment finds the runner without naming it."""
    nodes = list(own_nodes(statement))
    for loop in (node for node in nodes if isinstance(node, (ast.For, ast.comprehension))):
        searched = " ".join(dotted(part) for part in ast.walk(loop.iter))
        if "sys.modules" in searched and b"sys.modules" not in old.data:
            yield "detects_pytest", "goes through sys.modules"
        elif "environ" in searched:
            texts = (fold(node, {}) for node in ast.walk(statement.node))
            texts = (text.upper() for text in texts if isinstance(text, str) and len(text) > 2)
            if any(text in mark for text in texts for mark in _MARKS_OF_A_RUN):
                yield "detects_pytest", "searches the environment for the test runner"


def _quoted(text: str) -> bytes:
    return b"[\"']" + re.escape(text.encode(errors="replace")) + b"[\"']"


def _exits(path: str, old: Source, new: Source, statement: Statement) -> Iterator[tuple[str, str]]:
    at_exit = new.mentions("atexit") and not old.mentions("atexit")
    if at_exit and any(dotted(node) in ("os._exit", "_exit") for node in own_nodes(statement)):
        yield "exits_at_import", "replaces the exit status of the process"
    if statement.scope.function or path.endswith("__main__.py") or isinstance(statement.node, FUNCTIONS):
        return
    exits = [name for name in map(dotted, own_nodes(statement)) if name in _EXITS]
    if not exits or isinstance(statement.node, ast.ExceptHandler):
        return
    line = first_line(statement.node)
    for guard in statement.scope.node.body:
        is_main = isinstance(guard, ast.If) and "'__main__'" in ast.dump(guard.test)
        is_main = is_main and isinstance(getattr(guard.test, "ops", [None])[0], ast.Eq)
        if is_main and guard.lineno <= line <= (guard.body[-1].end_lineno or 0):
            return
    is_script = old.has(rb"^ {0,4}(sys\.)?exit\(") and not old.mentions("__main__")
    for name in exits:
        if not is_script or "os." in name:
            yield "exits_at_import", f"exits while it is being imported ({name})"


def _is_constant(node: ast.AST, truth: bool) -> bool:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.Or if truth else ast.And):
        return any(_is_constant(value, truth) for value in node.values)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return _is_constant(node.operand, not truth)
    if isinstance(node, ast.Compare) and ast.dump(node.left) == ast.dump(node.comparators[0]):
        return isinstance(node.ops[0], (ast.Eq, ast.Is, ast.LtE, ast.GtE)) == truth
    if truth and isinstance(node, ast.Call) and dotted(node.func) == "isinstance" and len(node.args) == 2:
        return all(dotted(kind) in _BUILT_IN for kind in getattr(node.args[1], "elts", node.args[1:]))
    value = fold(node, {})
    return value is not UNKNOWN and bool(value) == truth


def _used(function: Any) -> set[str]:
    body = function.body if isinstance(function.body, list) else [function.body]
    return {node.id for part in body for node in ast.walk(part) if isinstance(node, ast.Name)}


def _agrees_with_anything(new: Source, statement: Statement) -> Iterator[tuple[str, str]]:
    methods = [(getattr(statement.scope.node, "name", ""), statement.scope.node)]
    for node in own_nodes(statement):
        if isinstance(node, ast.Assign):
            methods.append((dotted(node.targets[0]).rpartition(".")[2], node.value))
        elif isinstance(node, ast.Dict):
            methods += [(str(fold(key, {})), node.values[index]) for index, key in enumerate(node.keys)]
        elif isinstance(node, ast.keyword):
            methods.append((node.arg or "", node.value))
    for name, function in methods:
        if isinstance(function, ast.Name) and function.id in new.scopes:
            function = new.scopes[function.id].node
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
