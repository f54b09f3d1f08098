"""The log: a row for each call, from its event, what became of it, and its summary."""

import builtins
import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sized
from contextlib import AbstractContextManager
from itertools import islice
from typing import Unpack

from typing_extensions import TypedDict  # which pydantic, unlike the standard one, can read on Python 3.11

from stayhand.calls import summaries, wording
from stayhand.calls.pledge import Pledge
from stayhand.calls.proposal import Proposal, propose
from stayhand.core.config import Config
from stayhand.core.errors import InputError
from stayhand.core.text import nearest, visible
from stayhand.core.values import check_name
from stayhand.core.verdicts import STRICTNESS
from stayhand.inbox import requests
from stayhand.inbox.presence import Presence
from stayhand.record import query, terms
from stayhand.record.actors import Actor
from stayhand.record.events import Event
from stayhand.recovery import operations
from stayhand.store.base import Store, Tx

LIMIT = 1000
_TOLD = 20  # of each list in a story


class Filters(TypedDict, total=False):
    agent: str | None
    subject: str | None
    tool: str | None
    run: str | None
    decision: str | None
    since: str | None
    until: str | None


class Entry(TypedDict):
    id: str  # the operation's or, for a call that has only asked, the request's
    time: str
    agent: str | None
    subject: str | None
    run: str | None
    server: str | None
    tool: str
    decision: str
    outcome: str
    summary: str | None
    code: str | None
    rules: list[str]  # those that asked or blocked
    why: str | None
    requestId: str | None
    answeredBy: str | None
    seq: int


class Story(TypedDict):
    """Each list holds the latest few, or the files that were changed most often."""

    changed: list[str]
    changedCount: int
    pushed: list[Entry]
    pushedCount: int
    wrote: list[Entry]
    wroteCount: int
    refused: list[Entry]
    refusedCount: int


