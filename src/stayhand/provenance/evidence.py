"""What a run's index can say about a value. The policy and the chips both rest on these answers."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from stayhand.provenance import addresses, index
from stayhand.provenance import fingerprints as prints
from stayhand.provenance.fingerprints import BLOCK_WORDS, PASSAGE_WORDS, WORD_BYTES, Hasher
from stayhand.provenance.index import RunIndex
from stayhand.provenance.results import MAX_FIELD_WORDS
from stayhand.store.base import Tx

Form = Sequence[str]  # a value's words

MAX_CANDIDATES = 32  # indexed sources that are read to confirm one phrase or passage
# What does not fit in these is not exempt from being a leak, so they can only add a question.
_NEWEST, _MAX_EXEMPT_BYTES = 8, 65_536
_PHRASE_PROBES = 3
_BLOCKS_AT_ONCE = 200
IN_TEXT = (prints.PROMPT, prints.TRUSTED_TEXT, prints.TEXT)
_TRUSTED = (prints.TRUSTED_FIELD, prints.TRUSTED_TEXT)
# From the best word for a value to the worst.
VOUCHING = (prints.PROMPT, *_TRUSTED, prints.FIELD, prints.OUTSIDERS_FIELD, prints.SENDER)
ANYWHERE = (*VOUCHING, prints.TEXT)


class Sighting(NamedTuple):
    how: str  # a letter of `fingerprints`
    source: int


class Evidence:
    def __init__(self, tx: Tx, run: str) -> None:
        self.index = RunIndex(tx, run)
        self._hasher = Hasher(tx.hash_key, run)
        flags = self.index.flags
        self.prompt_known = bool(flags & index.PROMPTED)
        self.tainted = bool(flags & index.TAINTED) or not self.prompt_known
        self.overflowed = bool(flags & index.OVERFLOWED)
        self._absent: set[str] = set() if flags & index.HAS_TRUSTED else set(_TRUSTED)
        if not self.prompt_known:
            self._absent.add(prints.PROMPT)
        self._first: dict[tuple[str, Form], int | None] = {}

    def best(self, form: Form, hows: Sequence[str] = ANYWHERE) -> Sighting | None:
        """The best of the ways in which a value was seen before the agent itself wrote it anywhere."""
        for how in hows:
            source = self.first(how, form)
            if source is not None and (how == prints.PROMPT or self.predates_writing(form, source)):
                return Sighting(how, source)
        return None

    def predates_writing(self, form: Form, source: int) -> bool:
        written = self.first(prints.WRITTEN, form)
        return written is None or source < written

    def first(self, how: str, form: Form) -> int | None:
        """The first source in which a value stood in this way."""
        if (how, form) not in self._first:
            self._first[how, form] = next(self.sources(how, form, 1), None)
        return self._first[how, form]

    def sources(self, how: str, form: Form, limit: int) -> Iterator[int]:
        if not form or how in self._absent:
            return iter(())
        if len(form) > 1 and how in IN_TEXT:
            return self._with_phrase(how, form, max(limit, MAX_CANDIDATES))
        if how == prints.WRITTEN:
            return self.index.holding([[how + each] for each in self._probes(form)], limit)
        if len(form) > 2 * MAX_FIELD_WORDS:  # punctuation may have split a field into more words
            return iter(())
        return self.index.holding([[how + self._hasher.one(" ".join(form))]], limit)

    def _probes(self, form: Form) -> list[str]:
        """The hashes of the longest words, which are likely to be the rarest."""
        return self._hasher.many(sorted(dict.fromkeys(form), key=len, reverse=True)[:_PHRASE_PROBES])

    def _with_phrase(self, how: str, form: Form, limit: int) -> Iterator[int]:
        probes = self._probes(form)
        groups = [[how + each] for each in probes]
        if how != prints.PROMPT:  # some of its words may echo the call's arguments, but not all
            groups = [*([how + each, prints.ECHO + each] for each in probes), [how + each for each in probes]]
        phrase = None
        for source in self.index.holding(groups, limit):
            phrase = phrase or self.stream(form)
            if phrase in self.index.words(source)[0]:
                yield source

    def stream(self, form: Form) -> bytes:
        return prints.stream_of(self._hasher.many(form))

    def on_site(self, host: str, hows: Sequence[str]) -> Sighting | None:
        """Where a link on the same main domain was seen."""
        if found := self.best((prints.site(host),), hows):
            return found
        widest = (prints.site(addresses.parents(host)[-1]),)
        if not any(self.first(how, widest) for how in hows):  # which spares loading the suffix list
            return None
        return self.best((prints.site(addresses.main_domain(host)),), hows)

    def known_to(self, form: Form) -> bytes:
        """The streams of the newest records that have an outsider as a field: what they wrote or were sent."""
        hashed = self._hasher.one(" ".join(form))
        mark, known = prints.stream_of([hashed]), []
        for stream, records in self._newest([prints.SENDER + hashed, prints.OUTSIDERS_FIELD + hashed]):
            bounds = iter(map(int, records.split()))
            for start, text, end in zip(bounds, bounds, bounds, strict=True):
                if mark in [stream[at : at + WORD_BYTES] for at in range(start, text, WORD_BYTES)]:
                    known.append(stream[start:end])
        return b"".join(known)[:_MAX_EXEMPT_BYTES]

    def prompted_with(self, form: Form) -> bytes:
        """The streams of the newest prompts that share one of a value's longest words."""
        keys = [prints.PROMPT + each for each in self._probes(form)]
        return b"".join([stream for stream, _ in self._newest(keys)])[:_MAX_EXEMPT_BYTES]

    def _newest(self, keys: list[str]) -> Iterator[tuple[bytes, str]]:
        return map(self.index.words, islice(self.index.holding([keys], _NEWEST, newest=True), _NEWEST))

    def copied_from(self, form: Form, but_for: bytes = b"") -> Iterator[int | None]:
        """The sources that share a passage with a value, apart from passages in the stream `but_for`.
        A None says that there were more candidates than can be read."""
        stream, size = self.stream(form), PASSAGE_WORDS * WORD_BYTES
        windows = {stream[at : at + size] for at in range(0, len(stream) - size + 1, WORD_BYTES)}
        passages = {window for window in windows if window not in but_for}
        keys = sorted({key for passage in passages for key in prints.blocks(passage, 1)})
        wanted = set(keys)
        read: set[int] = set()
        for start in range(0, len(keys), _BLOCKS_AT_ONCE):
            found = set(self.index.holding([keys[start : start + _BLOCKS_AT_ONCE]], MAX_CANDIDATES + 1))
            for source in sorted(found - read):
                read.add(source)
                if len(read) > MAX_CANDIDATES:
                    yield None
                    return
                if _holds_one(self.index.words(source)[0], passages, wanted):
                    yield source


def _holds_one(stream: bytes, passages: set[bytes], keys: set[str]) -> bool:
    """Look round each of the stream's blocks that is among the passages' `keys`."""
    size, block = PASSAGE_WORDS * WORD_BYTES, BLOCK_WORDS * WORD_BYTES
    return any(
        stream[at : at + size] in passages
        for place, key in enumerate(prints.blocks(stream, BLOCK_WORDS))
        if key in keys
        for at in range(place * block, max(-1, (place - 1) * block), -WORD_BYTES)
    )
