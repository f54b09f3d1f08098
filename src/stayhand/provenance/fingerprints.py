"""Content as keyed hashes, which is all that the index keeps of it.

A source has a set of *keys*, each a letter that says how a value stood in it and the value's hash. It also has a
*stream*: its words in order, as shorter hashes, to confirm a phrase or a passage that the keys point to.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from hashlib import blake2b, blake2s
from itertools import pairwise
from zlib import crc32

from stayhand.provenance import addresses
from stayhand.provenance.results import Content, Part
from stayhand.provenance.words import fold, pieces, spell, split

PROMPT = "p"  # a word of a trusted prompt
PROMPT_PIECE = "q"  # a segment of a link or path in one
TRUSTED_TEXT = "k"
TRUSTED_FIELD = "g"
FIELD = "f"
OUTSIDERS_FIELD = "o"  # in a record that an outsider wrote
SENDER = "s"  # that outsider
TEXT = "t"
ECHO = "e"  # a word of the result that was also in the call's arguments
WRITTEN = "w"  # a word that the agent passed to a write
BLOCK = "b"

WORD_BYTES = 3
PASSAGE_WORDS = 9
# Every fifth word starts a block of five, so any nine words in a row hold one whole block.
BLOCK_WORDS = 5
# Ends each part of a result, so that all can be split in one pass. No content can guess it.
_END = f"end{os.urandom(8).hex()}".translate(str.maketrans("0123456789", "ghijklmnop"))


class Hasher:
    """Hashes under a key of one run's own, so that equal words in two runs cannot be linked."""

    def __init__(self, project_key: bytes, run: str) -> None:
        # BLAKE2 needs no HMAC: a secret prefix keys it, at half the cost of its own key block.
        self._secret = blake2b(f"provenance\0{run}".encode(), key=project_key, digest_size=16).digest()

    def one(self, word: str) -> str:
        return blake2s(self._secret + word.encode()).hexdigest()[:12]

    def many(self, words: Iterable[str]) -> list[str]:
        secret = self._secret
        return [blake2s(secret + word.encode()).hexdigest()[:12] for word in words]


def stream_of(hashes: Iterable[str]) -> bytes:
    return bytes.fromhex("".join([each[: 2 * WORD_BYTES] for each in hashes]))


def blocks(stream: bytes, step: int) -> list[str]:
    """The keys of the blocks that start at every `step`th word."""
    size = BLOCK_WORDS * WORD_BYTES
    starts = range(0, len(stream) - size + 1, step * WORD_BYTES)
    return [f"{BLOCK}{crc32(stream[at : at + size]):012x}" for at in starts]


def site(domain: str) -> str:
    """The word that stands for any link on a domain or below it."""
    return f"//{domain}"


class Vocabulary:
    """The distinct words of a text, and the further values that stand in or across them."""

    __slots__ = ("chunks", "compounds", "inner", "spelling")

    def __init__(self, texts: Iterable[str]) -> None:
        folded = fold(" |\n".join(texts))
        self.chunks = split(folded)
        self.spelling = {chunk: chunk for chunk in self.chunks}
        self.inner: set[str] = set()
        self.compounds: list[list[str]] = []
        for chunk in [chunk for chunk in self.spelling if not chunk.isalnum()]:
            word = self.spelling[chunk] = spell(chunk)
            if not word.isalnum():
                self._look_inside(chunk, word)
        if not all(map(str.isalpha, self.spelling.values())):
            self.inner.update(number for _, number in addresses.spaced_numbers(folded))
            if " @ " in folded:
                self.inner.update(addresses.emails(folded.replace(" @ ", "@").replace(" . ", ".")))

    def _look_inside(self, chunk: str, word: str) -> None:
        if parts := pieces(word):
            self.compounds.append(parts)
        if word.endswith("'s"):
            self.inner.add(word[:-2])
        if "@" in word and word.rpartition("@")[2][:1] in "0123456789^~":  # a package and its version
            self.inner.add(word.rpartition("@")[0])
        if "." in word:
            if "@" in word and (parts or not word[0].isalnum()):
                self.inner.update(map(spell, addresses.emails(word)))
            self.inner.update(_sites(chunk))
            if (start := word.find("http", 1)) > 0 and "://" in word:  # such as `url=https://…`
                self.inner.update((spell(word[start:]), *_sites(word[start:])))

    def words(self) -> set[str]:
        return {*self.spelling.values(), *self.inner}

    def pieces(self) -> set[str]:
        return {piece for parts in self.compounds for piece in parts}


