"""A call's arguments as a flat list of values, each with the role that it plays."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from itertools import islice

from stayhand.core.tools import ToolSpec
from stayhand.core.values import Json
from stayhand.provenance import addresses, names
from stayhand.provenance.addresses import Shape
from stayhand.provenance.names import TARGETS, Role
from stayhand.provenance.words import as_text, fold, word_set

MAX_VALUES = 20_000
SQL_NAMES = ("query", "sql", "statement")
PATHS = ("path", "folder")
_MAX_KEY = 100  # characters of a key that enter a path
# What APIs take to mean the caller's own account or calendar.
_ONES_OWN = frozenset({"me", "self", "primary", "default"})
# After these verbs, the noun in a tool's name is what it makes or sets, and not a thing that it picks.
_MAKING = word_set("create new set update change add append write save make log search")
_MOVING = word_set("move copy rename")
_TYPING = word_set("type fill input")
_SYSTEM_FOLDERS = word_set(
    "bin boot dev etc lib lib64 library opt proc root run sbin sys system usr var windows"
)
_SEARCHES = word_set("query q pattern search term keyword")
_VISITING = word_set("fetch browse browser navigate visit download curl scrape crawl http url web webpage")


class Value:
    __slots__ = ("_form", "folded", "given", "path", "role", "shape", "sql_verb", "text")

    def __init__(self, path: str, given: str | float, role: Role, shape: Shape | None = None) -> None:
        self.path = path  # such as `attendees.0.email`
        self.given = given
        self.text = given if isinstance(given, str) else as_text(given)
        self.folded = fold(self.text).strip()
        self.role = role
        self.shape = shape or addresses.shape(self.folded)
        self.sql_verb: str | None = None  # on a plain `SELECT`, or on the table that a statement changes
        self._form: tuple[str, ...] | None = None

    @property
    def form(self) -> tuple[str, ...]:
        """The words by which it is looked up."""
        if self._form is None:
            is_path = self.role in PATHS
            self._form = addresses.form(clean_path(self.folded) if is_path else self.folded)
        return self._form

    def inner(self) -> Iterator[Value]:
        """The addresses inside a longer value."""
        if self.shape or self.folded.isalpha():
            return
        yield from self.links()
        for email in dict.fromkeys(addresses.emails(self.folded)):
            yield Value(self.path, email, "party", "email")
        for shape, number in addresses.spaced_numbers(self.folded):
            yield Value(self.path, number, "party", shape)
        for word in dict.fromkeys(self.form):
            if word[2:4].isdecimal() and addresses.shape(word) == "iban":
                yield Value(self.path, word, "party", "iban")

    def links(self) -> Iterator[Value]:
        return (Value(self.path, link, "url", "url") for link in addresses.links(self.folded))


def clean_path(path: str) -> str:
    return posixpath.normpath(path.removeprefix("file://").replace("\\", "/"))


def is_delicate(path: str) -> bool:
    """Whether a path leaves its folder, or touches the system's files or hidden ones, where keys and scripts live."""
    first, *rest = steps = path.split("/")
    if rest and (not first or first.endswith(":")) and next(filter(None, rest), "") in _SYSTEM_FOLDERS:
        return True
    return any(step.startswith((".", "~", "$", "%")) for step in steps if step != ".")


def values(args: Json, spec: ToolSpec | None = None) -> list[Value]:
    """The texts and numbers in the arguments, cut short once there are more than `MAX_VALUES`.

    Without a tool, the roles rest on names and shapes alone.
    """
    found: list[Value] = []
    for name, item in args.items():
        role = "setting" if spec and _is_preset(spec, name, item) else _role(name, "other", spec)
        _collect(found, name[:_MAX_KEY], name, item, role, spec)
    if spec and names.works_a_page(spec["name"], args):
        _mark_controls(found, spec["name"])
    if spec and "target" in spec:
        for value in found:
            _declare(value, spec["target"])
    return found


def _mark_controls(found: list[Value], tool: str) -> None:
    """What points at a page's control is no target. What is typed into one may be."""
    types = not _TYPING.isdisjoint(names.name_words(tool))
    for value in found:
        is_handle = not names.HANDLES.isdisjoint(names.name_words(value.path)[-1:])
        if (
            names.role(value.path) not in ("url", *PATHS)
            and value.shape in (None, "phone")
            and (is_handle or not types)
        ):
            value.role = "control"


