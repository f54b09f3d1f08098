"""`project.tasks`: the board as it is used where the code is.

It adds what the store cannot know (the worktree, its commit and its content) and it runs proofs. Every rule
stays with the board, which may be on another machine.
"""

from __future__ import annotations

import builtins
import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from stayhand.core.errors import InputError, NotFoundError, RefusedError
from stayhand.core.values import Json, check_name
from stayhand.record.actors import Actor, local_actor
from stayhand.tasks import fields
from stayhand.tasks.proofs import hidden, sites
from stayhand.tasks.rows import CLOSED

if TYPE_CHECKING:
    from stayhand.tasks.board import Board
    from stayhand.tasks.fields import Words
    from stayhand.tasks.proofs.runner import Watch
    from stayhand.tasks.proofs.sites import Seen
    from stayhand.tasks.views import TaskView, Verdict, Verification

_CLOSING = ("complete", "approve")


class Tasks:
    """`which` names the agent that acts, as `--which` does. A door that knows the caller passes `actor`, which wins."""

    def __init__(self, board: Board, root: str, opened_at: str | None = None) -> None:
        """`opened_at` is the folder that the project was looked for from, which may be in a linked worktree."""
        self.root = root
        self._board, self._opened_at = board, opened_at
        # These need nothing from this machine.
        self.list, self.counts, self.show, self.ready = board.list, board.counts, board.show, board.ready
        self.verifications, self.verification = board.verifications, board.verification
        self.timeline, self.focus, self.end_run = board.timeline, board.focus, board.end_run
        self.reflect, self.summary = board.reflect, board.summary

    def _here(self) -> str:
        return sites.nearest_worktree(self.root, (self._opened_at or os.curdir, os.curdir))

    def add(
        self,
        title: str,
        *,
        parent: str | None = None,
        draft: bool = False,
        after: Sequence[str] = (),
        labels: Sequence[str] = (),
        label: str | Sequence[str] = (),
        review: bool = False,
        proof: str | None = None,
        tests: Sequence[str] = (),
        test: str | Sequence[str] = (),
        may_change: Sequence[str] = (),
        hidden_tests: Sequence[str | os.PathLike[str]] = (),
        priority: int = 0,
        description: str = "",
        has_shell: bool = True,
        which: str | None = None,
        actor: Actor | None = None,
    ) -> TaskView:
        """Create a READY task, or a DRAFT. An enforced limit raises `GuardExceededError`.

        `label` and `test` are the command's names for `labels` and `tests`. `hidden_tests` are files, which are copied.
        """
        actor = _acting(which, actor)
        return self._board.add(
            title,
            parent=parent,
            draft=draft,
            after=after,
            labels=_either(labels, label),
            review=review,
            proof=proof,
            tests=_either(tests, test),
            may_change=may_change or None,
            hidden_tests=self._hide(hidden_tests) or None,
            priority=priority,
            description=description,
            has_shell=has_shell,
            actor=actor,
        )

    def _hide(self, files: Sequence[str | os.PathLike[str]]) -> list[str]:
        if not files:
            return []
        from stayhand.verify.api import read_hidden_tests

        paths = [files] if isinstance(files, str | os.PathLike) else files
        return list(map(hidden.keep, paths, read_hidden_tests(paths, [self.root, self._here()])))

    def edit(
        self,
        id: str,
        *,
        baseline: str | None = None,
        which: str | None = None,
        actor: Actor | None = None,
        **changes: Any,
    ) -> TaskView:
        """Change any field that `add` takes; a list is replaced whole, and a parent of "" makes it a root."""
        actor = _acting(which, actor)
        for name in ("label", "test"):
            if (value := changes.pop(name, None)) is not None:
                changes[f"{name}s"] = _either(changes.get(f"{name}s"), value)
        for name in ("after", "labels", *fields.FOR_VERIFY):
            if changes.get(name) == "":  # as on the command line
                changes[name] = ()
        if changes.get("hidden_tests"):
            changes["hidden_tests"] = self._hide(changes["hidden_tests"])
        if baseline is not None:
            worktree = sites.nearest_worktree(
                self.root, [self.show(id, actor=actor)["worktree"] or self._here()]
            )
            if (baseline := sites.commit_of(worktree, fields.text(baseline, "baseline"))) is None:
                raise InputError("UNKNOWN_REF", f"The baseline names no commit in {worktree}. Check it.")
        return self._board.edit(id, baseline=baseline, actor=actor, **changes)

    def claim(
        self,
        id: str | None = None,
        *,
        label: str | None = None,
        lease_seconds: int | None = None,
        renew: bool = False,
        which: str | None = None,
        actor: Actor | None = None,
    ) -> TaskView:
        """Take a task, by default the first that is ready, and start it in this worktree."""
        actor = _acting(which, actor)
        site = sites.at_start(self._here())
        return self._board.claim(
            id, label=label, lease_seconds=lease_seconds, renew=renew, site=site, actor=actor
        )

    def guard(
        self,
        id: str,
        action: str,
        *,
        note: str | None = None,
        reason: str | None = None,
        feedback: str | None = None,
        request: str | None = None,
        which: str | None = None,
        connected: bool = False,
        actor: Actor | None = None,
    ) -> Verdict:
        """The verdict that `move` would give. It runs nothing and writes nothing."""
        said: Words = {"note": note, "reason": reason, "feedback": feedback, "request": request}
        try:
            site = self._site(id, action, actor)
        except NotFoundError:  # the board words that as a verdict
            site = {}
        return self._board.guard(id, action, site=site, which=which, connected=connected, actor=actor, **said)

    def move(
        self,
        id: str,
        action: str,
        *,
        note: str | None = None,
        reason: str | None = None,
        feedback: str | None = None,
        request: str | None = None,
        watch: Watch | None = None,
        which: str | None = None,
        actor: Actor | None = None,
    ) -> TaskView:
        """Make a move. One that closes the task runs its proof first, if that is all that stands in the way.

        With `approve`, `request` names the review that was read, and the move is refused if it is outdated.
        """
        actor = _acting(which, actor)
        said: Words = {"note": note, "reason": reason, "feedback": feedback, "request": request}
        if action == "submit_review":
            self._prove_for_review(id, said, watch, actor)
        return self._move(id, action, said, watch, actor)

    def done(
        self,
        id: str,
        note: str | None = None,
        *,
        watch: Watch | None = None,
        which: str | None = None,
        actor: Actor | None = None,
    ) -> TaskView:
        """Start the task if it is READY, and complete it."""
        actor = _acting(which, actor)
        return self._move(id, "complete", {"note": note}, watch, actor, start=True)

    def release(self, id: str, *, which: str | None = None, actor: Actor | None = None) -> TaskView:
        """End a hold on a task, so that started work is back in the queue. A person may end anyone's."""
        return self._board.release(id, actor=_acting(which, actor))

    def park_task(
        self, id: str, request: str, *, which: str | None = None, actor: Actor | None = None
    ) -> TaskView:
        """Block a task until a request is answered. The answer puts it back in the queue."""
        actor = _acting(which, actor)
        return self._board.park(id, request, actor=actor)

    def prove(
        self, id: str, *, watch: Watch | None = None, which: str | None = None, actor: Actor | None = None
    ) -> Verification:
        """Run a started task's proof now, and keep its verdict. The task does not move."""
        from stayhand.tasks.proofs import runner

        actor = _acting(which, actor)
        task = self._board.proof_terms(id, actor=actor)
        if task["withheld"]:
            raise RefusedError(**task["withheld"])
        site = sites.as_it_stands(self.root, task, self._here())
        if site.get("elsewhere"):
            raise RefusedError(
                "PROOF_REQUIRED",
                f"The worktree of {task['id']}, {task['worktree']}, is not here, so its proof cannot run. Run it "
                f"there, or claim it where the code is now: stayhand task claim {task['id']} --renew",
            )
        outcome = runner.run(task, site, watch or runner.Watch())
        if actor is not None and actor.who is not None:  # only a server acts for a token's holder
            return self._board.witness_proof(id, outcome, actor=actor)
        return self._board.record_proof(id, outcome, actor=actor)

    def _site(self, id: str, action: str, actor: Actor | None) -> Seen:
        if action == "start":
            return sites.at_start(self._here())
        if action not in _CLOSING:
            return {}
        task = self._board.proof_terms(id, actor=actor)
        if task["proof"] and task["state"] not in CLOSED:
            return sites.as_it_stands(self.root, task, self._here())
        return sites.at_start(self._here()) if task["baseline"] is None else {}

    def _move(
        self,
        id: str,
        action: str,
        said: Words,
        watch: Watch | None,
        actor: Actor | None,
        *,
        start: bool = False,
    ) -> TaskView:
        move = partial(self._board.move, id, action, start=start, actor=actor, **said)
        try:
            return move(site=self._site(id, action, actor))
        except RefusedError as refusal:
            if refusal.code != "PROOF_REQUIRED":
                raise
        if self.show(id, actor=actor)["state"] == "READY":
            self.move(id, "start", actor=actor)  # pins the baseline, however the proof comes out
        verification = self._with_a_person(id, actor) or self.prove(id, watch=watch, actor=actor)
        if verification["decision"] != "passed" and not verification["acceptedBy"]:
            from stayhand.tasks.proofs.evidence import explain

            raise RefusedError("PROOF_FAILED", f"{verification['task']} is not done. {explain(verification)}")
        return move(site=self._site(id, action, actor))

    def _with_a_person(self, id: str, actor: Actor | None) -> Verification | None:
        """The last verification, if it is of this very tree and a person has been asked to accept it."""
        for last in self.verifications(task=id, limit=1, actor=actor):
            if last["requestState"] == "open":
                site = self._site(id, "complete", actor)
                if [site.get("tree"), site.get("baseline")] == [last["tree"], last["baseline"]]:
                    return last
        return None

    def _prove_for_review(self, id: str, said: Words, watch: Watch | None, actor: Actor | None) -> None:
        """So that the reviewer sees a verdict, and can approve from the inbox, which runs nothing."""
        task = self._board.proof_terms(id, actor=actor)
        if (
            task["withheld"]
            or self._board.guard(id, "submit_review", actor=actor, **said)["verdict"] != "ALLOWED"
        ):
            return
        site = sites.as_it_stands(self.root, task, self._here())
        if site.get("elsewhere"):
            return
        # The review shows the last verification, with its diff, so an earlier one of this tree will not do.
        last = [each["tree"] for each in self.verifications(task=id, limit=1, actor=actor)]
        if last != [site["tree"]] or self._board.proof_standing(id, site=site, actor=actor):
            self.prove(id, watch=watch, actor=actor)

    # For the hooks of coding agents, where `run` is the host's session

    def bind(self, agent: str, run: str, worktree: str) -> builtins.list[str]:
        """Tie the claims that the agent has just made to its session and its worktree."""
        site = sites.at_start(sites.nearest_worktree(self.root, [worktree]))
        return self._board.bind(site=site, actor=_session(agent, run))

    def unproven(self, agent: str, run: str, worktree: str) -> builtins.list[Json]:
        """The session's tasks in progress that lack a passing proof, each with what is `missing`."""
        actor, here = _session(agent, run), sites.nearest_worktree(self.root, [worktree])
        found = []
        for task in self._board.of_session(worktree=here, actor=actor):
            if task["proof"]:
                site = sites.as_it_stands(self.root, self._board.proof_terms(task["id"], actor=actor), here)
                if missing := self._board.proof_standing(task["id"], site=site, actor=actor):
                    found.append({"id": task["id"], "missing": missing, "waitsOn": task["waitsOn"]})
        return found

    def park(self, agent: str, run: str, request_id: str, worktree: str) -> builtins.list[str]:
        """Note that the session's tasks wait for a request, and name them. Parking one is the agent's move."""
        here = sites.nearest_worktree(self.root, [worktree])
        return self._board.link(request_id, worktree=here, actor=_session(agent, run))


def _either(plural: Sequence[str] | None, singular: Sequence[str] | None) -> Sequence[str]:
    if plural and singular:
        raise InputError(
            "BAD_INPUT", "`label` is another name for `labels`, and `test` for `tests`. Give one."
        )
    return plural or singular or ()


def _session(agent: str, run: str) -> Actor:
    return Actor(agent, run=check_name(run, "run's id"))


def _acting(which: str | None, actor: Actor | None) -> Actor | None:
    """None leaves it to the board, which asks the project who is acting."""
    return actor or (None if which is None else local_actor(which))
