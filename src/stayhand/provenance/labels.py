"""Making a source of what the model reads, with no need of the store.

Trust comes from the declaration, never from the content.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from stayhand.core.tools import ToolSpec
from stayhand.core.values import MISSING, Json
from stayhand.provenance import addresses, arguments, index
from stayhand.provenance.fingerprints import Fingerprint, Hasher, Vocabulary
from stayhand.provenance.results import MAX_CHARACTERS, Author, Content, TooLargeError, is_bare_text, is_data
from stayhand.provenance.words import as_text

# A write's reply with no more new words than this, such as "Payment sent", is a receipt and not reading matter.
RECEIPT_WORDS = 3
_AUTHORS: dict[str, Author] = {"web": "page", "file": "file", "email": "file", "shell": "file"}


class NewSource(NamedTuple):
    """What `RunIndex.add` takes."""

    label: tuple[str, str | None, str | None, str, int]  # its kind, tool, server, origin and trust
    fingerprint: Fingerprint
    flags: int
    intents: int = 0


def prompted(hasher: Hasher, prompt: str, trusted: bool) -> NewSource | None:
    from stayhand.provenance import days, intent

    if not prompt.strip():  # which says no more than a prompt that is not known
        return None
    fingerprint, flags, intents = Fingerprint(hasher), index.PROMPTED, 0
    if not trusted:
        flags = _read(fingerprint, prompt, "page", False, set())[0]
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
    flags, _ = _read(fingerprint, content, _AUTHORS.get(origin, "tool"), trusted, set())
    return NewSource(("content", None, None, origin, int(trusted)), fingerprint, flags)


def label(hasher: Hasher, spec: ToolSpec, args: Json, result: object) -> NewSource | None:
    writes = spec["effect"] != "read"
    if result is None and not writes:
        return None
    fingerprint, said = Fingerprint(hasher), _words_of(args)
    if writes:
        fingerprint.add_written(said)
    kind, flags = "receipt", 0
    if result is not None:
        author = "tool" if is_bare_text(result) else _author(spec, args)
        flags, news = _read(fingerprint, result, author, spec["trusted"], said)
        if writes and not flags & index.OVERFLOWED and _is_receipt(news):
            flags &= ~index.TAINTED
        else:
            kind = "result"
    return NewSource(
        (kind, spec["name"], spec["server"], spec["origin"], int(spec["trusted"])), fingerprint, flags
    )


def _read(
    fingerprint: Fingerprint, content: object, author: Author, trusted: bool, echoes: set[str]
) -> tuple[int, set[str]]:
    """Returns the flags that reading it sets on the run, and the words that are no echo."""
    flags = index.HAS_TRUSTED if trusted else index.TAINTED
    if content is MISSING:
        return flags | index.OVERFLOWED, set()
    try:
        return flags, fingerprint.add_result(Content(content, "tool" if trusted else author), trusted, echoes)
    except TooLargeError:
        return flags | index.OVERFLOWED, set()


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


def _author(spec: ToolSpec, args: Json) -> Author:
    values = arguments.values(args, spec)
    if arguments.fetched(values, spec["name"]):
        return "page"
    return _AUTHORS.get(spec["origin"], "file" if any(value.role == "path" for value in values) else "tool")


def _is_receipt(news: set[str]) -> bool:
    words = [word for each in news for word in each.split(" ") if not word.replace(".", "").isdecimal()]
    return len(set(words)) <= RECEIPT_WORDS and all(
        len(word) <= 40 and "." not in word and "/" not in word and not addresses.shape(word)
        for word in words
    )
