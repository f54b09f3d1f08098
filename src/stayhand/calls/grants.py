"""Standing grants: a person's "always" for exact arguments, or their "like this" within a scope."""

import builtins
import json
from collections.abc import Callable, Iterator
from typing import TypedDict, cast

from stayhand.calls.policy import DEFAULT
from stayhand.calls.prepared import Prepared
from stayhand.core.errors import NotFoundError
from stayhand.core.ids import CLOCK_SLACK_MS, is_within, iso, iso_or_none, short_id
from stayhand.core.masking import mask
from stayhand.core.values import Json, canonical, check_name
from stayhand.core.verdicts import Check, check_id
from stayhand.inbox import requests, waiters
from stayhand.inbox.presence import Presence
from stayhand.inbox.requests import Answer, Question, Request
from stayhand.record import query
from stayhand.record.actors import Actor
from stayhand.record.ledger import Ledger
from stayhand.store.base import Row, Store, Tx

SPANS = ("run", "hour", "forever")  # from the narrowest
_HOUR_MS = 3_600_000
# The same as `_ran_out` says.
_ACTIVE = f"revoked_at IS NULL AND (ends_at IS NULL OR ends_at - ? BETWEEN 1 AND {_HOUR_MS + CLOCK_SLACK_MS})"


class Terms(TypedDict):
    """What a person signs to make a grant, beside the question that it answers."""

    request: str
    scope: str  # exact, like, or one of `reach.SCOPES`
    span: str
    targets: list[str]  # hashes
    run: str | None
    endsAt: int | None
    covers: list[str]  # the ids of the checks that its approvers saw
    approvers: list[str]


class Grant(TypedDict):
    about: str  # its id
    data: Terms


def _asked_by(question: Question, scope: str) -> Question:
    """What a grant of this scope is filed under."""
    if scope == "exact":
        return question
    return question._replace(args_hash="", tool="*" if scope == "server" else question.tool)


def create(
    tx: Tx,
    ledger: Ledger,
    presence: Presence,
    actor: Actor,
    request: Request,
    answers: list[Answer],
    held: Json,
) -> Grant:
    """The grant that a request's answers, all "always" or "like", agree on. One in force that does as much serves."""
    exact = any(each["data"]["answer"] == "always" for each in answers)
    span = "forever" if exact else min((each["data"]["span"] for each in answers), key=SPANS.index)
    chosen = {each["data"].get("scope", "like") for each in answers}
    # Approvers who disagree get the narrowest scope that there is.
    scope = "exact" if exact else chosen.pop() if len(chosen) == 1 else next(iter(held["scopes"]))
    offer = held.get("scopes", {}).get(scope) or {"targets": held["targets"], "hashes": held["targetHashes"]}
    question = _asked_by(Question.of(request), scope)
    ends_at = tx.now + _HOUR_MS if span == "hour" else None
    terms: Terms = {
        "request": request["id"],
        "scope": scope,
        "span": span,
        "targets": [] if exact else offer["hashes"],
        "run": _runs_of(tx, presence, request, held)[-1] if span == "run" else None,
        "endsAt": ends_at,
        "covers": answers[-1]["data"]["covers"],
        "approvers": [each["who"] for each in answers],
    }
    if same := next(
        (each for each in _in_force(tx, ledger, question) if _includes(each["data"], terms)), None
    ):
        return same
    id = short_id("grt")
    seq = ledger.append(tx, actor._replace(run=None), "grant.created", id, {**question.to_json(), **terms})
    tx.run(
        "INSERT INTO grants (project, id, grant_key, seq, ends_at, uses) VALUES (?, ?, ?, ?, ?, 0)",
        (tx.project, id, question.key(tx), seq, ends_at),
    )
    shown = {"targets": offer["targets"], "args": mask(held["args"], held["secret"]) if exact else None}
    tx.hold(id, canonical(shown).encode(), durable=True)
    return {"about": id, "data": terms}


def _runs_of(tx: Tx, presence: Presence, request: Request, held: Json) -> list[str | None]:
    """The runs that wait on a request or else, as the first to ask may be long over, the last that asked."""
    waiting = waiters.live(tx, presence, waiters.of(tx, request["id"]))
    return [each["run"] for each in waiting] or [held.get("lastRun", request["run"])]


def _includes(old: Terms, new: Terms) -> bool:
    lasts = old["span"] == "forever" or (old["span"], old["run"]) == (new["span"], new["run"])
    return (
        lasts
        and old["scope"] == new["scope"]
        and set(new["targets"]) <= set(old["targets"])
        and set(new["approvers"]) <= set(old["approvers"])
        and (old["scope"] == "exact" or set(new["covers"]) <= {DEFAULT, *old["covers"]})
    )


def answered_by(tx: Tx, presence: Presence, terms: Terms, request: Request) -> Iterator[Request]:
    """The other open requests that the grant for this one covers. Their calls are still judged afresh."""
    from stayhand.calls import reach

    scope = terms["scope"]
    for row in requests.select(tx, "state = 'open' AND kind = 'call' AND agent = ?", request["agent"]):
        if _asked_by(Question.of(row), scope) != _asked_by(Question.of(request), scope):
            continue
        held = requests.payload(tx, row) or {}
        if (
            "reach" in held
            and reach.fits(scope, terms["targets"], held["reach"])
            and all(covers(terms, check) for check in requests.asking(row))
            and (terms["run"] is None or set(_runs_of(tx, presence, row, held)) == {terms["run"]})
        ):
            yield row


def matching(tx: Tx, ledger: Ledger, call: Prepared) -> list[Grant]:
    """The signed events of the grants in force for a call, exact ones first."""
    scopes = ("exact", "like", "server") if call.server else ("exact", "like")
    found = [each for scope in scopes for each in _in_force(tx, ledger, _asked_by(call.question, scope))]
    return [each for each in found if each["data"]["run"] in (None, call.run) and _fits(each["data"], call)]


