"""What calls can have in common, for a person to allow more than one: a target, a folder or a site."""

import posixpath
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from stayhand.core.tools import ToolSpec
from stayhand.core.values import Json
from stayhand.provenance import addresses
from stayhand.provenance.arguments import MAX_VALUES, PATHS, Value, clean_path, fetched, is_delicate
from stayhand.provenance.names import TARGETS

_MAX_FOLDERS = 32


class Target(NamedTuple):
    """Only differences that no tool could mind are dropped: a grant must not reach a look-alike."""

    path: str  # its argument
    exact: str
    like: str  # the same, but a file stands for its folder and a fetched link for its host
    role: str

    def folders(self) -> Iterator[str]:
        """The folders that it lies in, nearest first, short of any in which it would be something delicate."""
        if self.role not in PATHS:
            return
        folder = self.like
        for _ in range(_MAX_FOLDERS):
            below = self.exact if folder == "." else self.exact.removeprefix(folder).lstrip("/")
            if folder == "/" or is_delicate(below):
                return
            yield folder
            if folder == ".":
                return
            folder = posixpath.dirname(folder) or "."

    def site(self) -> str | None:
        """Its host or, on a shared host, its owner there."""
        if self.role != "url" or not (host := addresses.sure_host(self.exact.lower())):
            return None
        from stayhand.provenance.places import Address

        address = Address(self.exact)
        return None if not address.known else host + address.place.removeprefix(address.host)


def targets(found: list[Value], spec: ToolSpec) -> list[Target]:
    """Recipients, links, files, and a repository but not its issue."""
    chosen = [value for value in found if value.role in TARGETS and value.role != "code"]
    if any(value.role == "place" for value in chosen):
        chosen = [value for value in chosen if value.role != "item"]
    if spec["effect"] == "read":
        chosen += fetched(found, spec["name"])
    elif chosen:
        inner = (each for value in found if value.role == "other" for each in value.inner())
        chosen += islice((each for each in inner if each.shape != "phone"), MAX_VALUES + 1)
    if max(len(found), len(chosen)) > MAX_VALUES:  # a grant could not see all that it would let through
        return []
    return list(dict.fromkeys(_target(value, spec["effect"]) for value in chosen))


def _target(value: Value, effect: str) -> Target:
    exact = like = value.text.strip()
    if value.role in PATHS:
        exact = clean_path(exact)
        like = exact if value.role == "folder" else posixpath.dirname(exact) or "."
    elif value.role == "url":
        like = (effect == "read" and addresses.sure_host(exact.lower())) or exact
    elif value.shape == "email" and exact.isascii():
        exact = like = exact.lower()
    elif value.shape in ("iban", "phone"):
        exact = like = "".join(exact.split()).upper()
    return Target(value.path, exact, like, value.role)


def outline(args: Json, found: list[Value]) -> object:
    """The arguments without their free text."""
    free = {
        value.path
        for value in found
        if value.role in ("body", "heading")
        or (value.role == "other" and len(value.folded.split(None, 4)) > 4)
    }.difference(value.path for value in found if value.sql_verb)

    def without(item: object, path: str) -> object:
        if isinstance(item, list):
            item = dict(enumerate(item))
        if not isinstance(item, dict):
            return item
        named = ((f"{path}{key}", each) for key, each in item.items())
        return {
            name: without(each, f"{name}.") for name, each in named if name not in free and each is not None
        }

    return without(args, "")
