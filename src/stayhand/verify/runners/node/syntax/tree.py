"""A file as it runs: its syntax tree, less types, comments and formatting.

Two nodes with one digest are the same code, however each was written. Every node keeps its place in the file.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from hashlib import blake2b
from typing import TYPE_CHECKING

from stayhand.core.errors import InputError

if TYPE_CHECKING:
    import tree_sitter

MAX_DEPTH = 300


def kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


FUNCTIONS = kinds(
    "function_declaration function_expression generator_function generator_function_declaration "
    "arrow_function method_definition"
)
LITERALS = kinds("string number true false null undefined regex jsx_text")
NAMES = kinds("identifier shorthand_property_identifier shorthand_property_identifier_pattern")
_TYPES = kinds(
    "type_annotation type_predicate_annotation asserts_annotation type_arguments type_parameters "
    "type_alias_declaration interface_declaration ambient_declaration implements_clause function_signature "
    "method_signature abstract_method_signature index_signature override_modifier"
)
_LAYOUT = kinds("html_comment hash_bang_line empty_statement")
# What a node's kind says already, or what only the compiler reads.
_SILENT = kinds("( ) { } [ ] , ; : ` ${ => ? else abstract")
_WRAPPERS = kinds(
    "parenthesized_expression as_expression satisfies_expression non_null_expression type_assertion "
    "instantiation_expression optional_chain"
)
_NEED_CONTENT = kinds("class_heritage jsx_expression export_clause expression_statement")
_WITH_BODY = kinds("if_statement for_statement for_in_statement while_statement do_statement")
_SAME_KIND = {"abstract_class_declaration": "class_declaration", "optional_parameter": "required_parameter"}
_ONLY_TYPES = re.compile(rb"(?:import|export)\s+type(?:\s*[{*]|\s+(?!from\b)\w)")
_ESCAPE = re.compile(r"\\(?:u\{(\w+)\}|u(\w{4})|x(\w\w)|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}


class Unreadable(Exception):
    def __init__(self, offset: int, message: str) -> None:
        super().__init__(message)
        self.offset = offset


class Node:
    __slots__ = ("children", "digest", "end", "field", "function", "kind", "parent", "start", "text")

    def __init__(self, kind: str, start: int, end: int, children: list[Node], text: str = "") -> None:
        self.kind, self.start, self.end, self.children = kind, start, end, children
        self.text = text  # Of a leaf; a string's value.
        self.field = ""  # Its role in its parent.
        self.parent = self  # Only the root is its own.
        self.function: Node | None = None  # The nearest one around it.
        self.digest = b""

    def get(self, field: str) -> Node | None:
        for child in self.children:
            if child.field == field:
                return child
        return None

    def text_of(self, field: str) -> str:
        child = self.get(field)
        return child.text if child else ""

    @property
    def arguments(self) -> list[Node]:
        given = self.get("arguments")
        return [] if given is None else given.children if given.kind == "arguments" else [given]

    def walk(self, enters: Callable[[Node], bool] | None = None) -> Iterator[Node]:
        """Itself and what it holds, in the file's order, without the parts that `enters` refuses."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            if node.children:
                stack += filter(enters, node.children[::-1]) if enters else node.children[::-1]

    def lineage(self) -> Iterator[Node]:
        """Itself and each node around it, but for the root."""
        node = self
        while node.parent is not node:
            yield node
            node = node.parent


@cache
def _language(with_jsx: bool) -> tree_sitter.Language:
    try:
        import tree_sitter
        import tree_sitter_typescript as grammar
    except ImportError:
        raise InputError(
            "NO_PARSER", "Reading TypeScript and JavaScript needs a parser: pip install 'stayhand[node]'."
        ) from None
    return tree_sitter.Language(grammar.language_tsx() if with_jsx else grammar.language_typescript())


def parse(path: str, data: bytes) -> tree_sitter.Tree:
    language = _language(not path.endswith("ts"))  # There `<T>x` is a cast.
    import tree_sitter

    return tree_sitter.Parser(language).parse(data)


def unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        try:
            return (
                _ESCAPED.get(escape[4], escape[4])
                if escape[4]
                else chr(int(escape[escape.lastindex or 0], 16))
            )
        except (ValueError, OverflowError):
            return escape[0]

    return _ESCAPE.sub(character, text)


class Source:
    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.data = path, data
        self.is_typed = path.endswith(("ts", "tsx")) or b"@flow" in data
        top = parse(path, data).root_node
        self._end = 0  # Of the last code read. The parser counts a comment after a statement as part of it.
        self.errors = list(self._errors(top))
        self.root = Node("program", 0, len(data), self._children(top.walk(), top.type, 0))
        if top.is_error:
            self.root.children = [Node("ERROR", 0, len(data), self.root.children)]
        if self.is_typed:
            self._drop_imported_types()
        self.nodes = list(self.root.walk())
        for node in self.nodes:
            for child in node.children:
                child.parent, child.function = node, node if node.kind in FUNCTIONS else node.function
        for node in reversed(self.nodes):
            parts = [child.field.encode() + b":" + child.digest for child in node.children]
            own = f"{node.kind} {len(parts)} {node.text}".encode(errors="surrogatepass")
            node.digest = blake2b(own + b"".join(parts), digest_size=16).digest()

    def text(self, node: Node) -> str:
        return self.data[node.start : node.end].decode(errors="replace")

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer(b"\n", self.data))]

    @cached_property
    def words(self) -> Counter[str]:
        """Its names and literals."""
        return Counter(node.text for node in self.nodes if node.text)

    def _errors(self, top: tree_sitter.Node) -> Iterator[tuple[int, str]]:
        """Where the grammar gave up, and on what."""
        stack = [top]
        while stack:
            node = stack.pop()
            if node.is_missing:
                yield node.start_byte, f"`{node.type}` is missing"
            elif node.is_error:
                tokens = [part for part in node.children if not part.child_count] or [node]
                shown = b" ".join(self.data[part.start_byte : part.end_byte] for part in tokens[:8])
                yield node.start_byte, f"unexpected `{' '.join(shown[:60].decode(errors='replace').split())}`"
            if (
                not _ONLY_TYPES.match(self.data, node.start_byte)
                or node.type != "export_statement"
                or not node.child_by_field_name("source")
            ):
                stack += (child for child in reversed(node.children) if child.has_error)

    def _children(self, cursor: tree_sitter.TreeCursor, kind: str, depth: int) -> list[Node]:
        children: list[Node] = []
        previous, more = "", cursor.goto_first_child()
        if not more:
            return children
        while more and (raw := cursor.node):
            inner = raw.type
            if inner in _SILENT:
                self._end = raw.end_byte
                if inner == "," and previous in ("[", ",") and kind.startswith("array"):
                    children.append(Node("hole", self._end - 1, self._end - 1, []))
            elif inner != "comment" and (node := self._child(cursor, raw, kind, depth)):
                children += node.children if node.kind == "formal_parameters" else (node,)
            previous = previous if inner == "comment" else inner
            more = cursor.goto_next_sibling()
        cursor.goto_parent()
        return children

    def _child(
        self, cursor: tree_sitter.TreeCursor, raw: tree_sitter.Node, owner: str, depth: int
    ) -> Node | None:
        kind, field, start, end = raw.type, cursor.field_name or "", raw.start_byte, raw.end_byte
        if depth > MAX_DEPTH:
            raise Unreadable(start, f"it nests more than {MAX_DEPTH} deep")
        self._end, node = end, None
        if kind in ("accessibility_modifier", "readonly"):
            # Either one makes a parameter a property, and both together do no more.
            before = raw.prev_sibling if owner.endswith("_parameter") else None
            is_first = owner.endswith("_parameter") and not (
                before and before.type == "accessibility_modifier"
            )
            node = Node("property", start, end, []) if is_first else None
        elif not raw.is_named:
            node = Node("token", start, end, [], kind) if kind != "!" or field else None
        elif kind in _LAYOUT or (kind in _TYPES and self.is_typed):
            pass
        elif kind in LITERALS or not raw.child_count:
            node = self._leaf(kind, field, start, end, owner)
        else:
            parts = self._children(cursor, kind, depth + 1)
            node = self._branch(Node(_SAME_KIND.get(kind, kind), start, self._end, parts), field)
        is_body = owner == "else_clause" or (owner in _WITH_BODY and field in ("body", "consequence"))
        if is_body and kind != "statement_block":
            node = Node("statement_block", start, self._end, [node] if node else [])
        if node:
            node.field = "parameter" if owner == "formal_parameters" else field
        return node

    def _leaf(self, kind: str, field: str, start: int, end: int, owner: str) -> Node | None:
        text = self.data[start:end].decode(errors="surrogateescape").replace("\r\n", "\n")
        if kind == "string":
            text = text[1:-1] if owner == "jsx_attribute" else unescaped(text[1:-1])
            kind = "property_identifier" if field == "key" else kind
        elif kind == "number":
            text = re.sub(r"(?<=\d)\.0*$", "", re.sub(r"^\.", "0.", text.lower().replace("_", "")))
        elif kind == "jsx_text":
            lines = text.split("\n")
            if len(lines) > 1:
                lines = [
                    lines[0].rstrip(" \t"),
                    *(line.strip(" \t") for line in lines[1:-1]),
                    lines[-1].lstrip(" \t"),
                ]
            if not (text := " ".join(filter(None, lines))):
                return None
        return Node(kind, start, end, [], text)

    def _branch(self, node: Node, field: str) -> Node | None:
        """What is left of a node whose parts have lost their types."""
        kind, parts = node.kind, node.children
        if kind == "template_string" and field != "arguments" and not any(part.children for part in parts):
            return self._leaf("string", field, node.start, node.end, "")
        if not parts:
            return None if kind in _NEED_CONTENT else node
        if kind in _WRAPPERS:
            ends_chain = field in ("object", "function") and any(
                part.text == "?." for part in parts[0].children
            )
            return node if ends_chain and kind == "parenthesized_expression" else parts[0]
        if kind == "required_parameter" and len(parts) == 1:
            return None if parts[0].kind == "this" else parts[0]
        if kind == "new_expression" and not node.arguments:
            node.children = [part for part in parts if part.kind != "arguments"]
        return None if self._is_type(node) else node

    def _is_type(self, node: Node) -> bool:
        kind, parts = node.kind, node.children
        if kind in ("import_statement", "export_statement"):
            return all(part.kind == "token" for part in parts) or bool(
                _ONLY_TYPES.match(self.data, node.start)
            )
        if kind in ("import_specifier", "export_specifier"):
            return parts[0].kind == "token" and parts[0].text == "type"
        if kind == "public_field_definition" and self.is_typed:
            return parts[-1].kind == "property_identifier" and parts[0].kind != "decorator"
        return kind == "internal_module" and not parts[-1].children

    def _drop_imported_types(self) -> None:
        """TypeScript leaves out an import that only types use."""
        code = list(self.root.walk(lambda node: node.kind != "import_statement"))
        used = {node.text for node in code if node.kind in NAMES}
        has_jsx = any(node.kind.startswith("jsx_") for node in code)  # Which may call `React` unseen.

        def is_used(binding: Node) -> bool:
            return [*binding.walk()][-1].text in used

        for clause in (
            part for node in self.root.children for part in node.children if part.kind == "import_clause"
        ):
            for part in clause.children:
                if part.kind == "named_imports":
                    part.children = list(filter(is_used, part.children))
            clause.children = [
                part
                for part in clause.children
                if is_used(part) or (has_jsx and part.kind != "named_imports")
            ]
        self.root.children = [
            node
            for node in self.root.children
            if all(part.children for part in node.children if part.kind == "import_clause")
        ]
