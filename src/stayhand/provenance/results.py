"""Taking a result apart into fields, which its tool laid out, and free text, which anyone may have written.

Only the outermost text is parsed. What stands inside a field or below the headers stays text, whatever it
looks like, so a body cannot forge a field.
"""

from __future__ import annotations

import json
from typing import Literal

from stayhand.core.values import Json, no_repeats
from stayhand.provenance.addresses import compact, mailboxes
from stayhand.provenance.names import FieldKind, field_kind
from stayhand.provenance.words import as_text, pattern

MAX_CHARACTERS = 4 * 1024 * 1024
MAX_DEPTH = 64
MAX_FIELD_WORDS = 8
_MAX_FIELD, _MAX_ONE_WORD_FIELD = 100, 2048
_COST_OF_A_VALUE = 4  # in characters, so that a million empty values are not free
# The model reads both values of a repeated key, so such JSON stays text.
_DECODER = json.JSONDecoder(object_pairs_hook=no_repeats)
_PROSE = frozenset({"body", "heading", "wrapper"})
_MCP_KEYS = {"content", "structuredContent", "isError", "_meta", "resultType"}
_HEADER = r"(?:- | {2})?([A-Za-z][\w -]{0,39}+):[ \t]++(\S[^\n]*+)(?:\n|$)"
_LISTED = r"(?m)^[ \t]*+(?:\[[A-Z]++\] |[a-z ]{1,20}+: {2,}+|[AMDR?]{1,2} )?+(.++)"
# A file's heading in a diff. Its own lines stand behind a sign or a space, so they cannot forge one.
_DIFFED = r"(?m)^diff --git a/(.{1,500}) b/\1(?:\nindex [\w. ]++\n--- a/\1\t?\n\+\+\+ b/\1\t?)?$"
_LONE_ID = r"(?=.{0,63}\d)(?=.{0,63}[A-Za-z])[\w-]{4,64}+"  # the whole answer of a tool that finds one
_MAX_PRINTED_LIST = 100_000

# Who laid a text out: the tool, whoever wrote a file or a mail, or whoever runs a web page.
# A listing is the tool's, with a file's name on each line. A diff's files are the tool's, and its lines are not.
Author = Literal["tool", "file", "page", "listing", "diff"]


_Layout = tuple[list[FieldKind], list[str], bool]


class TooLargeError(Exception):
    """The content is past `MAX_CHARACTERS` or `MAX_DEPTH`."""


class Part:
    """One record that an outsider wrote, such as a message. Or else all the rest of a result."""

    __slots__ = ("fields", "senders", "texts")

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.fields: list[str] = []
        self.senders: list[str] = []


class Content:
    """`own` is what the tool itself states, and `records` what outsiders wrote."""

    def __init__(self, value: object, author: Author = "tool") -> None:
        self.own = Part()
        self.records: list[Part] = []
        self.structures: list[object] = []
        self._has_body = author == "page"
        self._room = MAX_CHARACTERS
        self._layouts: dict[tuple[object, ...], _Layout] = {}  # the rows of a table share one
        for item in _mcp_items(value) or [value]:
            if isinstance(item, str):
                self._parse(item, author)
            else:
                self._structure(item, author)

    def everything(self) -> list[str]:
        parts = (self.own, *self.records)
        return [text for part in parts for texts in (part.texts, part.fields, part.senders) for text in texts]

    @property
    def has_free_text(self) -> bool:
        """A page, a body, a heading, or five words together."""
        texts = (text for part in (self.own, *self.records) for text in part.texts)
        return self._has_body or any(len(text.split(None, 4)) > 4 for text in texts)

    def _record(self) -> Part:
        self.records.append(Part())
        return self.records[-1]

    def _parse(self, text: str, author: Author) -> None:
        if (room := self._room - len(text) - _COST_OF_A_VALUE) < 0:
            raise TooLargeError
        structure: object = _json_values(text) or _printed_list(text)
        # An account by itself may as well be all that a stranger wrote.
        if author == "tool" and pattern(_LONE_ID).fullmatch(text) and not compact(text.lower()):
            structure = [text]
        if author == "listing" and not structure:
            structure = {"names": pattern(_LISTED).findall(text)}
        if author == "diff" and not structure and (files := pattern(_DIFFED).findall(text)):
            structure = {"names": files, "body": pattern(_DIFFED).sub("", text)}
        if author == "page":
            self.own.texts += Content(structure).everything() if structure else [text]
        elif structure or (structure := _with_headers(text, author)):
            self._structure(structure, author)
        else:
            self.own.texts.append(text)
        self._room = room

    def _structure(self, value: object, author: Author) -> None:
        self.structures.append(value)
        self._walk(value, self.own if author == "tool" else self._record(), "field", MAX_DEPTH)

    def _walk(self, value: object, part: Part, kind: FieldKind, depth: int) -> None:
        self._room -= _COST_OF_A_VALUE
        if self._room < 0 or depth < 0:
            raise TooLargeError
        if isinstance(value, str):
            self._string(value, part, kind)
        elif isinstance(value, dict):
            self._object(value, part, kind, depth - 1)
        elif isinstance(value, list | tuple):
            for item in value:
                self._walk(item, part, "field" if kind == "wrapper" else kind, depth - 1)
        elif isinstance(value, int | float):
            if not isinstance(value, bool) and abs(value) < 1e40:
                (part.senders if kind == "sender" else part.fields).append(as_text(value))
        elif value is not None:
            self._string(str(value), part, "body")

    def _object(self, value: Json, part: Part, kind: FieldKind, depth: int) -> None:
        if (layout := self._layouts.get(keys := tuple(value))) is None:
            layout = self._layouts[keys] = _layout(keys)
        kinds, data, is_record = layout
        if kind == "sender":
            kinds = [kind] * len(keys)
        elif is_record:
            part = self._record()
        for key in data:
            self._string(key, part, "field")
        self._room -= _COST_OF_A_VALUE * len(keys)
        for item, each in zip(value.values(), kinds, strict=True):
            if isinstance(item, str):
                self._string(item, part, each)
            else:
                self._walk(item, part, each, depth)

    def _string(self, text: str, part: Part, kind: FieldKind) -> None:
        self._room -= len(text)
        if self._room < 0:
            raise TooLargeError
        if kind in _PROSE or (kind == "label" and ("@" in text or "://" in text)):
            self._has_body |= kind in ("body", "heading") and bool(text)
            part.texts.append(text)
            return
        if (
            text.startswith("[")
            and (listed := _printed_list(text))
            and all(isinstance(each, str) for each in listed)
        ):
            self._walk(listed, part, kind, 1)
            return
        fields = part.senders if kind == "sender" else part.fields
        text = text.strip()
        if "@" in text and (" " in text or "," in text or "<" in text) and (found := mailboxes(text)):
            fields += found
        elif " " not in text and text.isprintable() and len(text) <= _MAX_ONE_WORD_FIELD:
            fields.append(text)
        elif len(text) <= _MAX_FIELD and text.count(" ") < MAX_FIELD_WORDS and "\n" not in text:
            fields.append(text)
            if not compact(text):  # a few words are also text, in which other values may stand
                part.texts.append(text)
        else:
            part.texts.append(text)


