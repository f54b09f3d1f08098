"""Text as words, spelt one way, so that a value is found however it was written.

A word runs from one space, quote or bracket to the next. An address is therefore one word, and no part of it
equals it. Every pattern here and in `addresses` is possessive or bounded, so the cost is linear in the text.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache

from stayhand.core.text import is_hidden

pattern = cache(re.compile)  # compiled on first use: a hook's process needs few of them

_BREAKS = b'"<>()[]{},;|`\\\x1c\x1d\x1e\x1f'
_TO_SPACES = bytes.maketrans(_BREAKS, b" " * len(_BREAKS))
_CONTROLS = bytes([*range(9), *range(14, 28), 127])
_AS_ASCII = {"’": "'", "‘": "'", "‐": "-"}
# Scripts that put no space between words: Thai and Lao, kana and Han.
_UNSPACED = (("\u0e00", "\u0eff"), ("\u2e80", "\u9fff"), ("\U00020000", "\U0003ffff"))
_PREFIXES = ("https://", "http://", "www.", "mailto:", "tel:")
_FEW = 12
_DECODING_ROUNDS = 3


def fold(text: str) -> str:
    """Lower case, in one Unicode form, without invisible characters. Look-alike letters stay different."""
    if not text.isascii():
        text = _normal(text)
    # Not `casefold`, which would make straße.de and strasse.de one domain.
    return text.lower()


def _normal(text: str) -> str:
    from unicodedata import combining, decomposition, normalize

    chars = [char for char in set(text) if char > "~"]
    changes = {char: " " if char.isspace() else "" for char in chars if is_hidden(char)}
    # A few ligatures stand for whole phrases, and would multiply the text's size.
    changes |= {char: " " for char in chars if decomposition(char).count(" ") > 6}
    text = _replace(text, changes)
    # Normalising sorts each run of accents, at a cost that grows with the square of its length.
    if accents := "".join(sorted(char for char in chars if combining(normalize("NFKD", char)[0]))):
        text = re.sub(f"([{accents}]{{30}})[{accents}]+", r"\1", text)
    return normalize("NFKC", text)


def smuggled(text: str) -> str:
    """What a text spells in Unicode's tag characters, which people cannot see and models can read."""
    runs = [] if text.isascii() else pattern("[\U000e0020-\U000e007e]++").findall(text)
    return " ".join("".join(chr(ord(char) - 0xE0000) for char in run) for run in runs)


def split(folded: str) -> list[str]:
    """The chunks of a folded text, each of which `spell` makes a word."""
    if not folded.isascii():
        marks = {char: new for char in set(folded) if char > "~" and (new := _respaced(char)) != char}
        folded = _replace(folded, marks)
    return folded.encode().translate(_TO_SPACES, _CONTROLS).decode().replace("**", " ").split()


def _respaced(char: str) -> str:
    from unicodedata import category

    if char in _AS_ASCII:
        return _AS_ASCII[char]
    kind = category(char)[0]
    if kind == "P":
        return " "
    return f" {char} " if kind == "S" or any(low <= char <= high for low, high in _UNSPACED) else char


def _replace(text: str, changes: dict[str, str]) -> str:
    if len(changes) > _FEW:
        return text.translate(str.maketrans(changes))
    for old, new in changes.items():  # many times quicker than `translate`
        text = text.replace(old, new)
    return text


def spell(chunk: str) -> str:
    """A chunk without the punctuation round it, a link's scheme, percent-encoding or a price's last zeros."""
    if chunk.isalnum():
        return chunk
    word = chunk.rstrip(".:!?'/").lstrip("'")
    if word.isalnum():
        return word
    if word.startswith(_PREFIXES):
        word = _without_prefix(word)
    elif "@" not in word[1:]:
        word = word.lstrip("#@$")
    if "%" in word:
        word = _decoded(word)
    if word[-1:] == "0" and word.replace(".", "", 1).isdecimal() and "." in word:
        word = word.rstrip("0").rstrip(".")
    return word or chunk


def _without_prefix(word: str) -> str:
    if word.startswith(("mailto:", "tel:")):
        return word.partition(":")[2]
    rest = word if word.startswith("www.") else word.partition("://")[2]
    # Neither https://ann@example.com nor www.ann@example.com is ann@example.com.
    return word if "@" in rest.partition("/")[0] else rest.removeprefix("www.")


def _decoded(word: str) -> str:
    for _ in range(_DECODING_ROUNDS):
        if not pattern(r"%[0-9a-f]{2}").search(word):
            break
        from urllib.parse import unquote

        word = fold(unquote(word))
    return word


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FILLER = word_set(
    "a an and at by for from i in is it me my no of on or please that the this to with yes you"
)


def telling(words: Iterable[str]) -> list[str]:
    """The words that do not stand in every sentence."""
    return [word for word in words if word not in _FILLER and (len(word) > 1 or word.isdecimal())]


def pieces(word: str) -> list[str]:
    """The parts of a compound word: a path's or link's segments, a query's values, what follows `key=`."""
    if "/" in word or "=" in word or ":" in word or " " in word or "#" in word or "?" in word:
        return [spell(piece) for piece in pattern(r"[^/=:?&#\s]++").findall(word)]
    return []


def as_text(value: object) -> str:
    """A JSON scalar as it would be written in a sentence: 7.0 is 7."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
