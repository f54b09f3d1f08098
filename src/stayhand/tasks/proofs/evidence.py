"""What the store knows of proofs: each run's signed verdict, and a person's acceptance in its place.

A verdict counts for one tree, one baseline, and the proof and tests that the task had when it ran.
"""

from __future__ import annotations

import json
from typing import NamedTuple, NotRequired, TypedDict

from stayhand.core.errors import InputError, NotFoundError, RefusedError, StayhandError, StoreError
from stayhand.core.ids import short_id
from stayhand.core.text import uncoloured, visible
from stayhand.core.values import Json, canonical, check_name, keyed_hash
from stayhand.inbox import requests
from stayhand.inbox.requests import Question
from stayhand.record import events, query
from stayhand.record.actors import Actor
from stayhand.store.base import Row, Tx
from stayhand.tasks import fields
from stayhand.tasks.context import BoardContext
from stayhand.tasks.fields import VERIFY
from stayhand.tasks.proofs import commands, patches
from stayhand.tasks.rows import Task
from stayhand.tasks.views import Flag, PatchView, ProofTerms, Verification, problem, view

KIND = "acceptance"
EVENT = "task.verified"
DECISIONS = ("passed", "failed", "inconclusive")
MAX_REPORT = 16 * 1024 * 1024
MAX_DIFF = 1024 * 1024
_BRIEF = "id, task, tree, seq, reason, next_steps"


class ProofStatus(NamedTuple):
    """Either what lets a task be done, for its event, or why it cannot be."""

    basis: Json | None = None
    refusal: RefusedError | None = None


class Outcome(TypedDict):
    """How one run of a proof came out, and on what terms it ran."""

    decision: str
    reason: str
    nextSteps: list[str]
    report: Json
    diff: str | None  # given when a person could accept the patch as it is
    proof: str | None
    tests: list[str]
    mayChange: NotRequired[list[str]]  # these two only if the task has any
    hiddenTests: NotRequired[list[str]]
    baseline: str | None
    tree: str


def terms(context: BoardContext, task: Task, withheld: StayhandError | None) -> ProofTerms:
    settings = context.config().tasks if task.proof else {}
    return {**view(task), "settings": settings, "withheld": problem(withheld) if withheld else None}


def _terms_hash(tx: Tx, task: Task) -> str:
    baseline = task.baseline if task.proof == VERIFY else None
    # Left out when empty, so that the verdicts of earlier releases still count.
    more = (
        [sorted(task.may_change), sorted(task.hidden_tests)] if task.may_change or task.hidden_tests else []
    )
    return keyed_hash(tx.hash_key, "proof", [task.proof, sorted(task.tests), baseline, *more])


def _signed(tx: Tx, row: Row) -> events.Event:
    """The event behind a row. Editing the table alone makes no proof."""
    event = query.signed(tx, row["seq"], EVENT, row["task"])
    if event is None or [event["data"].get(name) for name in ("verification", "tree")] != [
        row["id"],
        row["tree"],
    ]:
        raise StoreError(
            "RECORD_DAMAGED",
            f"The verification {row['id']} is not in the record. Run `stayhand record verify`.",
        )
    return event


def _latest(context: BoardContext, tx: Tx, task: Task, tree: str | None) -> tuple[Row, Json] | None:
    """The task's last verification of a tree (None: of any), if it was on the task's present terms."""
    row = tx.one(
        f"SELECT {_BRIEF} FROM verifications WHERE project = ? AND task = ? AND tree = coalesce(?, tree)"
        " ORDER BY seq DESC LIMIT 1",
        (tx.project, task.id, tree),
    )
    if row is None:
        return None
    event = _signed(tx, row)
    data = event["data"]
    counts = (
        context.ledger.roster(tx).holders(event["signer"])  # a retired key's word is history
        and data["terms"] == _terms_hash(tx, task)
        and ("patch" not in data or data["baseline"] == task.baseline)  # or its diff would mislead
    )
    return (row, data) if counts else None


def last_tree(context: BoardContext, tx: Tx, task: Task) -> str | None:
    latest = _latest(context, tx, task, None)
    return latest[0]["tree"] if latest else None


def _accepted_by(context: BoardContext, tx: Tx, data: Json) -> str | None:
    if data["request"] is None or (row := requests.find(tx, data["request"])) is None:
        return None
    return context.approver(tx, row["id"], Question.of(row)._replace(kind=KIND, args_hash=data["asked"]))