def _sites(chunk: str) -> Iterable[str]:
    host = addresses.named_host(chunk)
    return map(site, addresses.parents(host)) if host else ()


class Fingerprint:
    """The keys and the stream of one source."""

    def __init__(self, hasher: Hasher) -> None:
        self._hasher = hasher
        self._keys: list[str] = []
        self._hashes: dict[str, str] = {}
        self.stream = b""
        # For each outsider's record: where its fields start in the stream, where its text starts, and its end.
        self.records: list[int] = []

    def keys(self) -> str:
        return " ".join([*self._keys, *blocks(self.stream, BLOCK_WORDS)])

    def add_prompt(self, text: Vocabulary) -> None:
        self._add(PROMPT, text.words())
        pairs = {f"{a}/{b}" for parts in text.compounds for a, b in pairwise(parts)}
        self._add(PROMPT_PIECE, text.pieces() | pairs)
        self.stream = self._stream(text)

    def add_written(self, words: set[str]) -> None:
        # A small number in a message says nothing about an id that is listed later.
        self._add(WRITTEN, {word for word in words if len(word) > 4 or not word.isdecimal()})

    def add_result(self, content: Content, trusted: bool, echoes: set[str]) -> set[str]:
        """Returns the words that the result adds to its call's arguments."""
        parts = (content.own, *content.records)
        text = Vocabulary([f"{' | '.join(part.texts)} {_END}" for part in parts])
        words = text.words() if trusted else text.words() | text.pieces()
        words.discard(_END)
        forms = _forms(parts)
        news = {form for form in forms.values() if form and not echoes.issuperset(form.split(" "))}
        own = news.intersection(map(forms.get, content.own.fields))
        if trusted:
            self._add(TRUSTED_FIELD, news)
        else:
            self._add(FIELD, own)
            for letter, fields in (
                (OUTSIDERS_FIELD, [field for part in content.records for field in part.fields]),
                (SENDER, [field for part in content.records for field in part.senders]),
            ):
                self._add(letter, news.intersection(map(forms.get, fields)))
        words.update(
            each for field in forms if "/" in field or "www." in field for each in _sites(fold(field))
        )
        self._add(TRUSTED_TEXT if trusted else TEXT, words - echoes)
        self._add(ECHO, words & echoes)
        self._lay_out(text, content.records, forms)
        return (words - echoes) | news

    def _lay_out(self, text: Vocabulary, records: list[Part], forms: dict[str, str]) -> None:
        self._learn([_END, *forms.values()] if records else [_END])
        short = self._short(text)
        short[_END] = " "
        own, *theirs = "".join(map(short.__getitem__, text.chunks)).split(" ")
        laid, at = [own], len(own) // 2
        for part, body in zip(records, theirs, strict=False):
            fields = "".join(
                [self._hashes[forms[each]][: 2 * WORD_BYTES] for each in part.senders + part.fields]
            )
            self.records += (at, at + len(fields) // 2, at := at + (len(fields) + len(body)) // 2)
            laid += (fields, body)
        self.stream = bytes.fromhex("".join(laid))

    def _stream(self, text: Vocabulary) -> bytes:
        return bytes.fromhex("".join(map(self._short(text).__getitem__, text.chunks)))

    def _short(self, text: Vocabulary) -> dict[str, str]:
        hashes, size = self._hashes, 2 * WORD_BYTES
        return {chunk: hashes[word][:size] for chunk, word in text.spelling.items()}

    def _add(self, letter: str, words: set[str]) -> None:
        if words:
            self._learn(words)
            self._keys.append(letter + f" {letter}".join(map(self._hashes.__getitem__, words)))

    def _learn(self, words: Iterable[str]) -> None:
        new = [word for word in words if word not in self._hashes]
        self._hashes.update(zip(new, self._hasher.many(new), strict=True))


def _forms(parts: Iterable[Part]) -> dict[str, str]:
    fields = {field for part in parts for each in (part.fields, part.senders) for field in each}
    return {field: " ".join(addresses.form(fold(field))) for field in fields}
