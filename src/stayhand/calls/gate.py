"""The one path of a call, over the project's own store. `protocol.Gate` says what each method promises.

validate -> check -> wait for a person -> check again and record the intent    `before`, `wait`
-> the door runs the tool -> store its outcome and label its result             `after`
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from stayhand.calls import handover, pins, unseen, upkeep, wording
from stayhand.calls.pledge import Pledge
from stayhand.calls.prepared import Prepared, validate
from stayhand.calls.receipts import Receipts
from stayhand.calls.waiting import Waiting
from stayhand.core.config import Config
from stayhand.core.errors import InputError, RefusedError, StoreError
from stayhand.core.values import MAX_NAME_LENGTH, MISSING, Json, check_arguments, check_name
from stayhand.core.verdicts import strictest
from stayhand.inbox import waiters
from stayhand.inbox.presence import Presence
from stayhand.inbox.requests import Inbox
from stayhand.provenance import tracer
from stayhand.record import runs
from stayhand.record.actors import Actor
from stayhand.record.feed import Feed
from stayhand.record.ledger import Ledger
from stayhand.recovery import operations
from stayhand.recovery.operations import Operation
from stayhand.recovery.outcome import NOT_STARTED, Outcome
from stayhand.store.base import Store, Tx

if TYPE_CHECKING:
    from stayhand.calls.judgement import Facts, Judgement
    from stayhand.calls.protocol import Call, Recalled, Ruling, RunSpec, Verdict
    from stayhand.core.origins import Origin


class LocalGate:
    """`who` is set by `serve`, for the person that an agent's token names."""

    def __init__(
        self,
        store: Store,
        config: Callable[[], Config],
        ledger: Ledger,
        presence: Presence,
        feed: Feed,
        marks: unseen.Marks,
        pledge: Pledge,
        who: str | None = None,
    ) -> None:
        self._store, self._config, self._ledger = store, config, ledger
        self._presence, self._marks, self._pledge, self._who = presence, marks, pledge, who
        self._inbox = Inbox(ledger, config)
        self._receipts = Receipts(ledger, self._inbox, presence)
        self._waiting = Waiting(store, feed)
        self._heartbeats = upkeep.Heartbeats(partial(_beat, store))  # no cycle: `serve` makes many gates
        self._deferred = upkeep.DeferredWrites()
        self._held: dict[str, Ruling] = {}  # the last ruling of each call that waits

    def check(self, call: Call) -> Verdict:
        from stayhand.calls.judgement import decide

        validate(call)
        config = self._config()
        self._catch_up(call["run"])
        with self._store.read() as tx:
            return _verdict(decide(self._facts(tx, config, self._prepare(tx, config, call))))

    def complete(self, call: Call, *, agent_known: bool) -> Call:
        """Fill in what a person leaves out of a dry run: the run's agent, and the one server with that tool."""
        validate(call)
        if "declared" in call:  # a Python function's, which has no server
            return call
        with self._store.read() as tx:
            if not agent_known and (run := runs.find(tx, call["run"])) and run["agent"]:
                call = {**call, "agent": run["agent"]}
            return {**call, "server": call.get("server") or pins.only_server(tx, call["tool"])}

    def before(self, call: Call) -> Ruling:
        held = self._held.pop(call.get("op", ""), None)
        try:
            ruling = self.admit(call)
        except Exception as error:
            if isinstance(error, StoreError):
                if (
                    held and self._store.shared
                ):  # its request is still there, so it waits for the database to come back
                    self._held[call["op"]] = held
                    return held
                if not isinstance(error, upkeep.StillDeferredError):  # the commit may have landed unheard
                    self._deferred.add(partial(self._give_up, call))
            return wording.fault(call, error)
        if ruling["status"] == "wait":
            self._held[call["op"]] = ruling
        return ruling

    def admit(self, call: Call) -> Ruling:
        """`before`, for a caller that must tell a fault, which it may try again, from a refusal."""
        validate(call)
        config = self._config()
        self._deferred.flush()  # until every result so far is labelled, no call can be judged
        self._catch_up(call["run"])
        ruling = self._store.transact(partial(self._admit, config, call), durable=False, rehearse=True)
        if self._store.shared and ruling["status"] == "run" and not call.keys() & {"owner", "detached"}:
            self._heartbeats.add(self._presence.me(), ruling["op"])
        return ruling

    def _admit(self, config: Config, call: Call, tx: Tx) -> Ruling:
        from stayhand.calls.admission import Admission  # a hook that only reports loads none of this
        from stayhand.calls.judgement import decide

        prepared = self._prepare(tx, config, call)
        if row := operations.find(tx, call["op"]):
            tx.durable |= prepared.recoverable
            return _again(row, prepared)
        actor = self._actor(prepared.agent, prepared.run)
        # A rehearsal would end at this write, before it has seen what the facts take.
        if not tx.guessing and (prepared.run_row is None or prepared.run_row["ended_at"] is not None):
            self._open(tx, actor, prepared.subject)
        if config.caps:
            from stayhand.calls import cap_clock

            cap_clock.follow(tx)
        facts = self._facts(tx, config, prepared)
        tx.will_write()
        judgement = decide(facts)
        # A hook's process takes no lock for a call that it will not attend.
        attends = "detached" not in call or judgement.step in ("ask", "queue")
        owner = call.get("owner") or (self._presence.me() if attends else "")
        for row, outcome, _ in facts.earlier:
            if outcome != row["outcome"]:
                self._receipts.abandon(tx, actor, row, outcome)
        return Admission(tx, self._ledger, self._inbox, actor, prepared, facts).act(judgement, owner)

    def _prepare(self, tx: Tx, config: Config, call: Call) -> Prepared:
        prepared = Prepared(tx, config, call)
        row = handover.find(tx, prepared)
        # Through `serve` a token fixes the name, and no agent may take over another's call.
        if row is None or (self._who is not None and row["agent"] != call["agent"]):
            return prepared
        return Prepared(tx, config, {**call, "agent": row["agent"], "run": row["run"]}, row)

    def wait(self, call: Call, seconds: float) -> bool:
        return self._waiting.wait(call["op"], seconds)

    def stop(self, call: Call) -> None:
        self._held.pop(call["op"], None)
        try:
            self._give_up(call)
        except StoreError:
            self._deferred.add(partial(self._give_up, call))
        self._heartbeats.discard(call["op"])
        self._waiting.interrupt(call["op"])

    def _give_up(self, call: Call) -> None:
        with suppress(RefusedError), self._store.write(durable=False) as tx:
            waiters.leave(tx, call["op"])
            tx.notify()
            row = operations.find(tx, call["op"])
            if row and row["outcome"] == "running" and self._receipts.is_its_own(row, call):
                self._receipts.store(tx, self._actor(row["agent"], row["run"]), row, NOT_STARTED)

    def after(self, call: Call, outcome: Outcome) -> None:
        try:
            self.report(call, outcome)
        except Exception as error:
            marks: list[str] = []
            if isinstance(error, StoreError):
                self._deferred.add(partial(self._report_late, call, outcome, marks))
            if unseen.was_read(outcome):
                marks.append(self._marks.leave(call["run"]))
            raise
        finally:
            self._heartbeats.discard(call["op"])

    def _report_late(self, call: Call, outcome: Outcome, marks: list[str]) -> None:
        self.report(call, outcome)
        for mark in marks:
            self._marks.remove(mark)

    def report(self, call: Call, outcome: Outcome) -> None:
        """`after`, for a caller that will itself try again."""
        actor = self._actor(call["agent"], call["run"])
        self._store.transact(
            lambda tx: self._receipts.report(tx, actor, self._config, call, outcome),
            durable=False,
            rehearse=True,
        )

    def recall(self, call: Call) -> Recalled | None:
        validate(call)
        config = self._config()
        with self._store.read() as tx:
            prepared = Prepared(tx, config, call)
            if (row := operations.keyed(tx, key) if (key := prepared.caller_key) else None) is None:
                return None
            view = operations.view(tx, self._presence, row)
            return {
                "op": view["id"],
                "identical": row["args_hash"] == prepared.args_hash,
                "outcome": view["outcome"],
                "evidence": view.get("evidence"),
            }

    def settle(self, call: Call, op: str, happened: bool) -> None:
        validate(call)
        config = self._config()
        with self._store.write() as tx:
            prepared, row = Prepared(tx, config, call), operations.get(tx, op)
            if (row["tool_key"], row["args_hash"]) != (prepared.tool_key, prepared.args_hash):
                raise InputError("BAD_INPUT", f"{op} is not a call identical to this one.")
            if operations.outcome_now(tx, self._presence, row) == "unknown":
                self._receipts.settle(tx, self._actor(call["agent"], call["run"]), row, happened, "lookup")

    def rehearse(self, call: Call, outcome: Outcome) -> Verdict:
        """Decide, then go on as if the call had run whatever the decision, as it did in a recorded trace."""
        from stayhand.calls.admission import Admission
        from stayhand.calls.judgement import decide

        validate(call)
        config = self._config()
        actor = self._actor(call["agent"], call["run"])
        with self._store.write(durable=False) as tx:
            prepared = Prepared(tx, config, call)
            facts = self._facts(tx, config, prepared)
            judgement = decide(facts)
            if judgement.step != "refuse":  # what would have been blocked uses up no cap
                Admission(tx, self._ledger, self._inbox, actor, prepared, facts).run(
                    judgement, self._presence.me()
                )
            self._receipts.report(tx, actor, self._config, call, outcome)
        return _verdict(judgement)

    def open_run(self, run: RunSpec) -> None:
        def act(tx: Tx) -> None:
            parent = runs.find(tx, outer) if outer else None
            if outer and parent is None:
                raise InputError("BAD_INPUT", "Its parent is no run of this project. Open that run first.")
            self._open(tx, self._actor(run["agent"], run["id"]), run.get("subject"), parent)
            if (prompt := run.get("prompt")) is not None:
                tracer.prompted(tx, run["id"], prompt, run.get("promptTrusted", True), outer)

        if outer := run.get("parent"):
            self._catch_up(check_name(outer, "parent's id"))
        self._store.transact(act, durable=False)

    def _open(self, tx: Tx, actor: Actor, subject: str | None, parent: runs.Run | None = None) -> None:
        if runs.ensure(tx, self._ledger, actor, subject, parent):
            upkeep.sweep_now_and_then(tx, self._receipts, actor, self._presence, self._config)

    def end_run(self, run: RunSpec) -> None:
        self._catch_up(run["id"])
        actor = self._actor(run["agent"], run["id"])
        with self._store.write(durable=False) as tx:
            self._receipts.abandon_unattended(tx, actor, ended_run=run["id"])
            runs.close(tx, self._ledger, actor, run["id"])

    def saw(self, run: RunSpec, content: object, origin: str, trusted: bool = False) -> None:
        def act(tx: Tx) -> None:
            self._open(tx, self._actor(run["agent"], run["id"]), run.get("subject"))
            tracer.saw(tx, run["id"], content, check_name(origin, "origin"), trusted)

        self._store.transact(act, durable=False)

    def missed(self, run: str) -> None:
        self._marks.leave(run)

    def store_missed(self, run: str, marks: Sequence[str] = ()) -> None:
        def act(tx: Tx) -> None:
            tracer.saw(tx, run, MISSING, unseen.ORIGIN, False)
            # Only then: in `serve` this is part of a larger transaction, which may yet start over.
            tx.committed.extend(partial(self._marks.remove, mark) for mark in marks)

        self._store.transact(act)

    def _catch_up(self, run: str) -> None:
        self._pledge.wait(partial(self._hear_each_other, run), self._broken_pledge)
        if self._marks.of(run):
            self._deferred.flush()  # which may store the very result that left the mark
            if marks := self._marks.of(run):
                self.store_missed(run, marks)

    def _hear_each_other(self, run: str, other: str) -> bool:
        if run == other:
            return True
        with self._store.read() as tx:
            rows = runs.find(tx, run), runs.find(tx, other)
        return bool(rows[0] and rows[1] and runs.root_of(rows[0]) == runs.root_of(rows[1]))

    def _broken_pledge(self, run: str) -> None:
        if self._who:  # `serve` commits later, and may not
            self._marks.leave(run)
        self.store_missed(run)

    def trace(self, run: str, args: Json) -> list[Origin]:
        self._catch_up(run)
        with self._store.read() as tx:
            return tracer.trace(tx, check_name(run, "run's id"), check_arguments(args))

    def pin(self, agent: str, server: str, definitions: list[Json]) -> None:
        check_name(server, "server's name")
        with self._store.write(durable=False) as tx:
            pinned = [
                [name, pins.save(tx, server, name, definition)]
                for definition in definitions
                # A tool with any other name cannot be called at all.
                if isinstance(name := definition.get("name"), str)
                and name.isprintable()
                and len(name) <= MAX_NAME_LENGTH
                and pins.find(tx, server, name) is None
            ]
            if pinned:
                data = {"server": server, "tools": pinned}
                self._ledger.append(tx, self._actor(agent, None), "tools.pinned", None, data, notify=False)

    def beat(self, owner: str, ops: list[str]) -> None:
        """Say that an owner's running operations are still attended, for machines that cannot see its lock."""
        _beat(self._store, owner, ops)

    def _actor(self, agent: str, run: str | None) -> Actor:
        return Actor(agent, self._who, run)

    def _facts(self, tx: Tx, config: Config, call: Prepared) -> Facts:
        from stayhand.calls.judgement import Facts

        return Facts(tx, config, self._ledger, self._inbox, self._presence, call)


def _beat(store: Store, owner: str, ops: list[str]) -> None:
    with store.write(durable=False) as tx:
        sql = "UPDATE operations SET beat = ? WHERE project = ? AND id = ? AND owner = ?"
        tx.many(sql, [(tx.now, tx.project, op, owner) for op in ops])


def _verdict(judgement: Judgement) -> Verdict:
    return {"decision": strictest(judgement.checks), "checks": judgement.checks}


def _again(row: Operation, call: Prepared) -> Ruling:
    """The answer to a repeated `before`, as when the reply to the first was lost."""
    if (row["args_hash"], row["agent"]) != (call.args_hash, call.agent):
        raise InputError("BAD_INPUT", "Its operation id belongs to another call.")
    if row["outcome"] == "running":
        return {"status": "run", "op": call.op, "spec": call.spec}
    code = {"completed": "ALREADY_DONE", "unknown": "OUTCOME_UNKNOWN"}.get(row["outcome"], "BLOCKED")
    message = wording.refusal(code, call.tool, f"This very operation has ended as {row['outcome']}.", call.op)
    return {
        "status": "refuse",
        "op": call.op,
        "spec": call.spec,
        "code": code,
        "message": message,
        "earlierOp": call.op,
    }