def status(context: BoardContext, tx: Tx, task: Task, tree: str | None) -> ProofStatus:
    if task.proof is None:
        return ProofStatus()
    if refusal := commands.unapproved(context, tx, task):
        return ProofStatus(refusal=refusal)
    latest = _latest(context, tx, task, tree) if tree else None
    advice = f"Completing it runs the proof, and so does: stayhand task prove {task.id}"
    if latest:
        row, data = latest
        bound = {name: data[name] for name in ("verification", "tree", "baseline", "decision")}
        if data["decision"] == "passed":
            return ProofStatus({"proof": bound})
        if person := _accepted_by(context, tx, data):
            return ProofStatus({"acceptance": {**bound, "request": data["request"], "by": person}})
        advice = explain(_view(context, tx, row))
    return ProofStatus(
        refusal=RefusedError(
            "PROOF_REQUIRED", f"{task.id} has no passing proof for the tree as it is now. {advice}"
        )
    )


def explain(verification: Verification) -> str:
    """Why a verification did not pass, and what to do next."""
    verdict = "failed" if verification["decision"] == "failed" else "was inconclusive"
    steps = list(verification["nextSteps"])
    if verification["requestState"] == "open":
        steps.append(
            f"Or, if the change is right as it is, wait for a person to accept it ({verification['request']}). "
            "Meanwhile, set the change aside on a branch, so that it stays as it was shown, and run: "
            f"stayhand task park {verification['task']} --request {verification['request']}"
        )
    elif verification["requestState"] == "denied":
        steps.append(
            f"A person declined to accept this change ({verification['request']}). {verification['note']}"
        )
    cause = f"The proof {verdict}: {verification['reason']}"
    return "\n- ".join([f"{cause}\nNext steps:", *steps]) if steps else cause


def withheld(context: BoardContext, tx: Tx, task: Task) -> RefusedError | None:
    """Why the task's proof may not run now, if it may not."""
    if task.proof is None:
        return RefusedError(
            "NO_PROOF", f"{task.id} has no proof. Give it one: stayhand task edit {task.id} --proof"
        )
    if task.state not in ("IN_PROGRESS", "BLOCKED", "IN_REVIEW"):
        return RefusedError(
            "ILLEGAL_TRANSITION", f"{task.id} is {task.state}. A proof runs only on started work."
        )
    return commands.unapproved(context, tx, task)


def record(
    context: BoardContext, tx: Tx, actor: Actor, task: Task, outcome: Outcome, *, reported: bool
) -> Verification:
    """Keep a proof's outcome and, if a person could accept the patch as it is, ask them."""
    context.admit(tx, actor)
    if refusal := withheld(context, tx, task):
        raise refusal
    _check(outcome)
    ran_with = [outcome["tests"], outcome.get("mayChange", []), outcome.get("hiddenTests", [])]
    if outcome["proof"] != task.proof or ran_with != [
        list(task.tests),
        list(task.may_change),
        list(task.hidden_tests),
    ]:
        raise RefusedError("PROOF_REQUIRED", f"{task.id} was changed while its proof ran. Try again.")
    if outcome["baseline"] not in (None, task.baseline):
        repinned = task._replace(baseline=fields.commit(outcome["baseline"]))
        moved = {"from": task.baseline, "baseline": repinned.baseline}
        task = context.commit(tx, actor, task, repinned, "task.rebased", moved)
    request, asked = _ask(context, tx, actor, task, outcome)
    id = short_id("ver")
    texts = (outcome["reason"], canonical(outcome["nextSteps"]), json.dumps(outcome["report"]))
    data: Json = {
        "verification": id,
        "proof": VERIFY if task.proof == VERIFY else "command",
        "tree": outcome["tree"],
        "baseline": task.baseline,
        "terms": _terms_hash(tx, task),
        "decision": outcome["decision"],
        "report": digest(*texts),
        "reported": reported,
        "request": request,
        "asked": asked,
    }
    if task.proof != VERIFY and "patch" in outcome["report"]:
        data["patch"] = patches.for_event(outcome["report"]["patch"])
    seq = context.ledger.append(tx, context.in_run(tx, actor), EVENT, task.id, data)
    tx.run(
        "INSERT INTO verifications (project, id, task, tree, seq, reason, next_steps, report)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (tx.project, id, task.id, outcome["tree"], seq, *texts),
    )
    return show(context, tx, id)


def digest(reason: str, next_steps: str, report: str) -> str:
    return events.digest("\n".join((canonical(reason), next_steps, report)))


def _check(outcome: object) -> None:
    shape = {"tree": str, "decision": str, "reason": str, "nextSteps": list, "report": dict, "tests": list}
    if (
        not isinstance(outcome, dict)
        or outcome.keys() - {"mayChange", "hiddenTests"} != {*shape, "proof", "baseline", "diff"}
        or not all(isinstance(outcome[name], kind) for name, kind in shape.items())
        or outcome["decision"] not in DECISIONS
        or not isinstance(outcome["diff"], str | None)
        or not isinstance(outcome["proof"], str)
    ):
        raise InputError("BAD_INPUT", "That is not the outcome of a proof. Use `stayhand task prove`.")
    check_name(outcome["tree"], "tree's hash")
    for said in (outcome["reason"], *outcome["nextSteps"]):
        fields.text(said, "proof's reason")
    if len(json.dumps(outcome)) > MAX_REPORT:
        raise InputError(
            "TOO_LARGE", f"The proof's report is over {MAX_REPORT:,} characters. Split the patch."
        )


