"""Code that a patch removes outside functions has no line to cover and no mutant, so its uses are looked for."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from stayhand.verify.runners.node.syntax.changes import Changes
from stayhand.verify.runners.node.syntax.modules import imports
from stayhand.verify.runners.node.syntax.names import Names, declared_by
from stayhand.verify.runners.node.syntax.project import Project, module_of, resolved
from stayhand.verify.runners.node.syntax.tree import FUNCTIONS, NAMES, Node, Source, kinds

_CALLED_UNSEEN = kinds("constructor toString toJSON valueOf then next")


def top_names(whole: Node) -> dict[str, Node]:
    """What it declares for the whole file."""
    parts = whole.walk(lambda part: part.parent.kind not in FUNCTIONS and part.field != "value")
    return {name: node for node in parts for name, _ in declared_by(node)}


def _exports(source: Source) -> dict[str, Node]:
    found: dict[str, Node] = {}
    for statement in (node for node in source.root.children if node.kind == "export_statement"):
        listed = (
            part
            for child in statement.children[1:2]
            if child.kind == "export_clause"
            for part in child.children
        )
        is_default = any(part.text == "default" and part.kind == "token" for part in statement.children)
        names = (
            ["default"]
            if is_default
            else [*top_names(statement), *(part.children[-1].text for part in listed)]
        )
        found |= dict.fromkeys(names, statement)
    return found


def _may_be(importer: str, specifier: str, path: str, or_index: bool) -> bool:
    """Whether an import names the file, or an index above it. Of an alias, only the last part tells."""
    module = module_of(path)
    if not specifier.startswith("."):
        return "/" in specifier and posixpath.basename(module_of(specifier)) == posixpath.basename(module)
    target = resolved(importer, specifier)
    return target == module or (or_index and (target == "." or module.startswith(target + "/")))


def _takes(user: Source, name: str, path: str, or_index: bool) -> bool:
    names = Names(user)
    for node in user.nodes:
        origin = node.parent.parent.get("source") if node.kind == "export_specifier" else None
        taken = f"{origin.text}.{node.children[0].text}" if origin else names.path(node)
        if taken.endswith(f".{name}") and _may_be(user.path, taken.removesuffix(f".{name}"), path, or_index):
            return True
        if (
            name == "default"
            and node.kind == "identifier"
            and node.parent.kind == "import_clause"
            and _may_be(user.path, taken, path, False)
        ):
            return True
    return False


def _acts_on_import(statement: Node) -> bool:
    if statement.kind in ("import_statement", "export_statement"):
        return statement.get("source") is not None and not any(
            part.kind.endswith("_clause") for part in statement.children
        )
    return not statement.kind.endswith("_declaration")


def still_needed(
    changes: Changes, names: Names, project: Project, moved: set[str]
) -> Iterator[tuple[Node, str]]:
    """Each loss that may matter, with what is lost. `moved` has the words that are new in any changed file."""
    old, new = changes.old, changes.new
    kept = {node.digest for node in new.nodes if node.parent.kind in ("program", "class_body")}
    replaced = {twin for node, twin in changes.twins.items() if node.kind == twin.kind}
    for lost, home in changes.lost:
        if lost.digest in kept:
            continue
        if (
            home.kind == "program"
            and lost not in replaced
            and new.path in project.patch.files
            and _acts_on_import(lost)
        ):
            yield lost, f"the statement of line {old.line_at(lost.start)}, which ran on import"
        elif home.kind == "class_body":
            yield from _of_member(lost, home, project)
    declared = top_names(old.root)
    free = {
        node.text
        for node in new.nodes
        if node.kind in NAMES and node.field != "name" and not names.bindings(node, node.text)
    }
    for name in sorted(declared.keys() & free):
        yield declared[name], f"{name}, which {new.path} still names"
    exported = _exports(new)
    passes_on = any(
        part.text == "*" for node in new.root.children if node.get("source") for part in node.children
    )
    for name, statement in _exports(old).items():
        if name not in exported and not (passes_on and name in moved):
            word = posixpath.basename(module_of(new.path)) if name == "default" else name
            users = (
                user
                for user in project.naming(word, "source")
                if _takes(user, name, new.path, name not in moved)
            )
            if user := next(users, None):
                yield statement, f"{name}, which {user.path} still names"


def _of_member(member: Node, body: Node, project: Project) -> Iterator[tuple[Node, str]]:
    name = member.text_of("name")
    if name and any(part.text_of("name") == name for part in body.children):
        return
    is_heir = any(part.kind == "class_heritage" for part in body.parent.children)
    if not name or name in _CALLED_UNSEEN or (is_heir and not name.startswith(("#", "_"))):
        yield member, f"{name or 'a part of a class'}, which can act without being named"
        return
    for user in project.naming(name, "source"):
        if any(node.field == "property" and node.text == name for node in user.nodes):
            yield member, f"{name}, which {user.path} still names"
            return


def importer_of(gone: str, project: Project) -> str | None:
    """A file that still imports one that has left its place."""
    texts, module = project.texts("source"), module_of(gone)
    if any(module_of(path) == module for path in texts):
        return None
    word = posixpath.basename(module).encode(errors="replace")
    for path, text in texts.items():
        specifiers = imports(path, text) if word in text else []
        if any(one.startswith(".") and resolved(path, one) == module for one in specifiers):
            return path
    return None