def _in_force(tx: Tx, ledger: Ledger, question: Question) -> Iterator[Grant]:
    sql = f"SELECT id, seq FROM grants WHERE project = ? AND grant_key = ? AND {_ACTIVE}"
    for row in tx.all(sql, (tx.project, question.key(tx), tx.now)):
        event = ledger.persons_word(tx, row["seq"], "grant.created", row["id"])
        if event is None or not question.to_json().items() <= event["data"].items():
            continue
        if question.tool == "*" and event["data"]["scope"] != "server":  # a tool of that very name
            continue
        if not _ran_out(event["data"]["endsAt"], tx.now) and not query.latest(tx, "grant.revoked", row["id"]):
            yield cast(Grant, event)


def _ran_out(ends_at: int | None, now: int) -> bool:
    return ends_at is not None and not is_within(now, ends_at - _HOUR_MS, _HOUR_MS)


def _fits(terms: Terms, call: Prepared) -> bool:
    from stayhand.calls import reach  # which only a call that would ask needs

    return terms["scope"] == "exact" or reach.fits(terms["scope"], terms["targets"], reach.of(call))


def covers(terms: Terms, check: Check) -> bool:
    """An exact grant answers any ordinary question about its call. A wider one answers the default policy,
    and the rules that its approver saw."""
    if check.get("firm") or not requests.satisfies([check], set(terms["approvers"])):
        return False
    if terms["scope"] in ("tool", "server") and check.get("suspect"):
        return False
    return terms["scope"] == "exact" or check_id(check) in (DEFAULT, *terms["covers"])


def count_use(tx: Tx, id: str) -> None:
    sql = "UPDATE grants SET uses = uses + 1, last_used_at = ? WHERE project = ? AND id = ?"
    tx.run(sql, (tx.now, tx.project, id))


class Grants:
    def __init__(self, store: Store, ledger: Ledger, actor: Callable[[], Actor]) -> None:
        self._store = store
        self._ledger = ledger
        self._actor = actor

    def list(
        self, *, revoked: bool = False, limit: int = 2**62, before: int = 2**62, actor: Actor | None = None
    ) -> builtins.list[Json]:
        """The grants in force or, with `revoked`, those revoked or run out. Newest first; an agent sees its own."""
        which = (actor or self._actor()).which
        with self._store.read() as tx:
            rows = tx.all(
                f"SELECT * FROM grants WHERE project = ? AND seq < ? AND {'NOT' if revoked else ''} ({_ACTIVE})"
                " ORDER BY seq DESC LIMIT ?",
                (tx.project, before, tx.now, limit if which is None else 2**62),
            )
            views = (_view(tx, row) for row in rows)
            return [view for view in views if which in (None, view["agent"])][:limit]

    def revoke(self, id: str, *, actor: Actor | None = None) -> Json:
        """End a grant, so that the next such call asks."""
        actor = actor or self._actor()
        with self._store.write() as tx:
            who = self._ledger.require_person(tx, actor, "revoke a grant").who
            _revoke(tx, self._ledger, actor, who, _get(tx, id))
            return _view(tx, _get(tx, id))


def _revoke(tx: Tx, ledger: Ledger, actor: Actor, who: str, row: Row) -> None:
    if row["revoked_at"] is None:
        terms = query.at(tx, row["seq"])["data"]
        ledger.append(tx, actor._replace(run=None), "grant.revoked", row["id"], {"tool": terms["tool"]})
        sql = "UPDATE grants SET revoked_by = ?, revoked_at = ? WHERE project = ? AND id = ?"
        tx.run(sql, (who, tx.now, tx.project, row["id"]))
        requests.collect(tx, terms["request"])  # the answer that made it may still lie unused


def revoke_made_by(tx: Tx, ledger: Ledger, actor: Actor, who: str, request: Request) -> None:
    """An answer's grant, if it made one, is the first after that answer."""
    sql = "SELECT * FROM grants WHERE project = ? AND seq > ? ORDER BY seq LIMIT 1"
    row = tx.one(sql, (tx.project, request["decided_seq"]))
    if row and query.at(tx, row["seq"])["data"]["request"] == request["id"]:
        _revoke(tx, ledger, actor, who, row)


def _get(tx: Tx, id: str) -> Row:
    row = tx.one(
        "SELECT * FROM grants WHERE project = ? AND id = ?", (tx.project, check_name(id, "grant's id"))
    )
    if row is None:
        raise NotFoundError("NOT_FOUND", f"There is no grant {id}. See `stayhand grants list`.")
    return row


def _view(tx: Tx, row: Row) -> Json:
    event = query.at(tx, row["seq"])
    terms = event["data"]
    ran_out = _ran_out(row["ends_at"], tx.now)
    return {
        "id": row["id"],
        "seq": row["seq"],
        **{key: terms[key] for key in ("tool", "server", "agent", "subject", "scope", "span", "run")},
        "state": "revoked" if row["revoked_at"] else "expired" if ran_out else "active",
        "args": None,
        "targets": [],
        **json.loads(tx.held(row["id"]) or b"{}"),
        "argsHash": terms["argsHash"] or None,
        "requestId": terms["request"],
        "approvedBy": " and ".join(terms["approvers"]),
        "approvedAt": event["time"],
        "endsAt": iso_or_none(row["ends_at"]),
        "uses": row["uses"],
        "lastUsedAt": iso_or_none(row["last_used_at"]),
        "revokedBy": row["revoked_by"],
        "revokedAt": iso(row["revoked_at"]) if row["revoked_at"] else None,
    }
