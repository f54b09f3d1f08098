"""Questions for a person, and their signed answers.

    open ── approve (by enough people) ──> approved
         ── deny ────────────────────────> denied
         ── no longer needed ────────────> withdrawn
    approved, and not yet used ── withdraw ──> withdrawn

A request is *live* from when it is asked until its answer is collected, and a question has one live request
at most. Its arguments are held apart from the tables, and erased as soon as it is not open.
"""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NamedTuple, NotRequired, cast

from stayhand.core.config import Config
from stayhand.core.errors import ConfigError, ForbiddenError, InputError, NotFoundError, RefusedError
from stayhand.core.fields import Fields
from stayhand.core.ids import is_within, iso, short_id
from stayhand.core.values import Json, canonical, check_name, keyed_hash
from stayhand.core.verdicts import Check, check_id, strictest_first
from stayhand.record.actors import Actor
from stayhand.record.ledger import Ledger
from stayhand.store.base import Tx

# From the narrowest approval to the widest. When two people must approve, the narrower answer stands.
APPROVALS = ("once", "always", "like")
MAX_NOTE = 2000
_RECENT_MS = 86_400_000
State = Literal["open", "approved", "denied", "withdrawn"]


class Request(Fields):
    """A stored request. Anyone who can write to the database can change it, so it finds answers, and is none."""

    id: str
    kind: str
    agent: str | None
    subject: str | None
    server: str | None
    tool: str
    args_hash: str
    run: str | None
    checks: list[Check]
    seq: int
    asked_at: int
    state: State
    live: int
    answers: list[int]  # their events' numbers
    decided_seq: int | None
    decided_at: int | None
    spent_by: str | None  # the operation that used its approval


class Said(Fields):
    """What a person signs, beside the question."""

    answer: str  # one of APPROVALS, or deny
    covers: list[str]  # the ids of the checks that asked
    note: NotRequired[str | None]
    span: NotRequired[str]
    scope: NotRequired[str]


class Answer(Fields):
    who: str
    seq: int
    time: str
    data: Said


class Question(NamedTuple):
    """What an answer is bound to. A question that is not about a call has a title as its `tool`."""

    kind: str
    agent: str | None
    subject: str | None
    server: str | None
    tool: str
    args_hash: str

    @classmethod
    def of(cls, row: Request) -> "Question":
        return cls(row["kind"], row["agent"], row["subject"], row["server"], row["tool"], row["args_hash"])

    def key(self, tx: Tx) -> str:
        return keyed_hash(tx.hash_key, "question", self)

    def to_json(self) -> dict[str, str | None]:
        names = ("kind", "agent", "subject", "server", "tool", "argsHash")
        return dict(zip(names, self, strict=True))


def hash_arguments(tx: Tx, server: str | None, tool: str, args: Json, types: list[str] | None = None) -> str:
    return keyed_hash(tx.hash_key, "arguments", [server, tool, args, types or []])


def select(tx: Tx, where: str, *values: object) -> list[Request]:
    rows = tx.all(f"SELECT * FROM requests WHERE project = ? AND {where}", (tx.project, *values))
    lists = ({name: json.loads(row[name]) for name in ("checks", "answers")} for row in rows)
    return [cast(Request, {**cast(Json, row), **parsed}) for row, parsed in zip(rows, lists, strict=True)]


def find(tx: Tx, id: str) -> Request | None:
    return next(iter(select(tx, "id = ?", id)), None)


def get(tx: Tx, id: str) -> Request:
    if (row := find(tx, check_name(id, "request's id"))) is None:
        raise NotFoundError("NOT_FOUND", f"There is no request {id}. See `stayhand approvals list`.")
    return row


def live(tx: Tx, question: Question) -> Request | None:
    return next(iter(select(tx, "call_key = ? AND live = 1", question.key(tx))), None)


def payload(tx: Tx, row: Request) -> Json | None:
    """What is held for an open request, if its arguments are still the ones that an answer would approve."""
    try:
        held: Json = json.loads(tx.held(row["id"]) or b"")
        found = hash_arguments(tx, row["server"], row["tool"], held["args"], held.get("types"))
    except (ValueError, KeyError, TypeError):
        return None
    return held if found == row["args_hash"] else None