def _ask(
    context: BoardContext, tx: Tx, actor: Actor, task: Task, outcome: Outcome
) -> tuple[str | None, str | None]:
    """The request that could accept this outcome, and its hash. One content is asked about once."""
    kept: tuple[str | None, str | None] = (None, None)
    acceptable = outcome["diff"] and len(outcome["diff"]) <= MAX_DIFF and outcome["decision"] != "passed"
    same = _latest(context, tx, task, outcome["tree"])
    if (
        acceptable
        and same
        and same[1]["request"]
        and requests.get(tx, same[1]["request"])["state"] != "withdrawn"
    ):
        kept = (same[1]["request"], same[1]["asked"])
    withdraw(context, tx, actor, task, but=kept[0])
    if kept[0] or not acceptable:
        return kept
    args = {"task": task.id, "title": task.title, "baseline": task.baseline}
    args |= {"tree": outcome["tree"], "reason": outcome["reason"], "diff": outcome["diff"]}
    question = context.question(tx, KIND, actor.which, f"Accept the patch for {task.id}", args)
    why = "The patch is not proven. Approving records your acceptance of exactly this content, not a proof."
    return context.ask(tx, actor, question, args, why), question.args_hash


def withdraw(context: BoardContext, tx: Tx, actor: Actor, task: Task, but: str | None = None) -> None:
    """Take back the question about a patch that has been superseded."""
    for last in listing(context, tx, task.id, limit=1):
        if last["request"] != but:
            context.withdraw(tx, actor, last["request"])


def listing(
    context: BoardContext, tx: Tx, task: str | None, limit: int, before: int = 2**62
) -> list[Verification]:
    where, named = ("", ()) if task is None else ("AND task = ?", (task,))
    sql = (
        f"SELECT {_BRIEF} FROM verifications WHERE project = ? {where} AND seq < ? ORDER BY seq DESC LIMIT ?"
    )
    found = tx.all(sql, (tx.project, *named, before, limit))
    return [_view(context, tx, row) for row in found]


def brief(context: BoardContext, tx: Tx, id: str) -> Verification:
    """Without its report and its diff."""
    return _view(context, tx, _row(tx, id, _BRIEF))


def show(context: BoardContext, tx: Tx, id: str) -> Verification:
    row = _row(tx, id, "*")
    found, report = _view(context, tx, row), json.loads(row["report"])
    kept = report.pop("patch", None)
    patch: PatchView | None = found["patch"] and {**found["patch"], "diff": kept["diff"]}
    return {**found, "patch": patch, "report": report}


def _row(tx: Tx, id: str, columns: str) -> Row:
    row = tx.one(f"SELECT {columns} FROM verifications WHERE project = ? AND id = ?", (tx.project, id))
    if row is None:
        raise NotFoundError(
            "NOT_FOUND", f"There is no verification {visible(id[:80])}. See `stayhand task show`."
        )
    return row


def label(proof: str, decision: str) -> str:
    """Only `verify` proves: a command passes just as well with every test skipped, or with no work done."""
    if decision != "passed":
        return decision
    return "proven" if proof == VERIFY else "command passed"


def _patch(data: Json) -> tuple[PatchView | None, list[Flag]]:
    kept = data.get("patch", {})
    if "files" in kept:
        return kept, patches.flags(kept)
    is_due = data["proof"] != VERIFY and data["decision"] == "passed"
    return None, [patches.no_diff(kept.get("missing"))] if is_due else []


def _view(context: BoardContext, tx: Tx, row: Row) -> Verification:
    event = _signed(tx, row)
    data = event["data"]
    request = requests.find(tx, data["request"]) if data["request"] else None
    answers = context.inbox.answers(tx, request) if request else []
    patch, flags = _patch(data)
    return {
        "id": row["id"],
        "task": row["task"],
        "seq": event["seq"],
        "time": event["time"],
        "who": event["who"],
        "which": event["which"],
        "proof": data["proof"],
        "tree": data["tree"],
        "baseline": data["baseline"],
        "decision": data["decision"],
        "label": label(data["proof"], data["decision"]),
        "flags": flags,
        "patch": patch,
        "reported": data["reported"],
        "request": data["request"],
        "reason": uncoloured(row["reason"]),
        "nextSteps": json.loads(row["next_steps"]),
        "requestState": request["state"] if request else None,
        "note": " ".join(filter(None, (answer["data"]["note"] for answer in answers))),
        "acceptedBy": _accepted_by(context, tx, data),
        "deniedBy": next((each["who"] for each in answers if each["data"]["answer"] == "deny"), None),
    }
