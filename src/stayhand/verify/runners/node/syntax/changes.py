"""What differs between two versions of a file, node by node."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from operator import attrgetter

from stayhand.verify.runners.node.syntax.tree import FUNCTIONS, Node, Source, kinds

Key = Callable[[Node], Hashable]
_HOISTED = kinds("function_declaration generator_function_declaration method_definition import_specifier")


def _label(node: Node) -> Hashable:
    """Its kind and its first word, which is a definition's name."""
    return (
        node.field,
        node.kind,
        next((part.text for part in node.walk() if part.text and part.kind != "token"), ""),
    )


_KEYS: tuple[Key, ...] = (
    attrgetter("field", "digest"),
    _label,
    attrgetter("field", "kind"),
    attrgetter("field"),
)


def _in_order(old: list[Node], new: list[Node], key: Key) -> list[tuple[int, int]]:
    """The places of the most nodes that share a key, and stand in the same order on both sides."""
    ours, theirs = [key(node) for node in old], [key(node) for node in new]
    shorter = min(len(old), len(new))
    head = next((n for n in range(shorter) if ours[n] != theirs[n]), shorter)
    tail = next((n for n in range(shorter - head) if ours[-1 - n] != theirs[-1 - n]), shorter - head)
    places: dict[Hashable, deque[int]] = defaultdict(deque)
    for place in range(head, len(old) - tail):
        places[ours[place]].append(place)
    pairs = [(places[theirs[n]].popleft(), n) for n in range(head, len(new) - tail) if places[theirs[n]]]
    ends: list[int] = []  # By patience sorting: the least last place of a rising run of each length.
    lengths = []
    for place, _ in pairs:
        lengths.append(bisect_left(ends, place))
        ends[lengths[-1] : lengths[-1] + 1] = [place]
    run: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - 1 - len(run):
            run.append(pair)
    last = [(len(old) - n, len(new) - n) for n in range(tail, 0, -1)]
    return [*((n, n) for n in range(head)), *reversed(run), *last]


def _paired(
    old: list[Node], new: list[Node], keys: Sequence[Key]
) -> Iterator[tuple[Node | None, Node | None]]:
    """Each node with its counterpart, by the first key that finds one."""
    if not (old and new and keys):
        yield from ((node, None) for node in old)
        yield from ((None, node) for node in new)
        return
    ours = theirs = 0
    for one, other in _in_order(old, new, keys[0]):
        yield from _paired(old[ours:one], new[theirs:other], keys[1:])
        yield old[one], new[other]
        ours, theirs = one + 1, other + 1
    yield from _paired(old[ours:], new[theirs:], keys[1:])


def holds(whole: Node, part: Node) -> bool:
    """Whether one is the other with something around it, as in `f(x)`, `x.trim()` or `x && y`."""
    near = (inner for child in whole.children for inner in (child, *child.children))
    return any(inner.digest == part.digest for inner in near)


def _is_edit(old: Node, new: Node) -> bool:
    """Rather than a replacement."""
    if old.kind != new.kind or new.text or new.kind == "string":
        return False
    if new.kind == "pair":
        return old.children[0].digest == new.children[0].digest
    return new.kind == "statement_block" or not (holds(new, old) or holds(old, new))


def whole_of(node: Node) -> Node:
    """The function that it is or lies in, or else its statement at the top of the file."""
    return node if node.kind in FUNCTIONS else node.function or [node, *node.lineage()][-1]


class Changes:
    def __init__(self, old: Source, new: Source) -> None:
        self.old, self.new = old, new
        self.twins: dict[Node, Node] = {}  # What an edited or replaced node was.
        self.added: list[Node] = []  # The outermost nodes that are new.
        self.lost: list[
            tuple[Node, Node]
        ] = []  # Those that are gone, each with the node that it is gone from.
        edited = [(old.root, new.root)]
        while edited:
            before, after = edited.pop()
            self.twins[after] = before
            edited += self._compare(before, after)
        self.added.sort(key=attrgetter("start"))
        self.fresh = {node for root in self.added for node in root.walk()}
        self.moved = set(self._moved())  # Fresh in its place, but old code.

    def _compare(self, before: Node, after: Node) -> Iterator[tuple[Node, Node]]:
        """Notes the parts that came and went, and yields those that were edited."""
        anywhere = _hoisted(before) & _hoisted(after)
        old, new = (
            [part for part in node.children if part.digest not in anywhere] for node in (before, after)
        )
        for one, other in _paired(old, new, _KEYS):
            if one and other and one.digest == other.digest:
                continue
            if one and other and _is_edit(one, other):
                yield one, other
                continue
            if one:
                self.lost.append((one, after))
            if other:
                self.added.append(other)
            if one and other:
                self.twins[other] = one

    def _moved(self) -> Iterator[Node]:
        lost = {
            (whole_of(home), node.digest) for root, home in self.lost for node in root.walk() if node.children
        }
        known = {digest for _, digest in lost}
        for root in self.added:
            twin = self.twins.get(root)
            is_left_over = (whole_of(root.parent), root.digest) in lost or (twin and holds(twin, root))
            if is_left_over and root.parent.kind not in ("program", "class_body"):
                yield from root.walk()
                continue
            inside: set[Node] = set()
            for node in root.walk():
                is_old = node.digest in known or (twin is not None and node.digest == twin.digest)
                if node.parent in inside or (is_old and node is not root):
                    inside.add(node)
            yield from inside

    def is_new(self, node: Node) -> bool:
        return node in self.fresh and node not in self.moved


def _hoisted(node: Node) -> set[bytes]:
    """The parts whose order says nothing: those that are hoisted, unless a later one takes the name."""
    if node.kind not in ("program", "statement_block", "class_body", "named_imports"):
        return set()
    if any(part.kind == "decorator" for part in node.children):
        return set()
    named: dict[Hashable, bytes] = {}
    for part in node.children:
        if (part.get("declaration") or part).kind in _HOISTED:
            named[_label(part)] = part.digest
    return set(named.values())
