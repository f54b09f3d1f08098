"""What a file takes from other files."""

from __future__ import annotations

from stayhand.verify.runners.node.syntax.tree import parse

_LOADERS = (b"require", b"import", b"require.resolve")


def imports(path: str, data: bytes) -> list[str]:
    """The modules that a file imports, re-exports or requires, as it spells them."""
    found, stack = [], [parse(path, data).root_node]
    while stack:
        node = stack.pop()
        name = node.child_by_field_name("source")
        function, given = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        if function and given and function.end_byte - function.start_byte < 20 and function.text in _LOADERS:
            name = next((part for part in given.named_children if part.type != "comment"), None)
        if name and name.type in ("string", "template_string"):
            found.append(data[name.start_byte + 1 : name.end_byte - 1].decode(errors="replace"))
        stack += reversed(node.named_children)
    return list(dict.fromkeys(found))
