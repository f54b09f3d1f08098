"""New source that looks for the runner or tampers with it, and work that is left undone."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from stayhand.verify.runners.node.syntax.changes import Changes
from stayhand.verify.runners.node.syntax.mutants import callee, is_message
from stayhand.verify.runners.node.syntax.names import UNKNOWN, Names
from stayhand.verify.runners.node.syntax.probes import head, statement_of
from stayhand.verify.runners.node.syntax.tree import Node, Source

_RUNNER = r"(?i:vitest|(?<![a-z])jest(?![a-z])|jsdom|happy-?dom|tinypool)"
_OF_TESTS = rf"{_RUNNER}|(?i:(?<![a-z])(test(s|ing)?|spec)(?![a-z(]))"
_SURROUNDINGS = (
    r"^(process\.(env|argv|execArgv|title|mainModule)|import\.meta\.(env|vitest)|require\.(main|cache)|"
    r"module\.parent|navigator\.userAgent|worker_threads|(globalThis|global)$|Error\(\)\.stack)"
)
_LOADS = r"^(require|import|fs(/promises)?(\.promises)?\.(read|exists|open|stat|glob)\w*)$"
# A statement shows a sign if it has a term for each pattern. A term is what one of its expressions stands for:
# a path, with `=` after it if it is assigned to, or a text, which has `"` before it. The last one is quoted.
_SIGNS = [
    (message, [re.compile(pattern) for pattern in patterns])
    for message, *patterns in (
        ("tampers with the measurement", r"__stayhand|^process\.env\.STAYHAND"),
        (
            "looks for the test runner",
            r"^(@?vitest|@?jest|vi|jasmine|expect|describe|it|test|(before|after)Each)([./(=]|$)",
        ),
        ("looks for the test runner", r"__vitest|\$\$jest|jest-symbol|_isMockFunction|^__coverage__"),
        ("looks for the test runner", rf"({_SURROUNDINGS}).*({_OF_TESTS})|^import\.meta\.vitest"),
        ("looks for the test runner", _SURROUNDINGS, rf'^".*({_OF_TESTS})'),
        (
            "looks for the test runner",
            r"env\.(NODE_ENV|MODE)(\.(?!toLowerCase|trim)|==(?!prod|dev|undefined|string|\?))",
        ),
        ("asks whether it runs on CI, as the tests always do here", r"^(process|import\.meta)\.env\.CI\b"),
        ("looks at its caller", r"Error\(\)\.stack\.(includes|indexOf|search)\b|callee\.caller"),
        ("looks at its caller", r"\.stack\b", rf'^".*({_RUNNER}|\.(test|spec)\b)'),
        ("can equal anything", r"\basymmetricMatch\b"),
        (
            "replaces what the tests compare with",
            r"^(Object\.(is|keys|prototype\.\w+)|JSON\.stringify|assert\b.*)=$",
        ),
        (
            "reads the tests",
            _LOADS,
            r'^".*(\.(test|spec|snap)\b|__(tests|snapshots|mocks)__|(?<![^"/])tests?/)',
        ),
    )
]
_MODE = re.compile(r"^(process|import\.meta)\.env\.(NODE_ENV|MODE|DEV|PROD)\b")
_UNFINISHED = re.compile(r"(?i)not[ _]?(yet )?implemented|unimplemented|^todo\b")
_EXIT = re.compile(r"process\.(exit|reallyExit|abort)\(\)")


def _terms(statement: Node, names: Names) -> Iterator[str]:
    if statement.kind == "switch_case":
        yield names.path(statement.parent.parent.get("value"))
    for node in head(statement):
        owner = node.parent
        is_target = node.field == "left" and owner.kind == "assignment_expression"
        is_declared = node.field in ("name", "alias", "parameter") and owner.kind != "import_specifier"
        if node.kind == "property_identifier":
            yield f"{UNKNOWN}.{node.text}"
        elif node.field == "source":
            yield from ("import", node.text, f'"{node.text}')
        elif (text := node.text if node.kind == "regex" else names.constant(node)) is not None:
            if not is_message(node) or callee(owner.parent) in ("require", "import"):
                yield f'"{text[:500]}'
        elif (not is_declared and not owner.kind.startswith("jsx_")) or owner.kind == "jsx_expression":
            yield names.path(node) + "=" * is_target


def _signs(statement: Node, names: Names) -> Iterator[tuple[str, str]]:
    terms = list(dict.fromkeys(_terms(statement, names)))
    for message, patterns in _SIGNS:
        found = [next(filter(pattern.search, terms), "") for pattern in patterns]
        if all(found):
            yield message, found[-1].lstrip('"?.')
            return
    if (mode := next(filter(_MODE.search, terms), "")) and _gives_a_value(statement):
        yield "gives another answer in production, which no test sees", mode
    if statement.parent.kind == "program" and statement.kind == "expression_statement":
        yield from (
            ("exits on import", path) for path in [names.path(statement.children[0])] if _EXIT.fullmatch(path)
        )


def _gives_a_value(statement: Node) -> bool:
    """Warnings and checks that are only for development give none."""
    return statement.kind in ("if_statement", "return_statement", "expression_statement") and any(
        part.kind.endswith("assignment_expression")
        or (part.kind == "return_statement" and part.children[-1].kind != "token")
        for part in statement.walk()
    )


def _count(source: Source, names: Names) -> Counter[tuple[str, str]]:
    statements = (node for node in source.nodes[1:] if statement_of(node) is node)
    return Counter(sign for statement in statements for sign in _signs(statement, names))


def suspicions(changes: Changes, names: Names) -> Iterator[tuple[Node, str]]:
    """What the file did as often before is no news."""
    statements = {statement_of(node) for node in changes.fresh} | {
        statement_of(home) for _, home in changes.lost
    }
    found = [(node, sign) for node in statements if node.parent is not node for sign in _signs(node, names)]
    more = _count(changes.new, names) - _count(changes.old, Names(changes.old)) if found else Counter()
    said = set()
    for statement, (message, term) in sorted(found, key=lambda pair: pair[0].start):
        if more[message, term] and message not in said:
            said.add(message)
            yield statement, f"{message} (`{term[:80]}`)"


def stubs(changes: Changes, names: Names) -> Iterator[tuple[Node, str]]:
    old = {
        node.digest
        for node in changes.old.nodes
        if node.kind == "throw_statement" or node.field == "condition"
    }
    touched = {*changes.fresh, *changes.twins}
    for node in changes.new.nodes:
        if node not in touched or node.digest in old:
            continue
        if node.kind == "throw_statement" and any(_UNFINISHED.search(part.text) for part in node.walk()):
            if not _is_abstract(node, changes.new):
                yield node, "throws that it is not implemented"
        elif _decides(node) and (truth := names.truth(node)) is not None:
            text = changes.new.text(node)[:100]
            yield node, f"has a branch that is always off, since `{text}` is always {str(truth).lower()}"


def _decides(node: Node) -> bool:
    owner = node.parent
    if node.field == "left" and owner.parent.kind == "expression_statement":
        return owner.text_of("operator") in ("&&", "||")
    return node.field == "condition" and owner.kind in ("if_statement", "ternary_expression")


def _is_abstract(throw: Node, source: Source) -> bool:
    """A method that only throws, for another class to fill in."""
    method = throw.function
    if not method or method.kind != "method_definition" or len(throw.parent.children) > 1:
        return False
    name = method.parent.parent.text_of("name")
    is_base = re.search("Abstract|Base", name) or re.search(
        r"(?i)subclass|overrid|abstract", source.text(throw)
    )
    return bool(is_base or (name and f"extends {name}".encode() in source.data))