def hold(tx: Tx, id: str, held: Json) -> None:
    # Not `canonical`: a person reads the arguments best in the order in which they were written.
    tx.hold(id, json.dumps(held, ensure_ascii=False).encode(), durable=True)


def collect(tx: Tx, id: str, spent_by: str | None = None) -> None:
    """End an answered request's life: its approval is spent, or void, or its denial has been heard."""
    sql = "UPDATE requests SET live = 0, spent_by = ? WHERE project = ? AND id = ? AND live = 1 AND state <> 'open'"
    if not tx.changed(sql, (spent_by, tx.project, id)) and spent_by is not None:
        raise RefusedError("ALREADY_ANSWERED", f"The approval of {id} was already used.")


def similar(tx: Tx, outline: str) -> str | None:
    """The newest request with this outline, if it waits or was decided within a day."""
    found = select(tx, "outline = ? ORDER BY seq DESC LIMIT 1", outline)
    return next((row["id"] for row in found if tx.now - (row["decided_at"] or tx.now) < _RECENT_MS), None)


def asking(row: Request) -> list[Check]:
    return [check for check in row["checks"] if check["decision"] == "ask"]


def approvers(row: Request) -> list[str]:
    """The only people who may answer, if any rule names some."""
    return sorted({name for check in asking(row) for name in check.get("approvers", ())})


def satisfies(checks: list[Check], people: set[str]) -> bool:
    """Whether these approvers are enough for every check that asks."""
    return all(
        len(people & set(check.get("approvers", people))) >= check.get("quorum", 1)
        for check in checks
        if check["decision"] == "ask"
    )


