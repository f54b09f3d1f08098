"""Verifying a record, in the store or exported, from public keys alone and in constant memory."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NotRequired, Protocol, TypedDict, cast

from stayhand.core.errors import InputError
from stayhand.core.ids import iso
from stayhand.core.text import encoding_of, read_text, unreadable
from stayhand.core.values import canonical, parse_json
from stayhand.record import events
from stayhand.record.events import BadEventError, Event
from stayhand.record.roster import Roster
from stayhand.store.base import GENESIS, Store, Tx

MAX_LINE = 8 * 1024 * 1024
Progress = Callable[[int, int | None], object]  # events done, and the total if it is known


class Checkpoint(TypedDict):
    project: str | None
    seq: int
    hash: str
    time: str


class Report(TypedDict):
    ok: bool
    project: str | None
    events: int
    hash: str
    signers: list[dict[str, str]]
    firstBad: NotRequired[int | None]
    error: NotRequired[dict[str, str]]


class Auditor(Protocol):
    """A part that checks its own tables against the verified events."""

    def see(self, event: Event) -> None: ...

    def problem(self, tx: Tx) -> str | None:
        """After the last event: how the stored state differs from what the events say, if it does."""


class _Walk:
    """Follows a chain from its first event, and stops at the first that does not belong."""

    def __init__(self, checkpoint: Checkpoint | None, project: str | None) -> None:
        self.seq = 0
        self.hash = GENESIS
        self.project = project
        self.roster = Roster()
        self._checkpoint = checkpoint

    def step(self, body: str, signature: str) -> Event:
        event = events.open_event(body, signature)
        self.project = self.project or event["project"]
        if event["project"] != self.project:
            raise BadEventError("belongs to another project")
        if event["seq"] != self.seq + 1:
            raise BadEventError(f"is missing or out of order: event {event['seq']} stands in its place")
        if event["prev"] != self.hash:
            raise BadEventError("does not follow from the event before it, so one of them was replaced")
        self.roster.apply(event)
        digest = events.digest(body)
        if (
            self._checkpoint
            and self._checkpoint["seq"] == event["seq"]
            and self._checkpoint["hash"] != digest
        ):
            raise BadEventError("differs from the checkpoint, so the record was rewritten")
        self.seq, self.hash = event["seq"], digest
        return event

    def finish(self) -> None:
        if self._checkpoint and self._checkpoint["seq"] > self.seq:
            raise BadEventError(f"is missing: the checkpoint reaches event {self._checkpoint['seq']}")

    def report(self, problem: BadEventError | str | None = None) -> Report:
        members = self.roster.members.values()
        signers = [{"name": m.name, "role": m.role, "publicKey": m.key} for m in members if m.key]
        ok = problem is None
        result = Report(ok=ok, project=self.project, events=self.seq, hash=self.hash, signers=signers)
        if problem is not None:
            bad = self.seq + 1 if isinstance(problem, BadEventError) else None
            message = f"Event {bad} {problem}." if bad else str(problem)
            result |= {"firstBad": bad, "error": {"code": "RECORD_DAMAGED", "message": message}}
        return result


class Record:
    def __init__(self, store: Store, auditors: Callable[[], Iterable[Auditor]] = tuple) -> None:
        self._store = store
        self._auditors = auditors

    def verify(self, since: str | os.PathLike[str] | None = None, progress: Progress | None = None) -> Report:
        """Check the whole record, and the state derived from it. `since` is a saved checkpoint's file."""
        auditors = list(self._auditors())
        checkpoint = _read_checkpoint(since)
        with self._store.read() as tx:
            walk = _Walk(checkpoint, tx.project if tx.head.seq else None)
            try:
                for row in tx.stream("SELECT * FROM events WHERE project = ? ORDER BY seq", (tx.project,)):
                    _check_columns(row["body"], [row[name] for name in ("seq", "kind", "about", "run", "at")])
                    event = walk.step(row["body"], row["signature"])
                    for auditor in auditors:
                        auditor.see(event)
                    if progress and walk.seq % 1000 == 0:
                        progress(walk.seq, tx.head.seq)
                walk.finish()
                if tx.head.seq > walk.seq:
                    raise BadEventError(f"is missing: the store's head is at event {tx.head.seq}")
            except BadEventError as error:
                return walk.report(error)
            if (tx.head.seq, tx.head.hash) != (walk.seq, walk.hash):
                return walk.report("The store's head is not its last event.")
            return walk.report(next(filter(None, (auditor.problem(tx) for auditor in auditors)), None))

    def checkpoint(self) -> Checkpoint:
        """The chain's tip. Kept where an agent cannot write, it later shows a cut-off or rewritten record."""
        with self._store.read() as tx:
            project = tx.project if tx.head.seq else None
            return {"project": project, "seq": tx.head.seq, "hash": tx.head.hash, "time": iso(tx.now)}

    def export(self) -> Iterator[str]:
        """One line of JSON for each event: its signed fields, and `signature`."""
        with self._store.read() as tx:
            sql = "SELECT body, signature FROM events WHERE project = ? ORDER BY seq"
            for row in tx.stream(sql, (tx.project,)):
                yield f'{row["body"][:-1]},"signature":{json.dumps(row["signature"])}}}'


def _check_columns(body: str, columns: list[object]) -> None:
    """Look-ups trust these columns, so they must say what the signed text says."""
    with suppress(ValueError, KeyError, TypeError):  # `open_event` names what is wrong with such a body
        event = json.loads(body)
        *named, at = columns
        signed = [event[name] for name in ("seq", "kind", "about", "run", "time")]
        if signed != [*named, iso(at) if isinstance(at, int) and 0 <= at < 2**47 else None]:
            raise BadEventError("differs from the row that holds it, so it was edited or moved")


def verify_export(
    path: str | os.PathLike[str],
    since: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Report:
    """Check an exported record. It needs no project and no private key."""
    walk = _Walk(_read_checkpoint(since), None)
    try:
        for line in _lines(path):
            try:
                event = parse_json(line, "It")
                signature = event.pop("signature")
                body = canonical(event)
            except (InputError, AttributeError, KeyError, TypeError, ValueError):
                raise BadEventError("is malformed or cut off") from None
            walk.step(body, signature)
            if progress and walk.seq % 1000 == 0:
                progress(walk.seq, None)
        walk.finish()
    except BadEventError as error:
        return walk.report(error)
    return walk.report(None if walk.seq else "The file holds no events.")


def _lines(path: str | os.PathLike[str]) -> Iterator[str]:
    """The events of an export: JSON Lines, or the array that `--json` prints, which has one to a line too."""
    try:
        with open(path, "rb") as raw:
            encoding = encoding_of(raw.read(4))
        with open(path, encoding=encoding, errors="replace") as file:
            while line := file.readline(MAX_LINE):
                if (line := line.strip().removesuffix(",")) not in ("", "[", "]"):
                    yield line
    except OSError as error:
        raise unreadable(path, error) from None


def _read_checkpoint(path: str | os.PathLike[str] | None) -> Checkpoint | None:
    if path is None:
        return None
    data = parse_json(read_text(path, 65536), f"The checkpoint {path}")
    if (
        not isinstance(data, dict)
        or type(data.get("seq")) is not int
        or not isinstance(data.get("hash"), str)
    ):
        raise InputError(
            "BAD_INPUT", f"{path} is not a checkpoint. Save one with `stayhand record checkpoint`."
        )
    if data["seq"] < 0 or (data["seq"] == 0 and data["hash"] != GENESIS):
        raise InputError("BAD_INPUT", f"The checkpoint {path} was edited. Use it as it was saved.")
    return cast(Checkpoint, data)
