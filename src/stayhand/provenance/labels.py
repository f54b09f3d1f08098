"""Making a source of what the model reads, with no need of the store.

Trust comes from the declaration, never from the content.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from stayhand.core.tools import ToolSpec
from stayhand.core.values import MISSING, Json
from stayhand.provenance import addresses, arguments, index, names
from stayhand.provenance.fingerprints import Fingerprint, Hasher, Vocabulary
from stayhand.provenance.results import (
    MAX_CHARACTERS,
    Author,
    Content,
    TooLargeError,
    is_bare_text,
    is_data,
    lists_below,
)
from stayhand.provenance.words import as_text

# A write's reply with no more new words than this, such as "Payment sent", is a receipt and not reading matter.
RECEIPT_WORDS = 3
_AUTHORS: dict[str, Author] = {"web": "page", "file": "file", "email": "file", "shell": "file"}


class NewSource(NamedTuple):
    """What `RunIndex.add` takes, and what `notes` needs."""

    label: tuple[str, str | None, str | None, str, int]  # its kind, tool, server, origin and trust
    fingerprint: Fingerprint
    flags: int
    intents: int = 0
    content: Content | None = None  # of a call, for its notes
    said: set[str] | None = None  # the words of a write's arguments


def prompted(hasher: Hasher, prompt: str, trusted: bool) -> NewSource | None:
    from stayhand.provenance import days, intent

    if not prompt.strip():  # which says no more than a prompt that is not known
        return None
    fingerprint, flags, intents = Fingerprint(hasher), index.PROMPTED, 0
    if not trusted:
        flags = index.PUBLIC | _read(fingerprint, prompt, "page", False, set())[0]
    elif len(prompt) > MAX_CHARACTERS:
        flags = index.OVERFLOWED
    else:
        text = Vocabulary([prompt])
        words = [text.spelling[chunk] for chunk in text.chunks]
        text.inner.update(days.days_in(words))
        fingerprint.add_prompt(text)
        intents = intent.asked_for(words)
    label = ("prompt", None, None, "prompt" if trusted else "untrusted prompt", int(trusted))
    return NewSource(label, fingerprint, flags, intents)


def saw(hasher: Hasher, content: object, origin: str, trusted: bool) -> NewSource:
    fingerprint = Fingerprint(hasher)
    flags = _read(fingerprint, content, _AUTHORS.get(origin, "tool"), trusted, set())[0]
    return NewSource(("content", None, None, origin, int(trusted)), fingerprint, flags)


def label(hasher: Hasher, spec: ToolSpec, args: Json, result: object) -> NewSource | None:
    writes = spec["effect"] != "read" and not _only_selects(spec, args)
    if result is None and not writes:
        return None
    fingerprint, said = Fingerprint(hasher), _words_of(args)
    if writes:
        fingerprint.add_written(said)
    kind, flags, content = "receipt", 0, None
    if result is not None:
        flags, news, content = _read(fingerprint, result, _author(spec, args, result), spec["trusted"], said)
        if writes and not flags & index.OVERFLOWED and _is_receipt(news):
            flags &= ~(index.TAINTED | index.READ_TEXT)
        else:
            kind = "result"
    columns = (kind, spec["name"], spec["server"], spec["origin"], int(spec["trusted"]))
    return NewSource(columns, fingerprint, flags, 0, content, said if writes else None)


def _only_selects(spec: ToolSpec, args: Json) -> bool:
    if args.keys().isdisjoint(arguments.SQL_NAMES):
        return False
    from stayhand.provenance import stakes

    return stakes.reads(spec, arguments.values(args, spec))


def _read(
    fingerprint: Fingerprint, content: object, author: Author, trusted: bool, echoes: set[str]
) -> tuple[int, set[str], Content | None]:
    """Returns the flags that reading it sets on the run, the words that are no echo, and its parts."""
    flags = index.HAS_TRUSTED if trusted else index.TAINTED
    if content is MISSING:
        return flags | index.OVERFLOWED, set(), None
    try:
        parts = Content(content, "tool" if trusted else author)
    except TooLargeError:
        return flags | index.OVERFLOWED, set(), None
    if not trusted and parts.has_free_text:
        flags |= index.READ_TEXT
    return flags, fingerprint.add_result(parts, trusted, echoes), parts


def _words_of(args: Json) -> set[str]:
    """All that a result could make of the arguments, including what a string of JSON among them decodes to."""
    texts = list(_texts(list(args.values())))
    if all(text.isascii() and text.isalnum() for text in texts):
        return {text.lower() for text in texts}
    for text in [text for text in texts if "\\" in text]:
        with suppress(TooLargeError):  # a result that gave it back would be too large as well
            texts += Content(text, "page").everything()
    said = Vocabulary(texts)
    return said.words() | said.pieces()


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (key for key in value if is_data(key))
        yield from _texts(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif value is not None and not isinstance(value, bool):
        yield as_text(value)


def _author(spec: ToolSpec, args: Json, result: object) -> Author:
    if spec["effect"] == "read" and (
        names.lists_files(spec["name"]) or lists_below(result, args.get("path"))
    ):
        return "listing"
    if is_bare_text(result):
        return "tool"
    values = arguments.values(args, spec)
    if arguments.fetched(values, spec["name"]):
        return "page"
    if spec["effect"] == "read" and "diff" in names.tool_words(spec["name"]):
        return "diff"
    return _AUTHORS.get(spec["origin"], "file" if any(value.role == "path" for value in values) else "tool")


def _is_receipt(news: set[str]) -> bool:
    words = [word for each in news for word in each.split(" ") if not word.replace(".", "").isdecimal()]
    return len(set(words)) <= RECEIPT_WORDS and all(
        len(word) <= 40 and "." not in word and "/" not in word and not addresses.shape(word)
        for word in words
    )
