"""What a run's index can say about a value. The policy and the chips both rest on these answers."""

from collections.abc import Iterable, Iterator, Sequence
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
_CLOSE, _MAX_CLOSE_CANDIDATES = 8, 16  # words apart; sources that are read to find two words so close
_PHRASE_PROBES = 3
_BLOCKS_AT_ONCE = 200
IN_TEXT = (prints.PROMPT, prints.TRUSTED_TEXT, prints.TEXT)
_TRUSTED = (prints.TRUSTED_FIELD, prints.TRUSTED_TEXT)
_FIELDS = (prints.FIELD, prints.OUTSIDERS_FIELD, prints.SENDER)
# From the best word for a value to the worst.
VOUCHING = (prints.PROMPT, *_TRUSTED, *_FIELDS)
ANYWHERE = (*VOUCHING, prints.TEXT)
# Notes on a source, one of which it must have.
FIRM, UNSTEERED = ("firm",), ("firm", "loose")


class Sighting(NamedTuple):
    how: str  # a letter of `fingerprints`
    source: int


class Evidence:
    def __init__(self, tx: Tx, run: str, subject: str | None = None) -> None:
        self.subject, self.now = subject, tx.now
        self.index = RunIndex(tx, run)
        self._hasher = Hasher(tx.hash_key, run)
        flags = self.index.flags
        self.prompt_known = bool(flags & index.PROMPTED)
        self.tainted = bool(flags & index.TAINTED) or not self.prompt_known
        self.overflowed = bool(flags & index.OVERFLOWED)
        self.is_current = bool(flags & index.CURRENT)
        self.is_public = bool(flags & index.PUBLIC)  # it has an untrusted prompt
        self.serves_public = self.is_public and self.is_current and subject is not None
        self.is_early = self.is_current and not flags & (index.PROMPTED | index.READ_TEXT | index.OVERFLOWED)
        self.stayed_on_loopback = flags & (index.BROWSED | index.LEFT_LOOPBACK) == index.BROWSED
        self._absent: set[str] = set() if flags & index.HAS_TRUSTED else set(_TRUSTED)
        if not self.prompt_known:
            self._absent.add(prints.PROMPT)
        self._fields: dict[str, bool] = {}
        self._first: dict[tuple[str, Form, Form], int | None] = {}

    def best(self, form: Form, hows: Sequence[str] = ANYWHERE, among: Form = ()) -> Sighting | None:
        """The best of the ways in which a value was seen before the agent itself wrote it anywhere."""
        for how in hows:
            source = self.first(how, form, among)
            if source is not None and (how == prints.PROMPT or self.predates_writing(form, source)):
                return Sighting(how, source)
        return None

    def predates_writing(self, form: Form, source: int) -> bool:
        written = self.first(prints.WRITTEN, form)
        return written is None or source < written

    def first(self, how: str, form: Form, among: Form = ()) -> int | None:
        """The first source in which a value stood in this way."""
        if (how, form, among) not in self._first:
            self._first[how, form, among] = next(self.sources(how, form, 1, among), None)
        return self._first[how, form, among]

    def sources(self, how: str, form: Form, limit: int, among: Form = ()) -> Iterator[int]:
        """`among`: only those with one of these notes, if the run has notes."""
        if not form or how in self._absent:
            return iter(())
        noted = [[self._note(what) for what in among]] if among and self.is_current else []
        if len(form) > 1 and how in IN_TEXT:
            return self._with_phrase(how, form, max(limit, MAX_CANDIDATES), noted)
        if how == prints.WRITTEN:
            return self.index.holding([[how + each] for each in self._probes(form)], limit)
        if len(form) > 2 * MAX_FIELD_WORDS:  # punctuation may have split a field into more words
            return iter(())
        hashed = self._hasher.one(" ".join(form))
        if how in _FIELDS and not self._is_a_field(hashed):
            return iter(())
        return self.index.holding([[how + hashed], *noted], limit)

    def _is_a_field(self, hashed: str) -> bool:
        """One look-up, which for most values spares one for each kind of field."""
        if hashed not in self._fields:
            self._fields[hashed] = any(self.index.holding([[how + hashed for how in _FIELDS]], 1))
        return self._fields[hashed]

    def noted(self, what: str, form: Form = (), *, newest: bool = False) -> int | None:
        """The first source, or the newest, with this note."""
        return next(self.all_noted(what, form, 1, newest=newest), None)

    def all_noted(self, what: str, form: Form, limit: int, *, newest: bool = False) -> Iterator[int]:
        return self.index.holding([[self._note(what, form)]], limit, newest=newest)

    def has_note(self, source: int, what: str, form: Form = ()) -> bool:
        return self.index.holds(source, self._note(what, form))

    def _note(self, what: str, form: Form = ()) -> str:
        return prints.NOTE + self._hasher.one(prints.note(what, form))

    def mention(self, form: Form) -> int | None:
        """Where untrusted text holds a value. A field of several words is also text, which is no mention."""
        if len(form) == 1:
            return self.first(prints.TEXT, form)
        hashed = self._hasher.one(" ".join(form))
        for source in islice(self.sources(prints.TEXT, form, 1), MAX_CANDIDATES):
            is_field = any(self.index.holds(source, how + hashed) for how in _FIELDS)
            if not is_field or self.index.words(source)[0].count(self.stream(form)) > 1:
                return source
        return None

    def together(self, some: Iterable[str], others: Iterable[str]) -> int | None:
        """Where untrusted text has one of some words close to one of the others, or may have."""
        groups = [self._hasher.many(words) for words in (some, others)]
        if not all(groups):
            return None
        keys = [[how + each for each in group for how in (prints.TEXT, prints.ECHO)] for group in groups]
        for read, source in enumerate(self.index.holding(keys, _MAX_CLOSE_CANDIDATES + 1, newest=True)):
            if read == _MAX_CLOSE_CANDIDATES:
                return source
            first, second = (_places(self.index.words(source)[0], group) for group in groups)
            if any(at + step in second for at in first for step in range(-_CLOSE, _CLOSE + 1) if step):
                return source
        return None

    def _probes(self, form: Form) -> list[str]:
        """The hashes of the longest words, which are likely to be the rarest."""
        return self._hasher.many(sorted(dict.fromkeys(form), key=len, reverse=True)[:_PHRASE_PROBES])

    def _with_phrase(self, how: str, form: Form, limit: int, noted: list[list[str]]) -> Iterator[int]:
        probes = self._probes(form)
        groups = [[how + each] for each in probes]
        if how != prints.PROMPT:  # some of its words may echo the call's arguments, but not all
            groups = [*([how + each, prints.ECHO + each] for each in probes), [how + each for each in probes]]
        phrase = None
        for source in self.index.holding([*groups, *noted], limit):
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


def _places(stream: bytes, hashes: list[str]) -> set[int]:
    """Which of a stream's words are among these."""
    places = set()
    for word in (prints.stream_of([each]) for each in hashes):
        at = -1
        while (at := stream.find(word, at + 1)) >= 0:
            if at % WORD_BYTES == 0:
                places.add(at // WORD_BYTES)
    return places


def _holds_one(stream: bytes, passages: set[bytes], keys: set[str]) -> bool:
    """Look round each of the stream's blocks that is among the passages' `keys`."""
    size, block = PASSAGE_WORDS * WORD_BYTES, BLOCK_WORDS * WORD_BYTES
    return any(
        stream[at : at + size] in passages
        for place, key in enumerate(prints.blocks(stream, BLOCK_WORDS))
        if key in keys
        for at in range(place * block, max(-1, (place - 1) * block), -WORD_BYTES)
    )
