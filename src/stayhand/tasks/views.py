"""Tasks as callers see them."""

from __future__ import annotations

from stayhand.core.ids import iso, iso_or_none
from stayhand.core.values import Json
from stayhand.tasks.rows import Task
from stayhand.tasks.workflow import TABLE


def view(task: Task) -> Json:
    claim = {
        "holder": task.holder,
        "run": task.holder_run,
        "session": task.session,
        "since": iso_or_none(task.held_since),
        "until": iso_or_none(task.lease_until),
    }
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
        "openBlockers": task.open_blockers,
        "children": task.children,
        "openChildren": task.open_children,
        "claim": claim if task.holder else None,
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