class Inbox:
    def __init__(self, ledger: Ledger, config: Callable[[], Config]) -> None:
        self._ledger = ledger
        self._config = config

    def ask(
        self,
        tx: Tx,
        actor: Actor,
        question: Question,
        checks: list[Check],
        held: Json,
        outline: str | None = None,
    ) -> str:
        """Open a request. `held` has the `args` (and `types`) behind the hash, and whatever else is shown."""
        id = short_id("req")
        checks = strictest_first(checks)
        asked = [check for check in checks if check["decision"] == "ask"]
        why = " ".join(dict.fromkeys(check["message"] for check in asked))[:500]
        data = {**question.to_json(), "rules": [check["rule"] for check in asked], "why": why}
        seq = self._ledger.append(tx, actor, "request.opened", id, data)
        tx.run(
            "INSERT INTO requests (project, id, kind, agent, subject, server, tool, args_hash, call_key, run,"
            " checks, outline, seq, asked_at, state, live, answers)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'open', 1, '[]')",
            (tx.project, id, *question, question.key(tx), actor.run, canonical(checks), outline, seq, tx.now),
        )
        hold(tx, id, held)
        self._announce(tx, "request.opened", id, question, actor.run)
        return id

    def answer(self, tx: Tx, actor: Actor, id: str, answer: str, details: Json) -> list[Answer]:
        """Sign a person's answer. Once the request is decided, return the answers that decided it."""
        who = self._ledger.require_person(tx, actor, "answer a request").who
        row = get(tx, id)
        given = self.answers(tx, row)
        self._admit(tx, row, who, answer, given)
        if len(details.get("note") or "") > MAX_NOTE:
            raise InputError("TOO_LARGE", f"The note is longer than {MAX_NOTE:,} characters. Shorten it.")
        covers = sorted(set(map(check_id, asking(row))))
        data = {**Question.of(row).to_json(), **details, "answer": answer, "covers": covers}
        seq = self._ledger.append(tx, actor._replace(run=row["run"]), "request.answered", id, data)
        given.append({"who": who, "seq": seq, "time": iso(tx.now), "data": cast(Said, data)})
        seqs = canonical([each["seq"] for each in given])
        tx.run("UPDATE requests SET answers = ? WHERE project = ? AND id = ?", (seqs, tx.project, id))
        if answer != "deny" and not satisfies(row["checks"], {each["who"] for each in given}):
            return []
        state = "denied" if answer == "deny" else "approved"
        self._decide(tx, id, state, seq)
        self._announce(
            tx, "request.answered", id, Question.of(row), row["run"], answer=answer, state=state, by=who
        )
        return given

    def _admit(self, tx: Tx, row: Request, who: str, answer: str, given: list[Answer]) -> None:
        if answer not in (*APPROVALS, "deny"):
            raise InputError("BAD_INPUT", "The answer must be once, always, like or deny.")
        if row["state"] != "open":
            by = f" by {given[-1]['who']}" if given and row["state"] != "withdrawn" else ""
            raise RefusedError(
                "ALREADY_ANSWERED",
                f"{row['id']} was already {row['state']}{by}. Your answer changed nothing.",
            )
        named = approvers(row)
        if named and who not in named:
            raise ForbiddenError(
                "APPROVER_REQUIRED", f"Only {' or '.join(named)} may answer {row['id']}. Ask them."
            )
        if answer == "deny":
            return
        if any(each["who"] == who for each in given):
            raise RefusedError(
                "ALREADY_ANSWERED", f"You approved {row['id']} already. It needs another person."
            )
        if payload(tx, row) is None:
            raise RefusedError(
                "ARGUMENTS_LOST",
                f"The arguments of {row['id']} are missing or were changed, so it cannot be approved. "
                "Deny it, or have the call made again.",
            )

    def withdraw(self, tx: Tx, actor: Actor, id: str) -> None:
        """Close an open request that no longer needs an answer."""
        self._decide(tx, id, "withdrawn", self._ledger.append(tx, actor, "request.withdrawn", id, {}))
        collect(tx, id)

    def withdraw_approval(self, tx: Tx, actor: Actor, row: Request) -> None:
        """Take back an approval that no call has used, so that the next such call asks again."""
        if row["state"] == "open":
            raise RefusedError("NOT_OFFERED", f"{row['id']} is not approved yet. To refuse it, deny it.")
        if row["state"] != "approved" or not row["live"]:
            fate = f"was already used by {row['spent_by']}" if row["spent_by"] else "has no unused approval"
            raise RefusedError("ALREADY_ANSWERED", f"{row['id']} {fate}, so there is nothing to withdraw.")
        seq = self._ledger.append(tx, actor._replace(run=row["run"]), "request.withdrawn", row["id"], {})
        tx.run(
            "UPDATE requests SET state = 'withdrawn', live = 0, decided_seq = ?, decided_at = ?"
            " WHERE project = ? AND id = ?",
            (seq, tx.now, tx.project, row["id"]),
        )

    def has_lapsed(self, tx: Tx, row: Request) -> bool:
        """Whether an approval has lain unused for too long. This is for showing: the gate judges for itself."""
        lives = [check.get("expiresSeconds") for check in row["checks"]]
        with suppress(ConfigError):
            lives.append(self._config().approvals.get("expires_seconds"))
        return any(
            life is not None and not is_within(tx.now, row["decided_at"] or 0, life * 1000) for life in lives
        )

    def _decide(self, tx: Tx, id: str, state: str, seq: int) -> None:
        if not tx.changed(
            "UPDATE requests SET state = ?, decided_seq = ?, decided_at = ?"
            " WHERE project = ? AND id = ? AND state = 'open'",
            (state, seq, tx.now, tx.project, id),
        ):
            raise RefusedError("ALREADY_ANSWERED", f"{id} is no longer open.")
        tx.release(id)

    def answers(self, tx: Tx, row: Request, question: Question | None = None) -> list[Answer]:
        """The request's answers that a person really signed for this very question."""
        bound = (question or Question.of(row)).to_json().items()
        events = (self._ledger.persons_word(tx, seq, "request.answered", row["id"]) for seq in row["answers"])
        return [cast(Answer, event) for event in events if event and bound <= event["data"].items()]

    def _announce(
        self, tx: Tx, event: str, id: str, question: Question, run: str | None, **more: str
    ) -> None:
        notice = {"event": event, "id": id, "project": tx.project, "run": run, "time": iso(tx.now), **more}
        self.announce(tx, {**question.to_json(), **notice})

    def announce(self, tx: Tx, notice: Json) -> None:
        """Send a notice once the transaction has committed. It can neither delay nor decide anything."""
        try:
            settings = self._config().notify
        except ConfigError:
            return
        if os.environ.get("STAYHAND_NOTIFY_DESKTOP") == "1":
            settings = {**settings, "desktop": True}
        if settings:
            from stayhand.inbox.notices import send

            tx.committed.append(lambda: send(settings, notice))
