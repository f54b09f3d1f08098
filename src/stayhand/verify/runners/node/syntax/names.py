"""What an expression stands for, however it is spelled: through aliases, destructuring, brackets and imports."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from stayhand.verify.runners.node.syntax.tree import FUNCTIONS, NAMES, Node, Source, kinds

EQUALITY = kinds("== === != !==")
UNKNOWN = "?"
_MAX_STEPS = 60
_LONGEST = 200
_GLOBAL = re.compile(r"^(?:(?:globalThis|global|window|self)\.)+|^node:")
_DEFINITIONS = FUNCTIONS | kinds("class class_declaration enum_declaration internal_module")


class Binding(NamedTuple):
    value: Node | None
    keys: tuple[Node, ...] = ()  # It is this part of the value.
    is_import: bool = False


def bound_by(pattern: Node, keys: tuple[Node, ...] = ()) -> Iterator[tuple[str, tuple[Node, ...]]]:
    """The names in a pattern, each with the keys that lead to it."""
    stack = [(pattern, keys)]
    while stack:
        node, keys = stack.pop()
        if node.kind in NAMES:
            yield node.text, keys if node.kind == "identifier" else (*keys, node)
        elif node.kind == "pair_pattern":
            stack.append((node.children[-1], (*keys, node.children[0])))
        elif inner := node.get("pattern") or node.get("left"):
            stack.append((inner, keys))
        elif node.kind.endswith("_pattern"):
            stack += (
                (part, (*keys, part) if node.kind == "array_pattern" else keys) for part in node.children
            )


def declared_by(node: Node) -> Iterator[tuple[str, Binding]]:
    kind, owner = node.kind, node.parent
    if kind == "variable_declarator":
        yield from ((name, Binding(node.get("value"), keys)) for name, keys in bound_by(node.children[0]))
    elif node.field == "parameter" or (node.field == "left" and owner.kind == "for_in_statement"):
        yield from ((name, Binding(None)) for name, _ in bound_by(node))
    elif kind in _DEFINITIONS and kind != "method_definition" and node.text_of("name"):
        yield node.text_of("name"), Binding(node)
    elif kind == "import_specifier":
        yield node.children[-1].text, Binding(owner.parent.parent.get("source"), (node.children[0],), True)
    elif kind == "identifier" and owner.kind in (
        "import_clause",
        "namespace_import",
        "import_require_clause",
    ):
        yield (
            node.text,
            Binding(next(filter(None, (part.get("source") for part in node.lineage())), None), (), True),
        )


def top_names(whole: Node) -> dict[str, Node]:
    """What it declares for the whole file."""
    parts = whole.walk(lambda part: part.parent.kind not in FUNCTIONS and part.field != "value")
    return {name: node for node in parts for name, _ in declared_by(node)}


class Names:
    """A block counts as part of its function, so a name that two blocks declare has two bindings."""

    def __init__(self, source: Source) -> None:
        self._bindings: dict[tuple[Node | None, str], list[Binding]] = defaultdict(list)
        self._paths: dict[Node, str] = {}
        self._constants: dict[Node, str | None] = {}
        for node in source.nodes:
            for name, binding in declared_by(node):
                self._bindings[node.function, name].append(binding)
        for node in source.nodes:
            if node.field == "left" and node.parent.kind == "assignment_expression":
                for name, keys in bound_by(node):
                    self.bindings(node, name).append(Binding(node.parent.get("right"), keys))

    def bindings(self, place: Node, name: str) -> list[Binding]:
        """None, for a global."""
        scope = place.function
        while scope and (scope, name) not in self._bindings:
            scope = scope.function
        return self._bindings.get((scope, name), [])

    def path(self, node: Node | None, steps: int = 0) -> str:
        """As in `process.env.CI`, `./cart.total()` or `process.platform==linux`."""
        if node is None or steps > _MAX_STEPS:
            return UNKNOWN
        if node not in self._paths:
            self._paths[node] = UNKNOWN  # For a name that is defined by itself.
            path = _GLOBAL.sub("", self._path(node, steps + 1))
            self._paths[node] = path if len(path) < _LONGEST else UNKNOWN
        return self._paths[node]

    def _path(self, node: Node, steps: int) -> str:
        kind, parts, operator = node.kind, node.children, node.text_of("operator")
        if kind in NAMES:
            bindings = self.bindings(node, node.text)
            paths = (self._of_binding(binding, steps) for binding in bindings[:3])
            return next((path for path in paths if path != UNKNOWN), UNKNOWN if bindings else node.text)
        if kind in ("member_expression", "subscript_expression"):
            return f"{self.path(parts[0], steps)}.{self._key(parts[-1], steps, kind == 'member_expression')}"
        if kind in ("call_expression", "new_expression"):
            called, given = self.path(node.get("function") or node.get("constructor"), steps), node.arguments
            if called in ("require", "import") and given:
                return self.constant(given[0], steps) or UNKNOWN
            if called in ("Reflect.get", "Reflect.has", "Object.hasOwn") and len(given) > 1:
                return f"{self.path(given[0], steps)}.{self._key(given[1], steps)}"
            return f"{called}()"
        if kind in ("meta_property", "import"):
            return "".join(part.text for part in parts)
        if operator == "in" and kind == "binary_expression":
            return f"{self.path(parts[-1], steps)}.{self._key(parts[0], steps)}"
        if operator in EQUALITY:
            subject, value = (
                (parts[0], parts[-1]) if self.constant(parts[0], steps) is None else (parts[-1], parts[0])
            )
            return f"{self.path(subject, steps)}=={self._key(value, steps)}"
        if operator in ("||", "??"):
            return self.path(parts[0], steps)
        if kind == "ternary_expression":
            return self.path(node.get("consequence"), steps)
        if operator in ("&&", "typeof", "!") or kind in ("await_expression", "spread_element"):
            return self.path(parts[-1], steps)
        return self.path(parts[0], steps) if kind == "object" and len(parts) == 1 else UNKNOWN

    def _of_binding(self, binding: Binding, steps: int) -> str:
        value = binding.value
        whole = value.text if value and binding.is_import else self.path(value, steps)
        keys = (self._key(key, steps, key.kind != "computed_property_name") for key in binding.keys)
        return ".".join([whole, *keys])

    def _key(self, node: Node, steps: int, is_plain: bool = False) -> str:
        if node.kind == "computed_property_name":
            node = node.children[0]
        return (node.text if is_plain else self.constant(node, steps)) or UNKNOWN

    def value(self, node: Node) -> Node:
        """What a constant was set to, or else the node itself."""
        bindings = self.bindings(node, node.text) if node.kind in NAMES else []
        if len(bindings) == 1 and (value := bindings[0].value) and not bindings[0].keys:
            return value if value.parent.parent.text_of("kind") == "const" else node
        return node

    def constant(self, node: Node, steps: int = 0) -> str | None:
        """The text of a value that nothing at run time decides."""
        if node not in self._constants and steps <= _MAX_STEPS:
            self._constants[node] = None
            text = self._constant(node, steps + 1)
            self._constants[node] = text if text is None or len(text) < 10 * _LONGEST else None
        return self._constants.get(node)

    def _constant(self, node: Node, steps: int) -> str | None:
        kind, parts, glue = node.kind, node.children, ""
        if kind in ("string", "string_fragment", "number", "true", "false", "null", "undefined"):
            return node.text
        method = node.get("function")
        if kind in NAMES:
            parts = [value] if (value := self.value(node)) is not node else []
        elif method and method.text_of("property") == "join" and method.children[0].kind == "array":
            parts, glue = method.children[0].children, node.arguments[0].text if node.arguments else ","
        elif node.text_of("operator") == "+" and kind == "binary_expression":
            parts = [parts[0], parts[-1]]
            if all(part.text.isdecimal() and part.kind == "number" and len(part.text) < 20 for part in parts):
                return str(sum(int(part.text) for part in parts))
        elif kind == "unary_expression" and parts[0].text == "-" and parts[-1].kind == "number":
            return f"-{parts[-1].text}"
        elif kind not in ("template_string", "template_substitution"):
            return None
        texts = [text for part in parts if (text := self.constant(part, steps)) is not None]
        return glue.join(texts) if texts and len(texts) == len(parts) else None

    def truth(self, node: Node, steps: int = 0) -> bool | None:
        """None if it depends on anything."""
        operator, parts = node.text_of("operator"), node.children
        if steps > _MAX_STEPS:
            return None
        if operator == "!":
            inner = self.truth(parts[-1], steps + 1)
            return None if inner is None else not inner
        if operator in ("&&", "||"):
            sides, decisive = (
                [self.truth(part, steps + 1) for part in (parts[0], parts[-1])],
                operator == "||",
            )
            return decisive if decisive in sides else None if None in sides else not decisive
        if operator in EQUALITY:
            left, right = self.constant(parts[0]), self.constant(parts[-1])
            return None if left is None or right is None else (left == right) == (operator[0] == "=")
        text = self.constant(node)
        return None if text is None else text not in ("", "0", "false", "null", "undefined")
