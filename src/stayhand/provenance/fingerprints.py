"""Content as keyed hashes, which is all that the index keeps of it.

A source has a set of *keys*, each a letter that says how a value stood in it and the value's hash. It also has a
*stream*: its words in order, as shorter hashes, to confirm a phrase or a passage that the keys point to.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from itertools import filterfalse, pairwise

from stayhand.core.hashes import blake2b, blake2s
from stayhand.provenance import addresses
from stayhand.provenance.results import Content, Part
from stayhand.provenance.words import fold, pieces, smuggled, spell, split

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
NOTE = "n"  # something known of the call or of a value in it: see `note`

WORD_BYTES = 3
_DIGITS = 2 * WORD_BYTES
PASSAGE_WORDS = 9
# Every fifth word starts a block of five, so any nine words in a row hold one whole block.
BLOCK_WORDS = 5
# Ends each part of a result, so that all can be split in one pass. No content can guess it.
_END = f"end{os.urandom(8).hex()}".translate(str.maketrans("0123456789", "ghijklmnop"))


class Hasher:
    """Hashes under a key of one run's own, so that equal words in two runs cannot be linked."""

    def __init__(self, project_key: bytes, run: str) -> None:
        secret = blake2b(f"provenance\0{run}".encode(), key=project_key, digest_size=16).digest()
        # BLAKE2 needs no HMAC: a secret prefix keys it, at half the cost of its own key block.
        self._start = blake2s(secret, digest_size=6).copy

    def one(self, word: str) -> str:
        return self.many((word,))[0]

    def many(self, words: Iterable[str]) -> list[str]:
        start, hashes = self._start, []
        for word in words:
            state = start()
            state.update(word.encode())
            hashes.append(state.hexdigest())
        return hashes


def stream_of(hashes: Iterable[str]) -> bytes:
    return bytes.fromhex("".join([each[:_DIGITS] for each in hashes]))


def blocks(stream: bytes, step: int) -> list[str]:
    """The keys of the blocks that start at every `step`th word."""
    digits, size = stream.hex(), BLOCK_WORDS * _DIGITS
    starts = range(0, len(digits) - size + 1, step * _DIGITS)
    return [BLOCK + digits[at : at + size : 3] for at in starts]  # two digits of each word's hash


def site(domain: str) -> str:
    """The word that stands for any link on a domain or below it."""
    return f"//{domain}"


def note(what: str, form: Iterable[str] = ()) -> str:
    """The word that stands for a fact about a source, or about one value in it. Each `what` is stored data."""
    return " ".join((what, *form))


