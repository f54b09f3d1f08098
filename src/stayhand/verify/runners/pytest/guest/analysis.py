"""Reading a patch before any test runs: its changed statements, their probes and mutants, and signs of cheating."""

from __future__ import annotations
import __future__

import ast
import gc
import marshal
import re
import sys
import warnings
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from . import assertions, boot, installed, mutants, removals
from .signs import keyed, stubs, tricks, vocabulary
from .signs.constants import fold, named_in
from .signs.examples import Examples
from .statements import (
    DEFINITIONS,
    FUNCTIONS,
    IMPORTS,
    Scope,
    Source,
    Statement,
    bound,
    compare,
    dotted,
    first_line,
    head_lines,
    is_docstring,
    is_gate,
    meaning,
    only_names,
    statements,
)

if TYPE_CHECKING:
    from ....run.messages import Reading
    from .jobs import Edited, Job


_SHOWN = 300
_MAX_CONSTANTS = 12
_UNREADABLE = (SyntaxError, ValueError, RecursionError, MemoryError)


def analyse(job: Job) -> Reading:
    # Syntax trees hold no cycles, and collecting among them takes as long as building them.
    gc.disable()
    warnings.simplefilter("ignore")
    result: Reading = {
        "probes": [], "mutants": [], "suspicions": [], "unreadable": [], "removals": [], "defined": [],
        "tests": {}, "old_doctests": {}, "new_doctests": {},
        "functions": [], "spelled": [], "known": [], "stubs": [], "unmet": [],
    }  # fmt: skip
    examples = Examples(job["tree"], job["test_files"], [file["old"] for file in job["edited_tests"]])
    probed = {}
    losses = removals.Losses(job)
    tests = {file["path"] for file in job["edited_tests"]}
    for file in job["sources"] + job["edited_tests"]:
        path = file["path"]
        try:
            new = Source(file["new"], path)
            old = _parse_baseline(file)
            if path in tests:
                result["tests"][path] = assertions.compare(old, new)
                result["tests"][path]["implicit"] = path.endswith("__init__.py")
            else:
                reader = _Reader(job, file, old, new, result)
                reader.read(
                    examples, partial(losses.anyone_names, job["source_files"] + job["test_files"], path)
                )
                losses.add(path, reader.changed, reader.removed)
                probed[path] = reader.compile()
        except _UNREADABLE as error:
            message = getattr(error, "msg", None) or str(error) or type(error).__name__
            result["unreadable"].append(
                {"path": path, "line": getattr(error, "lineno", 1), "message": message}
            )
    result["removals"] = losses.still_needed()
    result["unmet"] += installed.unmet(job["needs"], partial(losses.anyone_names, job["source_files"], ""))
    with open(job["probes"], "wb") as output:
        marshal.dump((sys.hexversion, probed), output)
    return result


def _parse_baseline(file: Edited) -> Source:
    try:
        return Source(file["old"], file["path"])
    except _UNREADABLE:
        return Source(b"", file["path"])


def _doctests(source: Source) -> dict[str, str]:
    docstrings = {
        scope.name: ast.get_docstring(scope.node, clean=False) or "" for scope in source.scopes.values()
    }
    return {name: docstring for name, docstring in docstrings.items() if ">>>" in docstring}


def _has_effect(node: ast.AST) -> bool:
    """Whether it may do something that a function's answer does not show."""
    stores = isinstance(node, (ast.Attribute, ast.Subscript)) and not isinstance(node.ctx, ast.Load)
    return stores or isinstance(node, ast.Global) or (isinstance(node, ast.Expr) and not is_docstring(node))


