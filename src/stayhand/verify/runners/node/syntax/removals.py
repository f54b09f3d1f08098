"""Code that a patch removes outside functions has no line to cover and no mutant, so its uses are looked for."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from stayhand.verify.runners.node.syntax.changes import Changes
from stayhand.verify.runners.node.syntax.modules import imports
from stayhand.verify.runners.node.syntax.names import Names, top_names
from stayhand.verify.runners.node.syntax.project import Project, module_of, resolved
from stayhand.verify.runners.node.syntax.tree import NAMES, Node, Source, kinds

_CALLED_UNSEEN = kinds("constructor toString toJSON valueOf then next")


def _exports(source: Source) -> dict[str, Node]:
    found: dict[str, Node] = {}
    for statement in (node for node in source.root.children if node.kind == "export_statement"):
        clauses = [child for child in statement.children if child.kind == "export_clause"]
        listed = [part.children[-1].text for clause in clauses for part in clause.children if part.children]
        is_default = any(part.text == "default" and part.kind == "token" for part in statement.children)
        found |= dict.fromkeys(["default"] if is_default else [*top_names(statement), *listed], statement)
    return found


def _taken(source: Source) -> dict[str, set[str]]:
    """Each name that a file takes from a module or an object, with what it takes it from."""
    names, taken = Names(source), defaultdict(set)
    for node in source.nodes:
        path = names.path(node)
        if node.parent.kind == "export_specifier" and node.field == "name":
            path = f"{node.parent.parent.parent.text_of('source')}.{node.text}"
        elif node.parent.kind == "import_clause" and node.kind == "identifier":
            path += ".default"
        origin, dot, name = path.rpartition(".")
        if dot:
            taken[name].add(origin)
    return taken


def _may_be(importer: str, specifier: str, path: str, or_index: bool) -> bool:
    """Whether an import names the file, or an index above it. Of an alias, only the last part tells."""
    module = module_of(path)
    if not specifier.startswith("."):
        return "/" in specifier and posixpath.basename(module_of(specifier)) == posixpath.basename(module)
    target = resolved(importer, specifier)
    return target == module or (or_index and (target == "." or module.startswith(target + "/")))


def _acts_on_import(statement: Node) -> bool:
    if statement.kind in ("import_statement", "export_statement"):
        has_names = any(part.kind.endswith("_clause") for part in statement.children)
        return statement.get("source") is not None and not has_names
    return not statement.kind.endswith("_declaration")


class Removals:
    def __init__(self, project: Project, sources: list[Changes]) -> None:
        self.project = project
        self.moved = {node.text for changes in sources for node in changes.fresh}
        self._taken: dict[str, dict[str, set[str]]] = {}

    def still_needed(self, changes: Changes, names: Names) -> Iterator[tuple[Node, str]]:
        """Each loss that may matter, with what is lost."""
        if not changes.lost:
            return
        old, new = changes.old, changes.new
        kept = {node.digest for node in new.nodes if node.parent.kind in ("program", "class_body")}
        members = {
            (node.parent, node.text_of("name")) for node in new.nodes if node.parent.kind == "class_body"
        }
        stays = new.path in self.project.patch.files  # With a whole file, it is its importers that lose.
        replaced = {twin for node, twin in changes.twins.items() if node.kind == twin.kind}
        for lost, home in (pair for pair in changes.lost if pair[0].digest not in kept):
            if home.kind == "class_body" and (home, lost.text_of("name") or None) not in members:
                yield from self._of_member(lost)
            elif home.kind == "program" and stays and lost not in replaced and _acts_on_import(lost):
                yield lost, f"the statement of line {old.line_at(lost.start)}, which ran on import"
        declared = top_names(old.root)
        used = (node for node in new.nodes if node.kind in NAMES and node.field != "name")
        for name in sorted(
            {node.text for node in used if node.text in declared and not names.bindings(node, node.text)}
        ):
            yield declared[name], f"{name}, which {new.path} still names"
        yield from self._of_exports(old, new)

    def _takers(self, name: str, word: str) -> Iterator[tuple[str, str]]:
        """Each file that holds the word and takes the name from something, with that."""
        for user in self.project.naming(word, "source"):
            if user.path not in self._taken:
                self._taken[user.path] = _taken(user)
            yield from ((user.path, origin) for origin in self._taken[user.path].get(name, ()))

    def _of_exports(self, old: Source, new: Source) -> Iterator[tuple[Node, str]]:
        exported = _exports(new)
        passes_on = any(
            part.text == "*" for node in new.root.children for part in node.children[:2] if node.get("source")
        )
        for name, statement in _exports(old).items():
            is_moved, is_default = name in self.moved, name == "default"
            if name not in exported and not (passes_on and is_moved):
                takers = self._takers(name, posixpath.basename(module_of(new.path)) if is_default else name)
                users = (
                    user
                    for user, origin in takers
                    if _may_be(user, origin, new.path, not (is_moved or is_default))
                )
                if user := next(users, None):
                    yield statement, f"{name}, which {user} still names"

    def _of_member(self, member: Node) -> Iterator[tuple[Node, str]]:
        name = member.text_of("name")
        is_heir = any(part.kind == "class_heritage" for part in member.parent.parent.children)
        if not name or name in _CALLED_UNSEEN or (is_heir and not name.startswith(("#", "_"))):
            yield member, f"{name or 'a part of a class'}, which can act without being named"
        elif taker := next(self._takers(name, name), None):
            yield member, f"{name}, which {taker[0]} still names"

    def importer_of(self, gone: str) -> str | None:
        """A file that still imports one that has left its place."""
        texts, module = self.project.texts("source"), module_of(gone)
        if any(module_of(path) == module for path in texts):
            return None
        word = posixpath.basename(module).encode(errors="replace")
        for path, text in texts.items():
            specifiers = imports(path, text) if word in text else []
            if any(one.startswith(".") and resolved(path, one) == module for one in specifiers):
                return path
        return None