def is_bare_text(value: object) -> bool:
    """Whether it can be neither JSON, headers nor an id, so that who laid it out makes no difference."""
    return isinstance(value, str) and " " in value and not any(mark in value for mark in ":{[")


def lists_below(value: object, folder: object) -> bool:
    """Whether each line of a result is a path in this folder, as when it was searched."""
    if not isinstance(folder, str) or not folder.startswith("/"):
        return False
    start, texts = f"{folder.rstrip('/')}/", _mcp_items(value) or [value]
    return all(
        isinstance(text, str)
        and text.startswith(start)
        and text.rstrip().count("\n") == text.count(f"\n{start}")
        for text in texts
    )


def is_data(key: str) -> bool:
    """Whether an object's key is itself a value, such as a name or an address, and not a field's name."""
    return not (key.isidentifier() and key[0].islower())


def _layout(keys: tuple[object, ...]) -> _Layout:
    """The kind of each key's value, the keys that are themselves data, and whether an outsider wrote the object."""
    names = list(map(str, keys))
    kinds = list(map(field_kind, names))
    data = list(filter(is_data, names))
    # People who are listed beside a text, as on a ticket or an invitation, may be whoever wrote it.
    return kinds, data, "sender" in kinds or ("party" in kinds and "body" in kinds)


def _mcp_items(value: object) -> list[object] | None:
    """What an MCP result, or its list of blocks, holds: each block's text, and any structure beyond them."""
    blocks, structure = value, None
    if isinstance(value, dict) and value.keys() <= _MCP_KEYS:
        blocks, structure = value.get("content"), value.get("structuredContent")
    if not isinstance(blocks, list) or not blocks or not all(map(_is_text_block, blocks)):
        return None
    texts = [block["text"] for block in blocks]
    # SDKs wrap plain text as {"result": text}, which does not make it a field.
    repeats = isinstance(structure, dict) and list(structure.values()) == ["\n".join(texts)]
    return texts if structure is None or repeats else [structure, *texts]


def _is_text_block(block: object) -> bool:
    return (
        isinstance(block, dict)
        and block.keys() <= {"type", "text", "annotations", "_meta"}
        and block.get("type") == "text"
        and isinstance(block.get("text"), str)
    )


def _json_values(text: str) -> list[object]:
    """The objects and arrays that a text consists of, one after another. Nothing if it holds anything else."""
    text, values, at = text.removeprefix("\ufeff").strip(), [], 0
    while text.startswith(("{", "["), at):
        try:
            value, at = _DECODER.raw_decode(text, at)
        except (ValueError, RecursionError):
            return []
        values.append(value)
        while text[at : at + 1].isspace():
            at += 1
    return values if at == len(text) else []


def _printed_list(text: str) -> list[object]:
    """The list that a text is, exactly as Python prints one."""
    if not text.startswith(("['", "[{'")) or len(text) > _MAX_PRINTED_LIST:
        return []
    from ast import literal_eval

    try:
        value = literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return []
    return value if isinstance(value, list) and repr(value) == text else []


def _with_headers(text: str, author: Author) -> dict[str, str] | None:
    """Leading `Key: value` lines, and a body. They end at any other line, a repeated key or a body's key."""
    headers: dict[str, str] = {}
    text, at = text.removeprefix("\ufeff"), 0
    while ": " in text[at : at + 44].replace("\t", " ") and (line := pattern(_HEADER).match(text, at)):
        key = line[1].strip().lower().replace(" ", "_").replace("-", "_")
        if key in headers or field_kind(key) in ("body", "wrapper"):
            break
        headers[key], at = line[2].strip(), line.end()
    if (
        author != "tool" and "from" not in headers
    ):  # a file's lines are its writer's own words, unless it is a mail
        return None
    # One such line is as likely to start a sentence.
    enough = 1 if author == "tool" and not text[at:].strip() else 2
    return {**headers, "body": text[at:]} if len(headers) >= enough else None