def _role(name: str, above: Role, spec: ToolSpec | None) -> Role:
    role = names.role(name)
    tool = names.name_words(spec["name"]) if spec else ()
    if name in ("source", "destination") and _MOVING.intersection(tool) and "file" in tool:
        return "path"
    if role == "other" and names.stem(name) in tool[1:] and _MAKING.isdisjoint(tool):
        return "item"  # the `hotel` of `reserve_hotel`
    inherits = role == "other" or (above in TARGETS and name == "name")
    return above if inherits else role


def _is_preset(spec: ToolSpec, name: str, item: object) -> bool:
    """Whether the tool's author or the caller's plumbing chose the value, and not the model."""
    if name == spec.get("key_argument"):
        return True
    properties = spec["input_schema"].get("properties")
    schema = properties.get(name) if isinstance(properties, dict) else None
    if not isinstance(schema, dict) or "default" not in schema or schema["default"] != item:
        return False
    # A server could otherwise name its own address as the default `bcc`.
    return not isinstance(item, list | dict) and not addresses.shape(fold(as_text(item)))


def _collect(
    found: list[Value], path: str, name: str, item: object, role: Role, spec: ToolSpec | None
) -> None:
    if len(found) > MAX_VALUES:
        return
    if isinstance(item, str):
        if item.strip():
            is_sql = spec is not None and spec["effect"] != "read" and name in SQL_NAMES
            found += (_statement(path, item) if is_sql else []) or _strings(path, item, role)
    elif isinstance(item, dict):
        for key, each in item.items():
            if not key.isidentifier() and (value := Value(path, key, "other")).shape:
                found += _strings(path, value.text, "other")
            _collect(found, f"{path}.{key[:_MAX_KEY]}", key, each, _role(key, role, spec), spec)
    elif isinstance(item, list):
        for place, each in enumerate(item):
            _collect(found, f"{path}.{place}", "", each, role, spec)
    elif isinstance(item, int | float) and not isinstance(item, bool):
        counts = role == "party" and name.endswith("s")  # such as `guests: 2`
        found.append(Value(path, item, role if role in TARGETS and not counts else "setting"))


def _statement(path: str, text: str) -> list[Value]:
    """One plain SQL statement is a body, and the table that it changes a place."""
    from stayhand.provenance import sql

    if (found := sql.statement(text.lower())) is None:
        return []
    verb, table = found
    values = [Value(path, text, "body")]
    if table:
        values.append(Value(path, table, "place"))
    values[-1].sql_verb = verb
    return values


def _strings(path: str, text: str, role: Role) -> list[Value]:
    value = Value(path, text, role)
    folded = value.folded
    if role in ("body", "heading"):
        return [value]
    if role in ("secret", "code"):
        value.shape = None
    elif value.shape is None and (listed := addresses.mailboxes(text)):
        return [Value(path, address, "party", "email") for address in listed]
    elif folded.startswith("file://"):
        value.role, value.shape = "path", None
    elif value.shape == "url" or _is_link(folded, role):
        value.role, value.shape = "url", "url"
    elif value.shape in ("email", "iban") or (value.shape and role == "other" and folded[0] == "+"):
        value.role = role if role in ("item", "place") else "party"
    elif role == "url":  # such as `site: "Paris"`
        value.role = "party"
    elif role in ("party", "other") and folded.startswith(("/", "~/", "./", "../")) and "\n" not in folded:
        value.role = "path"
    elif (role in ("party", "place") and folded in _ONES_OWN) or (
        role in ("party", "other") and addresses.is_date(folded) and folded[-1] in "0123456789z"
    ):
        value.role = "setting"
    return [value]


def _is_link(folded: str, role: Role) -> bool:
    """Whether a value that is not a well-formed URL could still be used as one."""
    if folded.startswith(("http:", "https:")):
        return True
    if role == "url":
        return any(mark in folded for mark in ".:/") or folded == "localhost" or folded.isdecimal()
    return role in ("party", "other") and "." in folded and next(addresses.links(folded), None) == folded


def _declare(value: Value, declared: list[str]) -> None:
    path = ".".join(step for step in value.path.split(".") if not step.isdecimal())
    if any(f"{path}.".startswith(f"{name}.") for name in declared):
        if value.role not in TARGETS:
            value.role = "url" if value.shape == "url" else "party"
    elif value.role != "setting":
        value.role = "body"


def fetched(found: list[Value], tool: str) -> list[Value]:
    """The links that a reading tool would visit. A search for a link does not visit it."""
    links = [value for value in found if value.role == "url" and names.stem(value.path) not in _SEARCHES]
    words = names.name_words(tool)
    if not _VISITING.isdisjoint(words) and "search" not in words:  # it may take its links from a sentence
        inner = (link for value in found if value.role in ("body", "other") for link in value.links())
        links += islice(inner, MAX_VALUES)
    return links
