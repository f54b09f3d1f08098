"""What follows a call: its outcome is stored, its result labelled, and an unknown outcome settled."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from stayhand.calls import pins
from stayhand.calls.pledge import Pledge
from stayhand.core import tools
from stayhand.core.config import Config
from stayhand.core.errors import ConfigError, ForbiddenError, InputError, RefusedError
from stayhand.core.values import MISSING, Json
from stayhand.inbox.presence import Presence
from stayhand.inbox.requests import Inbox, hash_arguments
from stayhand.provenance import tracer
from stayhand.record import query
from stayhand.record.actors import Actor
from stayhand.record.ledger import Ledger
from stayhand.recovery import operations
from stayhand.recovery.operations import Operation
from stayhand.recovery.outcome import Outcome, is_quiet
from stayhand.store.base import Store, Tx

if TYPE_CHECKING:
    from stayhand.calls.protocol import Call


class Receipts:
    def __init__(self, ledger: Ledger, inbox: Inbox, presence: Presence) -> None:
        self._ledger = ledger
        self._inbox = inbox
        self._presence = presence

    def report(
        self, tx: Tx, actor: Actor, config: Callable[[], Config], call: Call, outcome: Outcome
    ) -> None:
        row = operations.find(tx, call["op"])
        if "detached" in call:
            row = row or _hooked(tx, call)
            if row and row["owner"] not in operations.DETACHED:  # the proxy took it over, and reports on it
                if row["outcome"] != "running":
                    return
                row = None  # its report has not been stored, and may never be
        elif row and not self.is_its_own(row, call):
            raise ForbiddenError("PERSON_REQUIRED", "Only a person may settle another agent's operation.")
        elif row:
            actor = actor._replace(which=row["agent"])
        spec = _spec(tx, config, call)
        if "detached" in call and outcome["outcome"] == "completed" and spec.get("error_contract"):
            outcome = _by_contract(spec, outcome)
        # A receipt that changes nothing is a repeated one, unless a hook's was given up on before it came.
        if row is None or self.store(tx, actor, row, outcome) or "detached" in call:
            run = row["run"] if row else call["run"]
            completed, builtin = outcome["outcome"] == "completed", call.get("detached") == "builtin"
            tracer.label(
                tx, run, spec, call["args"], outcome.get("result"), completed=completed, builtin=builtin
            )
            if outcome.get("unseen"):
                tracer.saw(tx, run, MISSING, spec["origin"], False)
            if row and _summarises(config):
                from stayhand.calls import summaries

                summaries.add_outcome(tx, row["started_at"], row["seq"], call, spec, outcome)

    def is_its_own(self, row: Operation, call: Call) -> bool:
        """The operation is this agent's, or this process took it over from a hook."""
        return row["agent"] == call["agent"] or ("owner" not in call and row["owner"] == self._presence.me())

    def store(self, tx: Tx, actor: Actor, row: Operation, outcome: Outcome) -> bool:
        no_effect = outcome["outcome"] == "failed" and not outcome.get("uncertain")
        held = operations.parameters(tx, row["id"]) if no_effect else {}  # before the receipt erases it
        ended = operations.receive(tx, self._ledger, actor, row, outcome)
        if ended == "failed":
            _refund(tx, held)
        elif ended == "unknown" and not is_quiet(outcome):
            self._inbox.announce(tx, operations.notice(tx, row))
        return ended is not None

    def abandon(self, tx: Tx, actor: Actor, row: Operation, outcome: str) -> None:
        """Store the fate of a running operation that nobody is left to report on."""
        operations.note_abandoned(tx, self._ledger, actor, row, outcome)
        if outcome == "unknown":
            self._inbox.announce(tx, operations.notice(tx, row))

    def abandon_unattended(self, tx: Tx, actor: Actor, ended_run: str | None = None) -> None:
        """Do that for all such operations, or for those of one run."""
        for row in operations.watched(tx, "outcome = 'running' AND run = coalesce(?, run)", ended_run):
            outcome = operations.outcome_now(tx, self._presence, row, given_up=ended_run is not None)
            if outcome != "running":
                self.abandon(tx, actor, row, outcome)

    def settle(self, tx: Tx, actor: Actor, row: Operation, happened: bool, by: str) -> None:
        if not happened:
            _refund(tx, operations.parameters(tx, row["id"]))
        operations.settle(tx, self._ledger, actor, row, happened, by)


def _refund(tx: Tx, held: Json) -> None:
    if held.get("charges"):
        from stayhand.calls import caps

        caps.refund(tx, held)


def _summarises(config: Callable[[], Config]) -> bool:
    try:
        return bool(config().log.get("summaries"))
    except ConfigError:  # the receipt matters more
        return False


def _hooked(tx: Tx, call: Call) -> Operation | None:
    """For a host that gives its calls no ids: the run's newest open call with this tool and these arguments."""
    args_hash = hash_arguments(tx, call.get("server"), call["tool"], call["args"], call.get("types"))
    rows = operations.watched(tx, "watch = 'open' AND args_hash = ?", args_hash)
    return max((row for row in rows if row["run"] == call["run"]), key=lambda row: row["seq"], default=None)