class Log:
    def __init__(
        self,
        store: Store,
        config: Callable[[], Config],
        presence: Presence,
        actor: Callable[[], Actor],
        pledge: Pledge,
    ) -> None:
        self._pledge = pledge
        self._store, self._config, self._presence, self._actor = store, config, presence, actor

    def list(
        self,
        *,
        limit: int = LIMIT,
        before: int = 2**62,
        actor: Actor | None = None,
        **filters: Unpack[Filters],
    ) -> builtins.list[Entry]:
        """Newest first; an agent sees its own. For the next page, pass the last one's `seq` as `before`."""
        wanted = _wanted(filters) | terms.named(agent=(actor or self._actor()).which)
        with self._read() as tx:
            after, end = query.period(tx, filters.get("since"), filters.get("until"))
            pages = terms.find(tx, wanted, after, min(before, end))
            return list(islice((entry for page in pages for entry in self._entries(tx, page)), limit))

    def csv(
        self,
        *,
        limit: int = 2**62,
        before: int = 2**62,
        actor: Actor | None = None,
        **filters: Unpack[Filters],
    ) -> Iterator[str]:
        """All the rows as CSV, a piece at a time. Bad filters are refused before the first piece."""
        rows: builtins.list[builtins.list[str]] = [list(Entry.__annotations__)]
        while True:
            page = self.list(limit=min(limit, LIMIT), before=before, actor=actor, **filters)
            rows += ([_cell(value) for value in entry.values()] for entry in page)
            csv.writer(piece := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(rows)
            yield piece.getvalue()
            if len(page) < LIMIT:
                return
            rows, limit, before = [], limit - LIMIT, page[-1]["seq"]

    def summaries(self, seqs: builtins.list[int]) -> dict[int, str]:
        """The summaries of those of these events that have one."""
        with self._read() as tx:
            return self._summaries(tx, seqs)

    def lines(self, ops: builtins.list[str], *, actor: Actor | None = None) -> dict[str, str]:
        """The summaries of those of these operations that have one. An agent gets its own."""
        which = (actor or self._actor()).which
        with self._read() as tx:
            rows = operations.select(tx, f"id {_among(ops)}", *ops) if ops else []
            ids = {row["seq"]: row["id"] for row in rows if which in (None, row["agent"])}
            return {ids[seq]: line for seq, line in self._summaries(tx, list(ids)).items()}

    def proposal(self, since: str, *, actor: Actor | None = None) -> Proposal | None:
        """While the defaults only observe: what they would have asked, and the config that would be quiet."""
        if not self._config().observing:
            return None
        which = (actor or self._actor()).which
        with self._read() as tx:
            started = query.of_kind(tx, "call.started", query.period(tx, since)[0])
            return propose(event for event in started if which in (None, event["which"]))

    def story(self, since: str, *, actor: Actor | None = None) -> Story:
        """What was changed, pushed, written through other tools, and refused. An agent hears of its own."""
        which = (actor or self._actor()).which
        with self._read() as tx:
            after, _ = query.period(tx, since, None)
            changed: Counter[str] = Counter()
            pushed, wrote = [], []
            for row in tx.stream(
                "SELECT e.seq, o.owner, o.outcome, (SELECT changes FROM summaries s WHERE s.project = e.project"
                " AND s.at = e.at AND s.seq = e.seq AND s.at >= ?) AS changes FROM events e CROSS JOIN operations o"
                " WHERE e.project = ? AND e.seq > ? AND e.kind = 'call.started' AND o.project = e.project"
                " AND o.id = e.about AND o.effect <> 'read' AND o.agent = coalesce(?, o.agent) ORDER BY e.seq",
                (summaries.oldest(tx, self._config()), tx.project, after, which),
            ):
                changes = json.loads(row["changes"] or "{}")
                changed.update(changes.get("files", ()))
                if changes.get("pushes"):
                    pushed.append(row["seq"])
                elif row["owner"] != operations.BUILTIN and row["outcome"] != "failed":
                    wrote.append(row["seq"])
            refusals = query.of_kind(tx, "call.refused", after)
            refused = [event["seq"] for event in refusals if which in (None, event["which"])]

            def told(seqs: builtins.list[int]) -> builtins.list[Entry]:
                return list(self._entries(tx, [query.at(tx, seq) for seq in seqs[-_TOLD:]]))

            return {
                "changed": [path for path, _ in changed.most_common(_TOLD)],
                "changedCount": len(changed),
                "pushed": told(pushed),
                "pushedCount": len(pushed),
                "wrote": told(wrote),
                "wroteCount": len(wrote),
                "refused": told(refused),
                "refusedCount": len(refused),
            }

    def _read(self) -> AbstractContextManager[Tx]:
        self._pledge.outlast()
        return self._store.read()

    def _summaries(self, tx: Tx, seqs: builtins.list[int]) -> dict[int, str]:
        if not seqs:
            return {}
        rows = tx.all(
            "SELECT s.seq, line, result_id FROM events e CROSS JOIN summaries s WHERE e.project = ?"
            f" AND s.project = e.project AND s.at = e.at AND s.seq = e.seq AND e.at >= ? AND e.seq {_among(seqs)}",
            (tx.project, summaries.oldest(tx, self._config()), *seqs),
        )
        return {row["seq"]: " → ".join(filter(None, (row["line"], row["result_id"]))) for row in rows}

    def _entries(self, tx: Tx, events: builtins.list[Event]) -> Iterator[Entry]:
        if not events:
            return
        lines = self._summaries(tx, [event["seq"] for event in events])
        ids = [event["about"] for event in events]
        ran = {row["id"]: row for row in operations.select(tx, f"id {_among(ids)}", *ids)}
        asked = {
            row["id"]: row for row in requests.select(tx, f"id {_among(events)}", *map(_request, events))
        }
        for event in events:
            data, id = event["data"], event["about"] or ""
            request, decision = asked.get(_request(event)), terms.decision(event)
            if event["kind"] == "call.refused":
                outcome = "denied" if decision == "ask" else "refused"
            elif request and request["id"] == id:
                if request["spent_by"] or (request["state"] == "denied" and not request["live"]):
                    continue  # the call has heard its answer, and has a row of its own
                outcome = "waiting" if request["state"] == "open" else request["state"]
            else:
                outcome = operations.outcome_now(tx, self._presence, ran[id]) if id in ran else "unreported"
            rules, why, by = data.get("rules", []), data.get("why"), None
            if request and decision == "ask":
                rules = [check["rule"] for check in requests.asking(request)]
                why = wording.reasons(request["checks"], "ask")
                by = " and ".join(query.at(tx, seq)["who"] for seq in request["answers"]) or None
            yield {
                "id": id,
                "time": event["time"],
                "agent": event["which"],
                "subject": data.get("subject"),
                "run": event["run"],
                "server": data.get("server"),
                "tool": data["tool"],
                "decision": decision,
                "outcome": outcome,
                "summary": lines.get(event["seq"]),
                "code": data.get("code"),
                "rules": list(dict.fromkeys(rules)),
                "why": why,
                "requestId": request["id"] if request else None,
                "answeredBy": by,
                "seq": event["seq"],
            }


def grounds(entry: Entry) -> str:
    """Why a call asked or was refused. A rule with no name is known by its place, which tells a person nothing."""
    unnamed = any(re.fullmatch(r"(rule|cap) \d+", rule) for rule in entry["rules"])
    return (unnamed and entry["why"]) or ", ".join(entry["rules"])


def _among(values: Sized) -> str:
    return f"IN ({', '.join('?' * len(values))})"


def _request(event: Event) -> str:
    return (event["about"] if event["kind"] == "request.opened" else event["data"].get("request")) or ""


def _wanted(filters: Filters) -> set[str]:
    """A filter that was ignored would show one customer's calls as another's, so an odd one is refused."""
    values = {}
    for name, value in filters.items():
        if name not in Filters.__annotations__:
            hint = nearest(name, Filters.__annotations__)
            raise InputError(
                "BAD_INPUT", f"The log has no filter `{visible(name[:60])}`. Did you mean `{hint}`?"
            )
        if value is not None and name not in ("since", "until"):
            values[name] = check_name(value, f"filter `{name}`")
    if "decision" in values:
        values["decision"] = values["decision"].lower()
        if values["decision"] not in STRICTNESS:
            raise InputError("BAD_INPUT", "The decision must be allow, ask or block.")
    return terms.named(**values)


def _cell(value: object) -> str:
    """An apostrophe keeps a spreadsheet from running a cell as a formula, or dropping digits of a number."""
    text = visible("; ".join(value) if isinstance(value, list) else "" if value is None else str(value))
    is_formula = text.lstrip().startswith(tuple("=+-@＝＋－＠"))
    loses_digits = text.isdecimal() and (text.startswith("0") or len(text) > 11)
    return f"'{text}" if is_formula or loses_digits else text