class Vocabulary:
    """The distinct words of a text, and the further values that stand in or across them."""

    __slots__ = ("chunks", "compounds", "inner", "spelling")

    def __init__(self, texts: Iterable[str]) -> None:
        folded = fold(" |\n".join(texts))
        self.chunks = split(folded)
        self.spelling = dict(zip(self.chunks, self.chunks, strict=True))
        self.inner: set[str] = set()
        self.compounds: list[list[str]] = []
        for chunk in list(filterfalse(str.isalnum, self.spelling)):
            word = self.spelling[chunk] = spell(chunk)
            if not word.isalnum() and not chunk.replace(".", "", 1).isdecimal():
                self._look_inside(chunk, word)
        self.inner.update(number for _, number in addresses.spaced_numbers(folded))
        if " @ " in folded:
            self.inner.update(addresses.emails(folded.replace(" @ ", "@").replace(" . ", ".")))

    def _look_inside(self, chunk: str, word: str) -> None:
        if parts := pieces(word):
            self.compounds.append(parts)
        if word.endswith("'s"):
            self.inner.add(word[:-2])
        if "@" in word and word[-1].isdecimal():  # a package and its version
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
        self._notes: list[str] = []
        self._hashes = {_END: " "}
        self.stream = b""
        # For each outsider's record: where its fields start in the stream, where its text starts, and its end.
        self.records: list[int] = []

    def keys(self) -> str:
        """Each key once, with spaces between."""
        return " ".join([*self._keys, *self._notes, *set(blocks(self.stream, BLOCK_WORDS))])

    def add_prompt(self, text: Vocabulary) -> None:
        labelled = (parts[1] for parts in text.compounds if len(parts) == 2)  # such as IBAN:DE89…
        self._add(PROMPT, text.words().union(each for each in labelled if addresses.shape(each) == "iban"))
        pairs = {f"{a}/{b}" for parts in text.compounds for a, b in pairwise(parts)}
        self._add(PROMPT_PIECE, text.pieces() | pairs)
        self.stream = bytes.fromhex(self._digits(text))

    def add_written(self, words: set[str]) -> None:
        # A small number in a message says nothing about an id that is listed later.
        self._add(WRITTEN, {word for word in words if len(word) > 4 or not word.isdecimal()})

    def set_notes(self, notes: Iterable[str]) -> None:
        self._notes = [NOTE + each for each in self._hasher.many(notes)]

    def add_result(self, content: Content, trusted: bool, echoes: set[str]) -> set[str]:
        """Returns the words that the result adds to its call's arguments."""
        parts = (content.own, *content.records)
        texts = [f"{' | '.join(part.texts)} {_END}" for part in parts]
        text = Vocabulary(texts)
        words = text.words()
        words.discard(_END)
        if not trusted:
            words.update(text.pieces())
            if hidden := smuggled("".join(texts)):
                words.update(Vocabulary([hidden]).words())
        forms = _forms(parts)
        fields = self._add_fields(content, forms, trusted, echoes) if forms else set()
        for field in [field for field in forms if "/" in field or "www." in field]:
            words.update(_sites(fold(field)))
        self._add(ECHO, words & echoes)
        words -= echoes
        self._add(TRUSTED_TEXT if trusted else TEXT, words)
        self._lay_out(text, content.records, forms)
        return words | fields

    def _add_fields(
        self, content: Content, forms: dict[str, str], trusted: bool, echoes: set[str]
    ) -> set[str]:
        news = set(forms.values()) - {""}
        if echoes:
            news -= {form for form in news if echoes.issuperset(form.split(" "))}
        if trusted:
            self._add(TRUSTED_FIELD, news)
            return news
        for letter, fields in (
            (FIELD, content.own.fields),
            (OUTSIDERS_FIELD, [field for part in content.records for field in part.fields]),
            (SENDER, [field for part in content.records for field in part.senders]),
        ):
            self._add(letter, news.intersection(map(forms.get, fields)))
        return news

    def _lay_out(self, text: Vocabulary, records: list[Part], forms: dict[str, str]) -> None:
        """The stream: the result's own text, and then each record's fields and text."""
        if records:
            self._learn(forms.values())
        own, *theirs = self._digits(text).split(" ")
        laid, at = [own], len(own) // 2
        for part, body in zip(records, theirs, strict=False):
            fields = "".join([self._hashes[forms[each]][:_DIGITS] for each in part.senders + part.fields])
            self.records += (at, at + len(fields) // 2, at := at + (len(fields) + len(body)) // 2)
            laid += (fields, body)
        self.stream = bytes.fromhex("".join(laid))

    def _digits(self, text: Vocabulary) -> str:
        """A text's stream in hexadecimal, with a space for each `_END`."""
        hashes = self._hashes
        short = {chunk: hashes[word][:_DIGITS] for chunk, word in text.spelling.items()}
        return "".join(map(short.__getitem__, text.chunks))

    def _add(self, letter: str, words: set[str]) -> None:
        if words:
            self._learn(words)
            self._keys.append(letter + f" {letter}".join(map(self._hashes.__getitem__, words)))

    def _learn(self, words: Iterable[str]) -> None:
        new = list(filterfalse(self._hashes.__contains__, words))
        self._hashes.update(zip(new, self._hasher.many(new), strict=True))


def _forms(parts: Iterable[Part]) -> dict[str, str]:
    fields = {field for part in parts for each in (part.fields, part.senders) for field in each}
    return {field: " ".join(addresses.form(fold(field))) for field in fields}