def _by_contract(spec: tools.ToolSpec, outcome: Outcome) -> Outcome:
    """A hook hears of a result in a process that never saw the tool's spec, so the gate reads it in its place."""
    from stayhand.calls.attempts import Attempts
    from stayhand.recovery.contracts import broken_in_blocks

    if (fault := broken_in_blocks(spec["error_contract"], outcome.get("result"))) is None:
        return outcome
    attempts = Attempts(spec)
    attempts.failed(fault)
    return attempts.outcome(outcome["result"])


def _spec(tx: Tx, config: Callable[[], Config], call: Call) -> tools.ToolSpec:
    tool, server, declared = call["tool"], call.get("server"), call.get("declared", {})
    definition = call.get("definition") or pins.definition(pins.find(tx, server, tool) if server else None)
    try:
        return tools.resolve(config(), tool, server, declared, definition)
    except ConfigError:  # the file broke while the tool ran, and may have said not to trust it
        return tools.resolve(Config(), tool, server, {**declared, "trusted": False}, definition)


class Operations:
    def __init__(
        self,
        store: Store,
        ledger: Ledger,
        inbox: Inbox,
        presence: Presence,
        actor: Callable[[], Actor],
        pledge: Pledge,
    ) -> None:
        self._pledge = pledge
        self._store, self._ledger, self._presence, self._actor = store, ledger, presence, actor
        self._receipts = Receipts(ledger, inbox, presence)

    def list(
        self,
        *,
        unknown: bool = False,
        quiet: bool = True,
        subject: str | None = None,
        since: str | None = None,
        limit: int | None = None,
        before: int = 2**62,
        actor: Actor | None = None,
    ) -> builtins.list[Json]:
        """Newest first: every unknown one, or else the last 1,000. An agent sees its own.

        `quiet=False` leaves out the unknown ones that need no person unless their call is tried again.
        """
        which = (actor or self._actor()).which
        self._pledge.outlast()
        with self._store.read() as tx:
            after, _ = query.period(tx, since)
            if unknown:
                rows = operations.watched(
                    tx, "outcome IN ('running', 'unknown')" if quiet else "watch = 'open'"
                )
                rows = [
                    row
                    for row in sorted(rows, key=lambda row: -row["seq"])
                    if after < row["seq"] < before
                    and subject in (None, row["subject"])
                    and which in (None, row["agent"])
                    and operations.outcome_now(tx, self._presence, row) == "unknown"
                ][:limit]
            else:
                # By way of the chain, which is already in order, so that no call pays for another index.
                newest = tx.all(
                    "SELECT o.* FROM events e CROSS JOIN operations o"
                    " WHERE e.project = ? AND e.seq > ? AND e.seq < ? AND e.kind = 'call.started'"
                    " AND o.project = e.project AND o.id = e.about AND o.agent = coalesce(?, o.agent)"
                    " AND coalesce(o.subject, '') = coalesce(?, o.subject, '') ORDER BY e.seq DESC LIMIT ?",
                    (tx.project, after, before, which, subject, limit or 1000),
                )
                rows = cast("builtins.list[Operation]", newest)
            return [operations.view(tx, self._presence, row) for row in rows]

    def settled(self, *, limit: int, before: int = 2**62) -> builtins.list[Json]:
        """Those that a person or a lookup settled, the latest first. Page with the last one's `settledSeq`."""
        sql = (
            "SELECT about, seq FROM events WHERE project = ? AND kind = 'call.settled' AND seq < ?"
            " ORDER BY seq DESC LIMIT ?"
        )
        with self._store.read() as tx:
            return [
                {
                    **operations.view(tx, self._presence, operations.get(tx, row["about"])),
                    "settledSeq": row["seq"],
                }
                for row in tx.all(sql, (tx.project, before, limit))
            ]

    def show(self, id: str, *, actor: Actor | None = None) -> Json:
        self._pledge.outlast()
        with self._store.read() as tx:
            row = operations.get(tx, id)
            if (actor or self._actor()).which not in (None, row["agent"]):
                raise ForbiddenError("PERSON_REQUIRED", "Only a person may read another agent's operation.")
            return operations.view(tx, self._presence, row)

    def resolve(
        self,
        id: str,
        happened: bool | None = None,
        *,
        did_not_happen: bool = False,
        actor: Actor | None = None,
    ) -> Json:
        """A person's word on whether a write took effect."""
        if did_not_happen is True and (happened is None or happened is False):
            happened = False
        elif not isinstance(happened, bool) or did_not_happen is not False:  # no guess from "no", or None
            raise InputError("BAD_INPUT", "Say exactly one: happened=True, or did_not_happen=True.")
        actor = actor or self._actor()
        with self._store.write() as tx:
            who = self._ledger.require_person(tx, actor, "say whether an operation happened").who
            row = operations.get(tx, id)
            outcome = operations.outcome_now(tx, self._presence, row)
            if outcome not in ("running", "unknown") or not operations.can_be_unknown(row):
                raise RefusedError("ALREADY_ANSWERED", f"{id} is {outcome}, so there is nothing to settle.")
            if outcome == "running" and not happened and row["owner"] not in operations.DETACHED:
                raise RefusedError(
                    "OWNER_ALIVE",
                    f"The process that runs {id} is still alive, so it may yet happen. "
                    "Wait for it, or end that process first.",
                )
            self._receipts.settle(tx, actor, row, happened, who)
            return operations.view(tx, self._presence, operations.get(tx, id))
