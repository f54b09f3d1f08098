"""Adding what the model reads to its run. Trust comes from the declaration, never from the content."""

from __future__ import annotations

from typing import Any

from stayhand.core.tools import ToolSpec
from stayhand.core.values import Json
from stayhand.provenance import addresses, arguments, index
from stayhand.provenance.fingerprints import Fingerprint, Hasher, Vocabulary
from stayhand.provenance.index import RunIndex
from stayhand.provenance.results import MAX_CHARACTERS, Author, Content, TooLargeError
from stayhand.store.base import Tx

# A write's reply with no more new words than this, such as "Payment sent", is a receipt and not reading matter.
RECEIPT_WORDS = 3


def prompted(tx: Tx, run: str, prompt: str, trusted: bool) -> None:
    from stayhand.provenance import days, intent

    if not prompt.strip():  # which says no more than a prompt that is not known
        return
    print_, flags, intents = Fingerprint(Hasher(tx.hash_key, run)), index.PROMPTED, 0
    if not trusted:
        flags = _read(print_, prompt, "page", False, set())[0]
    elif len(prompt) > MAX_CHARACTERS:
        flags = index.OVERFLOWED
    else:
        text = Vocabulary([prompt])
        words = [text.spelling[chunk] for chunk in text.chunks]
        text.inner.update(days.days_in(words))
        print_.add_prompt(text)
        intents = intent.asked_for(words)
    label = ("prompt", None, None, "prompt" if trusted else "untrusted prompt", int(trusted))
    RunIndex(tx, run).add(label, print_, flags, intents)


def saw(tx: Tx, run: str, content: Any, origin: str, trusted: bool) -> None:
    print_ = Fingerprint(Hasher(tx.hash_key, run))
    flags, _ = _read(print_, content, "page" if origin == "web" else "tool", trusted, set())
    RunIndex(tx, run).add(("content", None, None, origin, int(trusted)), print_, flags)


def label(tx: Tx, run: str, spec: ToolSpec, args: Json, result: Any) -> None:
    writes = spec["effect"] != "read"
    if result is None and not writes:
        return
    print_, values = Fingerprint(Hasher(tx.hash_key, run)), arguments.values(args, spec)
    said = _words_of(values)
    if writes:
        print_.add_written(said)
    kind, flags = "receipt", 0
    if result is not None:
        flags, news = _read(print_, result, _author(spec, values), spec["trusted"], said)
        if writes and not flags & index.OVERFLOWED and _is_receipt(news):
            flags &= ~index.TAINTED
        else:
            kind = "result"
    RunIndex(tx, run).add(
        (kind, spec["name"], spec["server"], spec["origin"], int(spec["trusted"])), print_, flags
    )


def _read(
    print_: Fingerprint, content: Any, author: Author, trusted: bool, echoes: set[str]
) -> tuple[int, set[str]]:
    """Returns the flags that reading it sets on the run, and the words that are no echo."""
    flags = index.HAS_TRUSTED if trusted else index.TAINTED
    try:
        return flags, print_.add_result(Content(content, "tool" if trusted else author), trusted, echoes)
    except TooLargeError:
        return flags | index.OVERFLOWED, set()


def _words_of(values: list[arguments.Value]) -> set[str]:
    """All that a result could make of the arguments, including what a string of JSON among them decodes to."""
    texts = [value.text for value in values]
    if all(text.isascii() and text.isalnum() for text in texts):
        return {text.lower() for text in texts}
    for text in [text for text in texts if "\\" in text]:
        try:
            texts += Content(text, "page").everything()
        except TooLargeError:  # a result that echoed it would be too large as well
            continue
    said = Vocabulary(texts)
    return said.words() | said.pieces()


def _author(spec: ToolSpec, values: list[arguments.Value]) -> Author:
    if spec["origin"] == "web" or arguments.fetched(values):
        return "page"
    return "file" if spec["origin"] == "file" or any(value.role == "path" for value in values) else "tool"


def _is_receipt(news: set[str]) -> bool:
    words = [word for each in news for word in each.split(" ") if not word.replace(".", "").isdecimal()]
    return len(set(words)) <= RECEIPT_WORDS and all(
        len(word) <= 40 and "." not in word and "/" not in word and not addresses.shape(word)
        for word in words
    )