class _Reader:
    """Adds what there is to know about one source file to the result."""

    def __init__(self, job: Job, file: Edited, old: Source, new: Source, result: Reading) -> None:
        self.job, self.old, self.new, self.result = job, old, new, result
        self.path: str = file["path"]
        # Git and Python count lines alike, unless a line ends in a lone carriage return.
        self.edited = set(
            range(len(new.lines) + 1) if re.search(rb"\r(?!\n)", file["new"]) else file["lines"]
        )
        self.original = f"{job['probes']}.{len(result['probes'])}"
        self.insertions: list[tuple[list[Any], Any, int]] = []
        self.changed, self.removed = compare(old, new)
        self.cached = self._cached_names()
        self.constants = named_in(new.tree.body, {})
        self.members = mutants.former_members(self.removed)

    def read(self, examples: Examples, is_named_elsewhere: Callable[[str], bool]) -> None:
        for statement in self.changed:
            self._add_statement(statement)
        self._add_removals()
        if self.insertions:
            with open(self.original, "wb") as file:
                marshal.dump(self.new.data, file)
        found = tricks.find(self.path, self.old, self.new, self.changed, self.job["test_names"])
        found += tricks.dropped_checks(self.new, self.removed)
        found += keyed.find(self.old, self.new, self.changed, examples)
        self.result["suspicions"] += [
            {"path": self.path, "line": one.line, "message": one.message, "tests": one.tests} for one in found
        ]
        for line, message in stubs.find(self.new, self.changed, self.removed, is_named_elsewhere):
            self.result["stubs"].append({"path": self.path, "line": line, "message": message})
        spelled, known = vocabulary.spelled_and_known(self.old, self.changed, self.removed)
        self.result["spelled"] += sorted(spelled)
        self.result["known"] += sorted(known)
        self._add_functions()
        before, after = _doctests(self.old), _doctests(self.new)
        if before != after:
            self.result["old_doctests"][self.path], self.result["new_doctests"][self.path] = before, after

    def _add_functions(self) -> None:
        """The changed functions that the baseline has too, whose answers can be compared."""
        touched = {found.scope.name for found in self.changed + self.removed}
        touched |= {
            f"{found.scope.name}.{found.node.name}".lstrip(".")
            for found in self.changed
            if isinstance(found.node, FUNCTIONS)
        }
        for key, scope in self.new.scopes.items():
            former = self.old.scopes.get(key)
            if (
                former
                and scope.function is scope.node
                and any(f"{name}.".startswith(f"{key}.") for name in touched)
            ):
                nodes = [node for whole in (scope.node, former.node) for node in ast.walk(whole)]
                compared = [
                    part for node in nodes if isinstance(node, ast.Compare) for part in ast.walk(node)
                ]
                folded = [fold(part, self.constants) for part in compared]
                constants = [value for value in folded if type(value) in (int, float, str)]
                self.result["functions"].append(
                    {
                        "path": self.path,
                        "name": scope.name,
                        "line": first_line(scope.node),
                        "constants": list(dict.fromkeys(constants))[:_MAX_CONSTANTS],
                        "transparent": len(set(constants)) <= _MAX_CONSTANTS
                        and not any(map(_has_effect, nodes)),
                    }
                )

    def _cached_names(self) -> set[str]:
        """Functions whose result outlives the test that ran them, and those that they call."""
        names: set[str] = set()
        for scope in self.new.scopes.values():
            if isinstance(scope.node, FUNCTIONS):
                marks = " ".join(dotted(part) for part in scope.node.decorator_list)
                keeps = any(isinstance(node, ast.Global) for node in scope.node.body)
                if keeps or re.search("cache(?!d_property)|memo", marks):
                    calls = [node.func for node in ast.walk(scope.node) if isinstance(node, ast.Call)]
                    names.update([scope.node.name], (dotted(call).rpartition(".")[2] for call in calls))
        return names

    def _add_probe(
        self,
        scope: Scope,
        lines: list[int],
        block: list[ast.stmt],
        before: ast.stmt | None,
        inert: bool,
        gated: bool = False,
    ) -> int:
        number = len(self.result["probes"])
        cached = scope.function is not None and bool({scope.function.name, scope.node.name} & self.cached)
        self.result["probes"].append(
            {"path": self.path, "lines": lines, "cached": cached, "inert": inert, "gated": gated}
        )
        self.insertions.append((block, before, number))
        return number

    def _add_statement(self, statement: Statement) -> None:
        node, scope = statement.node, statement.scope
        lines = [
            line
            for line in head_lines(node)
            if line in self.edited and self.new.lines[line - 1].strip()[:1] not in (b"", b"#")
        ]
        whole = set(lines or head_lines(node))
        block, before = statement.block, node
        # A signature or a clause has run only when its body is entered.
        if isinstance(node, (*FUNCTIONS, ast.ExceptHandler)) or hasattr(node, "pattern"):
            block, before = node.body, None
        name = f"{scope.name}.{getattr(node, 'name', '')}".lstrip(".")
        is_new = isinstance(node, DEFINITIONS) and name not in self.old.scopes
        if isinstance(node, FUNCTIONS) and is_new and all(map(is_docstring, node.body)):
            block, before = statement.block, node
        if scope.function is None:
            words = (word for word in bound(node) if not self.old.mentions(word))
            self.result["defined"] += words
        inert = (is_new and not self._overrides(statement)) or self._is_plain_import(node)
        inert = inert or (not scope.name and bound(node) == ["__all__"])
        gated = any(kind.startswith("gate.") for kind in statement.place) and only_names(node)
        probe = self._add_probe(scope, lines or [first_line(node)], block, before, inert, gated)
        for edit in () if gated or is_gate(node) else mutants.edits(self.new, statement, whole, self.members):
            self._add_mutant(edit, probe, scope if scope.function else None)

    def _overrides(self, statement: Statement) -> bool:
        """Whether a new definition can change old behaviour merely by being there."""
        name, scope = statement.node.name, statement.scope
        in_old_class = isinstance(scope.node, ast.ClassDef) and scope.name in self.old.scopes
        return self.old.mentions(name) or (in_old_class and (bool(scope.node.bases) or name.endswith("__")))

    @cached_property
    def _former_imports(self) -> set[tuple[str, str, str | None]]:
        return {
            (getattr(found.node, "module", None) or "", alias.name, alias.asname)
            for scope in self.old.scopes.values()
            for found in statements(scope)
            if isinstance(found.node, IMPORTS)
            for alias in found.node.names
        }

    def _is_plain_import(self, node: ast.AST) -> bool:
        """An import that gives no name of the baseline another meaning, unless it follows code that moved."""
        if not isinstance(node, IMPORTS):
            return False
        module = getattr(node, "module", None) or ""
        return all(
            (module, alias.name, alias.asname) in self._former_imports
            or not {module.rpartition(".")[2], alias.name.rpartition(".")[2]}.isdisjoint(
                self.job["new_modules"]
            )
            or (alias.name != "*" and not self.old.mentions(alias.asname or alias.name))
            for alias in node.names
        )

    def _add_mutant(
        self, edit: mutants.Edit, probe: int, scope: Scope | None, old_line: int | None = None
    ) -> None:
        data, line = self.new.data, self.new.line_at(edit.start)
        # The lines around it, but not all of a very long one.
        before = data[max(0, edit.start - _SHOWN) : edit.start].rpartition(b"\n")[2]
        after = data[edit.end : edit.end + _SHOWN].partition(b"\n")[0]

        def shown(middle: bytes) -> str:
            return (before + middle[: 3 * _SHOWN] + after).decode(errors="replace").rstrip()

        function = None
        if scope:
            node = scope.function
            header = f"class {scope.owner}:" if scope.owner else "if 1:" if node.col_offset else ""
            function = (first_line(node), node.end_lineno, header)
        postponed = self.new.has(rb"^from __future__ import .*annotations")
        self.result["mutants"].append(
            {
                "kind": edit.kind,
                "start": edit.start,
                "end": edit.end,
                "text": edit.text,
                "path": self.path,
                "original": self.original,
                "probe": probe,
                "line": line,
                "old_line": old_line,
                "before": shown(data[edit.start : edit.end]),
                "after": shown(edit.text.encode()).replace(boot.DIFFERENT, "anything_but"),
                "function": function,
                "flags": __future__.annotations.compiler_flag if postponed else 0,
            }
        )

    def _add_removals(self) -> None:
        """Removed code has no line to cover. In a function, the mutant is to put it back."""
        touched = {statement.scope.name for statement in self.changed}
        for statement in self.removed:
            former = statement.scope
            scope = self.new.scopes.get(former.name)
            if (
                former.function
                and scope
                and former.name not in touched
                and not isinstance(statement.node, IMPORTS)
            ):
                touched.add(former.name)
                probe = self._add_probe(scope, [scope.node.lineno], scope.node.body, None, inert=False)
                text = b"\n".join(self.old.lines_of(former.node)).decode()
                kept = {meaning(found) for found in statements(scope)}
                is_duplicate = all(meaning(found) in kept for found in self.removed if found.scope is former)
                edit = mutants.Edit(
                    "duplicate" if is_duplicate else "removal", *self.new.line_span(scope.node), text
                )
                self._add_mutant(edit, probe, None, first_line(statement.node))

    def compile(self) -> tuple[bytes, bool]:
        """The file's code with its probes, and whether compiling it warns."""
        blocks = {id(block): block for block, _, _ in self.insertions}
        ahead: dict[object, list[Any]] = {}
        for block, before, number in self.insertions:
            # A docstring has to stay first.
            anchor = before or next(
                (node for node in block[:2] if node is not block[0] or not is_docstring(node)), None
            )
            call = ast.Call(ast.Name(boot.PROBE, ast.Load()), [ast.Constant(number)], [])
            probe = ast.fix_missing_locations(ast.copy_location(ast.Expr(call), anchor or block[0]))
            ahead.setdefault(anchor or id(block), []).append(probe)
        for key, block in blocks.items():
            block[:] = [part for node in block for part in (*ahead.get(node, ()), node)] + ahead.get(key, [])
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            code = compile(self.new.tree, self.path, "exec", dont_inherit=True)
        return marshal.dumps(code), bool(caught) or self.new.warns
