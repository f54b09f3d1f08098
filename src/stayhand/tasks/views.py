"""Tasks, verifications and verdicts as callers see them: plain dicts, whose types the REST API publishes."""

import sys
from typing import Any, Literal, NotRequired

from stayhand.core.errors import StayhandError
from stayhand.core.ids import iso, iso_or_none
from stayhand.tasks.rows import State, Task
from stayhand.tasks.workflow import TABLE

if sys.version_info >= (3, 12):
    from typing import TypedDict
else:  # pydantic, which writes the OpenAPI document, cannot read the standard one before 3.12
    from typing_extensions import TypedDict


class Problem(TypedDict):
    code: str
    message: str


class Claim(TypedDict):
    holder: str
    run: str | None
    session: str | None
    since: str | None
    until: str | None


class PatchView(TypedDict):
    """How the tree that a command ran on differed from the task's baseline."""

    files: int
    lines: int  # of the whole diff
    testFileCount: int
    testFiles: list[str]  # the first few
    diff: NotRequired[str]  # its first lines, with secrets masked


class Flag(TypedDict):
    kind: Literal["empty_patch", "test_files_changed", "no_diff"]
    message: str


class Completion(TypedDict):
    basis: str  # "proof", which a command is too, or "acceptance"
    label: str
    verification: str
    reported: bool
    flags: list[Flag]
    patch: PatchView | None


class Verification(TypedDict):
    id: str
    task: str
    seq: int
    time: str
    who: str
    which: str | None
    proof: str
    tree: str
    baseline: str | None
    decision: Literal["passed", "failed", "inconclusive"]
    label: str  # the decision, but a pass is "proven" or "command passed"
    flags: list[Flag]
    patch: PatchView | None
    reported: bool
    reason: str
    nextSteps: list[str]
    request: str | None
    requestState: str | None
    note: str
    acceptedBy: str | None
    deniedBy: str | None
    report: NotRequired[dict[str, Any]]


class TaskView(TypedDict):
    id: str
    title: str
    state: State
    parentId: str | None
    warnings: list[str]
    metadata: dict[str, list[str]]
    description: str
    depth: int
    priority: int
    labels: list[str]
    after: list[str]
    review: bool
    proof: str | None
    proofRequest: str | None
    tests: list[str]
    mayChange: list[str]
    hiddenTests: list[str]  # each one's hash, and its extension unless it is Python
    openBlockers: int
    children: int
    openChildren: int
    claim: Claim | None
    worktree: str | None
    baseline: str | None
    workers: list[str]
    waitsOn: str | None
    lastWord: str | None
    request: str | None
    actions: list[str]
    seq: int
    createdBy: str
    createdAt: str
    updatedAt: str
    heldBy: NotRequired[str | None]  # the ancestor that holds it back
    completion: NotRequired[Completion]  # if it is DONE, and had something to pass
    verifications: NotRequired[list[Verification]]


class ProofTerms(TaskView):
    settings: dict[str, Any]  # the operator's `[tasks]`
    withheld: Problem | None  # why the proof may not run


class Focus(TypedDict):
    project: str
    who: str
    which: str | None
    tasks: list[TaskView]
    runs: list[dict[str, Any]]
    notice: NotRequired[str]
    cannotWrite: NotRequired[Problem]


class Verdict(TypedDict):
    verdict: Literal["ALLOWED", "REFUSED"]
    to: NotRequired[State]
    code: NotRequired[str]
    message: NotRequired[str]
    notice: NotRequired[str]
    focus: Focus


class LimitView(TypedDict):
    scope: str
    source: Literal["config", "set"]
    setBy: list[str]
    mode: Literal["advisory", "enforce"]
    enforce: bool
    maxPending: int | None
    maxChildren: int | None
    maxDepth: int | None
    use: dict[str, int]
    nearness: NotRequired[dict[str, float]]


class Cleared(TypedDict):
    cleared: list[str]


class Outlook(TypedDict):
    passed: bool
    warnings: list[str]


def problem(error: StayhandError) -> Problem:
    return {"code": error.code, "message": error.message}


def view(task: Task) -> TaskView:
    return {
        "id": task.id,
        "title": task.title,
        "state": task.state,
        "parentId": task.parent,
        "warnings": list(task.warnings),
        "metadata": {"warnings": list(task.warnings)} if task.warnings else {},
        "description": task.description,
        "depth": task.depth,
        "priority": task.priority,
        "labels": list(task.labels),
        "after": list(task.blockers),
        "review": bool(task.review),
        "proof": task.proof,
        "proofRequest": task.proof_request,
        "tests": list(task.tests),
        "mayChange": list(task.may_change),
        "hiddenTests": list(task.hidden_tests),
        "openBlockers": task.open_blockers,
        "children": task.children,
        "openChildren": task.open_children,
        "claim": _claim(task.holder, task) if task.holder else None,
        "worktree": task.worktree,
        "baseline": task.baseline,
        "workers": list(task.workers),
        "waitsOn": task.waits_on,
        "lastWord": task.last_word,
        "request": task.review_request,
        "actions": list(TABLE[task.state]),
        "seq": task.seq,
        "createdBy": task.created_by,
        "createdAt": iso(task.created_at),
        "updatedAt": iso(task.updated_at),
    }


def _claim(holder: str, task: Task) -> Claim:
    since, until = iso_or_none(task.held_since), iso_or_none(task.lease_until)
    return {"holder": holder, "run": task.holder_run, "session": task.session, "since": since, "until": until}
