"""Acting on a decision. Each method is part of the one transaction in which the decision was made."""

from __future__ import annotations

from typing import TYPE_CHECKING

from stayhand.calls import handover, pins, wording
from stayhand.calls.judgement import Facts, Judgement
from stayhand.calls.prepared import Prepared
from stayhand.core.ids import iso
from stayhand.core.values import Json, canonical
from stayhand.inbox import requests, waiters
from stayhand.inbox.requests import Inbox
from stayhand.provenance import tracer
from stayhand.record.actors import Actor
from stayhand.record.ledger import Ledger
from stayhand.recovery import operations, repeats
from stayhand.store.base import Tx

if TYPE_CHECKING:
    from stayhand.calls.protocol import Ruling


class Admission:
    def __init__(
        self, tx: Tx, ledger: Ledger, inbox: Inbox, actor: Actor, call: Prepared, facts: Facts
    ) -> None:
        self._tx, self._ledger, self._inbox, self._actor = tx, ledger, inbox, actor
        self._call, self._facts = call, facts

    def act(self, judgement: Judgement, owner: str) -> Ruling:
        tx, call, facts = self._tx, self._call, self._facts
        # A power cut may forget a read, or a host's own tool, but no intent, question, approval or charge.
        charged = bool(facts.charges) and call.spec["effect"] != "read"
        tx.durable |= call.recoverable or charged or judgement.step == "ask" or facts.request is not None
        if call.pin is None:
            self._pin()
        if judgement.step in ("ask", "queue"):
            return self._wait(judgement, owner)
        if facts.waiting:
            waiters.leave(tx, call.op)
        return self._refuse(judgement) if judgement.step == "refuse" else self.run(judgement, owner)

    def _refuse(self, judgement: Judgement) -> Ruling:
        tx, call, facts = self._tx, self._call, self._facts
        code, why = judgement.code or "BLOCKED", wording.reasons(judgement.checks, "block")
        ruling: Ruling = {"status": "refuse", "op": call.op, "spec": call.spec, "code": code}
        if facts.request and facts.request["state"] != "open":
            # An approval that met a refusal is void: it must not let the call through some other day.
            requests.collect(tx, facts.request["id"])
            tx.notify()
            ruling["requestId"] = facts.request["id"]
        if code == "DENIED" and facts.request:
            operations.bind_key(tx, call.asked_key, facts.request["id"])
        elif facts.twin:
            ruling["twin"] = True
        if code == "DENIED" and facts.answers and (note := facts.answers[-1]["data"].get("note")):
            why += f' Their note: "{note}"'
        if code == "ALREADY_DONE" and facts.repeat.row:
            repeats.note_told(tx, facts.repeat.row, call.run)
            operations.bind_key(tx, call.caller_key, facts.repeat.row["id"])  # a replay must hear the same
        if code == "OUTCOME_UNKNOWN" and (row := facts.repeat.row) and row["watch"] != "open":
            operations.call_attention(tx, row)
            self._hold(row["id"], charged=False)
            self._inbox.announce(tx, operations.notice(tx, row))
        if judgement.earlier:
            ruling["earlierOp"] = judgement.earlier
        rules = [check["rule"] for check in judgement.checks if check["decision"] == "block"]
        # A rule with no name is known by its place in the config, which means nothing once that is edited.
        reasons = wording.reasons(judgement.checks, "block")[:500]
        data = {
            **self._describe(judgement),
            "code": code,
            "rules": rules,
            "request": ruling.get("requestId"),
            "why": reasons,
        }
        self._ledger.append(tx, self._actor, "call.refused", call.op, data, notify=False)
        self._summarise()
        return ruling | {"message": wording.refusal(code, call.tool, why, judgement.earlier)}

    def _wait(self, judgement: Judgement, owner: str) -> Ruling:
        tx, call, request = self._tx, self._call, self._facts.request
        if judgement.step == "ask" and request and request["state"] != "open":
            requests.collect(tx, request["id"])  # it has expired, or no longer answers what is asked
            request = requests.live(tx, call.question)
        if request is None:
            outline = call.outline_hash()
            shown = self._shown(judgement) | {"similar": outline and requests.similar(tx, outline)}
            id = self._inbox.ask(tx, self._actor, call.question, judgement.checks, shown, outline)
            self._summarise()
        else:
            id = request["id"]
            if request["state"] == "open":
                held = requests.payload(tx, request)
                if held is None or held.get("lastRun") != call.run:
                    requests.hold(tx, id, (held or self._shown(judgement)) | {"lastRun": call.run})
        waiters.join(tx, id, call.op, call.run, owner)
        operations.bind_key(tx, call.asked_key, id)
        message = wording.pending(call.tool, id, wording.reasons(judgement.checks, "ask"))
        return {
            "status": "wait",
            "op": call.op,
            "spec": call.spec,
            "code": "PENDING",
            "message": message,
            "requestId": id,
        }

    def _shown(self, judgement: Judgement) -> Json:
        """What a person sees of the call, for as long as its request is open."""
        from stayhand.calls import reach

        tx, call = self._tx, self._call
        origins = tracer.trace(tx, call.run, call.args)
        last: Json = {
            "kind": "call",
            "tool": call.tool,
            "origin": None,
            "trusted": True,
            "at": iso(tx.now),
            "supplied": [],
        }
        scopes, reached = reach.offers(call, judgement.checks), reach.of(call)
        return {
            "args": call.args,
            "types": call.call.get("types", []),
            "effect": call.spec["effect"],
            "show": call.spec.get("show", []),
            "secret": call.spec.get("secret", []),
            "atStake": call.call.get("atStake", {}),
            "origins": origins,
            "path": [*tracer.influence(tx, call.run, origins), last],
            "targets": call.shown_targets(),
            "targetHashes": sorted({ways[0] for ways in reached["keys"]}),
            "offers": ["once", "always", "like", "deny"] if scopes else ["once", "always", "deny"],
            "scopes": scopes,
            "reach": reached,
            "lastRun": call.run,
        }

    def run(self, judgement: Judgement, owner: str) -> Ruling:
        """Spend the approval, charge the caps and record the intent."""
        tx, call, facts = self._tx, self._call, self._facts
        op = facts.handed["id"] if facts.handed else call.op
        request = facts.request
        if request and request["state"] == "open":
            if not waiters.of(tx, request["id"]):  # a rule or a grant has since answered it
                self._inbox.withdraw(tx, self._actor, request["id"])
        elif request and request["live"]:
            requests.collect(tx, request["id"], op if judgement.approved else None)
        if judgement.approved and pins.changed(call.pin, call.call.get("definition")):
            self._pin()
        if facts.handed:
            handover.take(tx, facts.handed, call, owner, self._targets())
            if call.recoverable and tx.held(op) is None:
                self._hold(op)
        else:
            self._record_intent(judgement, owner)
        return {"status": "run", "op": op, "spec": call.spec}

    def _record_intent(self, judgement: Judgement, owner: str) -> None:
        tx, call, facts = self._tx, self._call, self._facts
        if "detached" in call.call:
            owner = f"detached:{call.call['detached']}"
        if judgement.grants or facts.charges:
            from stayhand.calls import caps, grants

            for grant in judgement.grants:
                grants.count_use(tx, grant)
            caps.charge(tx, facts.charges)
        repeats.note_repeated(tx, facts.earlier)
        operations.bind_key(tx, call.caller_key, call.op)  # an earlier attempt under it had no effect
        request = facts.request["id"] if facts.request and (judgement.approved or facts.waiting) else None
        data = {
            **self._describe(judgement),
            "effect": call.spec["effect"],
            "request": request,
            "grants": judgement.grants,
        }
        seq = self._ledger.append(tx, self._actor, "call.started", call.op, data, notify=bool(request))
        self._summarise()
        tx.run(
            "INSERT INTO operations (project, id, seq, tool, server, agent, subject, run, effect, args_hash,"
            " tool_key, targets, request, owner, outcome, watch, detail, started_at, beat)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'running', 'open', '{}', ?, ?)",
            (
                *(tx.project, call.op, seq, call.tool, call.server, call.agent, call.subject, call.run),
                *(call.spec["effect"], call.args_hash, call.tool_key, self._targets()),
                *(request, owner, tx.now, tx.now),
            ),
        )
        if call.recoverable:
            self._hold(call.op)

    def _summarise(self) -> None:
        if self._call.config.log.get("summaries"):
            from stayhand.calls import summaries

            summaries.keep(self._tx, self._call)

    def _targets(self) -> str:
        return canonical(self._call.target_hashes) if self._call.recoverable else "[]"

    def _hold(self, op: str, *, charged: bool = True) -> None:
        call = self._call
        refundable = [charge for charge in self._facts.charges if charged and charge.refundable]
        held = {"args": call.masked(call.args), "targets": call.shown_targets(), "charges": refundable}
        self._tx.hold(op, canonical(held).encode())

    def _describe(self, judgement: Judgement) -> dict[str, object]:
        call = self._call
        data: dict[str, object] = {
            "tool": call.tool,
            "server": call.server,
            "subject": call.subject,
            "argsHash": call.args_hash,
        }
        if shown := call.shown_fields():
            data["show"] = shown
        if observed := [
            {"rule": c["rule"], "decision": c["observed"]}
            | ({"remedy": c["remedy"]} if "remedy" in c else {})
            for c in judgement.checks
            if "observed" in c
        ]:
            data["observed"] = observed
        return data

    def _pin(self) -> None:
        call = self._call
        if call.server and (definition := call.call.get("definition")):
            digest = pins.save(self._tx, call.server, call.tool, definition)
            data = {"server": call.server, "tools": [[call.tool, digest]]}
            self._ledger.append(self._tx, self._actor, "tools.pinned", None, data, notify=False)
