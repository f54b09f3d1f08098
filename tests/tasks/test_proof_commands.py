"""Proofs that are commands, and what holds for every proof: the tree, the baseline and who may change it."""

import json
import os
import shutil
import threading

import pytest

from stayhand import Project
from stayhand.record.actors import Actor
from stayhand.tasks.proofs.runner import Watch
from tests.support import until
from tests.tasks.support import BOT, add, commit, git, on_sqlite, refused, state_of, task_in, the_request


@pytest.fixture
def runs(tmp_path):
    """A proof that passes while there is no file `bug`, and how often it has run."""
    log = tmp_path / "runs"
    log.touch()
    return f"echo >> '{log}'; echo checking; test ! -f bug", lambda: len(log.read_text())


def verdict(project, id, action="complete"):
    return project.tasks.guard(id, action, note="n").get("code", "ALLOWED")


@pytest.mark.parametrize("in_git", [True, False])
def test_done_needs_a_passing_proof_for_the_tree_as_it_is(project, folder, runs, in_git, request):
    if in_git:
        request.getfixturevalue("repo")
    command, count = runs
    id = add(project, proof=command)
    (folder / "bug").touch()
    with refused("PROOF_FAILED", "status 1", "checking", "Next steps"):
        project.tasks.done(id, "n", actor=BOT)
    assert (state_of(project, id), verdict(project, id), count()) == ("IN_PROGRESS", "PROOF_REQUIRED", 1)
    (folder / "bug").unlink()
    assert (verdict(project, id), count()) == ("PROOF_REQUIRED", 1)
    proven = project.tasks.prove(id)
    assert verdict(project, id) == "ALLOWED"
    (folder / "edit").touch()
    assert verdict(project, id) == "PROOF_REQUIRED"
    (folder / "edit").unlink()
    assert (project.tasks.done(id, "n", actor=BOT)["state"], count()) == ("DONE", 2)
    signed = project.tasks.timeline(id)[-1]["data"]["proof"]
    assert (signed["verification"], signed["tree"], signed["decision"]) == (
        proven["id"],
        proven["tree"],
        "passed",
    )
    assert [each["decision"] for each in project.tasks.verifications(task=id)] == ["passed", "failed"]
    assert project.tasks.verification(proven["id"])["report"] == {"exitStatus": 0, "output": "checking\n"}
    assert project.record.verify()["ok"]


def test_nothing_runs_for_a_move_that_is_refused_anyway(project, runs):
    command, count = runs
    id = add(project, proof=command)
    with refused("MISSING_PROOF"):
        project.tasks.done(id)
    with refused("ILLEGAL_TRANSITION"):
        project.tasks.prove(id)
    with refused("NO_PROOF"):
        project.tasks.prove(task_in(project, "IN_PROGRESS"))
    assert count() == 0


def test_a_verdict_serves_only_its_own_task_and_proof(project):
    id, other = (task_in(project, "IN_PROGRESS", proof="true") for _ in range(2))
    project.tasks.prove(id)
    project.tasks.edit(id, proof="false")
    assert [verdict(project, id), verdict(project, other)] == ["PROOF_REQUIRED"] * 2


def test_a_retired_keys_verdict_is_history(project):
    project.keys.enroll("bot")
    id = task_in(project, "IN_PROGRESS", BOT, proof="true")
    project.tasks.prove(id, actor=BOT)
    project.keys.revoke("bot")
    assert project.tasks.focus(actor=BOT)["cannotWrite"]["code"] == "REVOKED_KEY"
    project.keys.enroll("bot")
    assert (verdict(project, id), len(project.tasks.show(id)["verifications"])) == ("PROOF_REQUIRED", 1)
    assert project.tasks.done(id, "n", actor=BOT)["state"] == "DONE"


@on_sqlite
def test_a_proof_must_leave_the_tree_at_rest(project):
    assert project.tasks.done(add(project, proof="touch built"), "n")["state"] == "DONE"
    with refused("PROOF_FAILED", "changed while"):
        project.tasks.done(add(project, proof="echo >> log"), "n")
    with refused("PROOF_FAILED", "status 1"):
        project.tasks.done(add(project, proof="test ! -f bug && touch bug"), "n")


def test_an_agent_cannot_remove_or_weaken_a_proof(project, repo, configure):
    id = add(project, tests=["test_price.py::test_total"], actor=BOT)
    for change in ({"proof": "none"}, {"proof": "true"}, {"tests": []}, {"baseline": "HEAD"}):
        with refused("PERSON_REQUIRED"):
            project.tasks.edit(id, actor=BOT, **change)
    assert (
        project.tasks.edit(id, tests=["test_price.py::test_total", "test_price.py"], actor=BOT)["proof"]
        == "verify"
    )
    assert project.tasks.edit(id, proof="none")["proof"] is None
    project.tasks.done(id, "n")
    with refused("ILLEGAL_TRANSITION"):
        project.tasks.edit(id, proof="verify")

    configure('[tasks]\nproof = "false"')
    assert project.tasks.add("Usual", actor=BOT)["proof"] == "false"
    with refused("PERSON_REQUIRED"):
        add(project, proof="none", actor=BOT)
    with refused("PROOF_REQUIRED", "approves"):
        project.tasks.done(add(project, proof="true", actor=BOT), "n", actor=BOT)


@pytest.mark.parametrize("door", ["mcp", "rest"])
def test_an_agents_command_runs_only_after_a_person_approves_it(project, runs, door):
    command, count = runs
    project.keys.start_serving()
    agent = BOT if door == "mcp" else Actor("bot", "owner")
    id = add(project, proof=command, has_shell=door == "rest", actor=agent)
    request = the_request(project, "proof")
    assert request["args"]["command"] == command
    for actor in (agent, None):
        with refused("PROOF_REQUIRED", request["id"]):
            project.tasks.done(id, "n", actor=actor)
        with refused("PROOF_REQUIRED"):
            project.tasks.prove(id, actor=actor)
    assert count() == 0
    project.approvals.approve(request["id"])
    assert (project.tasks.done(id, "n", actor=agent)["state"], count()) == ("DONE", 1)
    assert not project.tasks.verifications()[0]["reported"]

    denied = add(project)
    project.tasks.edit(denied, proof=command, has_shell=door == "rest", actor=agent)
    project.approvals.deny(the_request(project, "proof")["id"])
    with refused("PROOF_REQUIRED", "not approved"):
        project.tasks.done(denied, "n", actor=agent)
    assert count() == 1


def test_a_review_shows_the_verdict_and_its_approval_needs_the_same_tree(project, folder, runs):
    id = task_in(project, "IN_REVIEW", BOT, proof=runs[0], review=True)
    request = the_request(project, "review")
    assert request["args"]["verification"]["decision"] == "passed"
    (folder / "bug").touch()
    with refused("PROOF_REQUIRED"):
        project.approvals.approve(request["id"])
    with refused("PROOF_FAILED"):
        project.tasks.move(id, "approve", note="n")
    (folder / "bug").unlink()
    project.approvals.approve(request["id"])
    assert state_of(project, id) == "DONE"


@on_sqlite
def test_a_command_that_overruns_is_stopped_with_its_children(project, configure, tmp_path):
    configure("[tasks]\nproof_timeout_seconds = 1")
    os.mkfifo(pipe := tmp_path / "alive")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with refused("PROOF_FAILED", "inconclusive", "proof_timeout_seconds"):
        project.tasks.done(add(project, proof=f"sleep 600 > '{pipe}' & yes"), "n")
    os.set_blocking(reader, True)
    assert os.read(reader, 1) == b""  # which returns only once no writer lives
    os.close(reader)
    assert len(json.dumps(project.tasks.verification(project.tasks.verifications()[0]["id"]))) < 40_000


@on_sqlite
def test_a_canceled_proof_records_nothing(project, tmp_path):
    id, cancel = add(project, proof=f"touch '{tmp_path}/began'; sleep 600"), threading.Event()
    threading.Thread(target=lambda: until((tmp_path / "began").exists) and cancel.set()).start()
    with refused("CANCELED"):
        project.tasks.done(id, "n", watch=Watch(cancel=cancel))
    assert project.tasks.verifications() == []


@on_sqlite
def test_a_command_never_sees_the_passphrase(project, monkeypatch):
    monkeypatch.setenv("STAYHAND_KEY_PASSPHRASE", "a secret")
    project.tasks.done(add(project, proof='test -z "$STAYHAND_KEY_PASSPHRASE"'), "n")


@on_sqlite
def test_the_claims_worktree_is_proven_with_the_main_checkouts_interpreter(project, repo, tmp_path):
    (tools := repo / ".venv/bin").mkdir(parents=True)
    (tools / "check").write_text(
        '#!/bin/sh\ncase "$PYTHONPATH" in "$PWD"/src:*) test -f fixed;; *) false;; esac\n'
    )
    (tools / "check").chmod(0o755)
    git(repo, "worktree", "add", "--detach", worktree := tmp_path / "work tree")
    id = add(project, proof="check")
    with Project(worktree) as there:
        assert there.tasks.claim(actor=BOT)["worktree"] == str(worktree)
    (repo / "fixed").touch()
    with refused("PROOF_FAILED"):
        project.tasks.done(id, "n", actor=BOT)
    (worktree / "fixed").touch()
    assert project.tasks.prove(id)["decision"] == "passed"
    shutil.rmtree(worktree)
    with refused("PROOF_REQUIRED", "is not here"):
        project.tasks.done(id, "n", actor=BOT)


@on_sqlite
def test_a_session_is_told_what_its_claim_lacks(project, repo, tmp_path):
    git(repo, "worktree", "add", "-b", "work", worktree := tmp_path / "worktree")
    ahead = commit(worktree, other="x = 1\n")
    id, _ = (
        add(project, proof="test -f fixed"),
        task_in(project, "IN_PROGRESS", Actor("other"), proof="false"),
    )
    project.tasks.claim(id, actor=BOT)  # as by an MCP server that runs in the main checkout
    assert project.tasks.bind("bot", "session", str(worktree)) == [id]
    assert project.tasks.show(id)["baseline"] == ahead
    (lacking,) = project.tasks.unproven("bot", "session", str(worktree))
    assert lacking["id"] == id and f"task prove {id}" in lacking["missing"]
    assert project.tasks.unproven("bot", "another session", str(worktree)) == []
    (worktree / "fixed").touch()
    project.tasks.prove(id)
    assert project.tasks.unproven("bot", "session", str(worktree)) == []


@on_sqlite
@pytest.mark.parametrize("named_by", ["config", "environment"])
def test_only_a_rebase_onto_the_base_branch_moves_the_baseline(
    project, repo, configure, monkeypatch, named_by
):
    if named_by == "config":
        configure('[tasks]\nbase_branch = "main"')
    else:
        monkeypatch.setenv("STAYHAND_BASE_REF", "main")
    pinned = commit(repo)
    id = task_in(project, "IN_PROGRESS", BOT, proof="true")

    def baseline():
        return project.tasks.prove(id)["baseline"]

    commit(repo, on_main="x = 1\n")
    assert baseline() == pinned
    git(repo, "switch", "-c", "work")
    commit(repo, on_work="x = 1\n")
    project.tasks.claim(id, renew=True, actor=BOT)
    assert baseline() == pinned
    git(repo, "switch", "-c", "side", "main")
    commit(repo, on_side="x = 1\n")
    git(repo, "rebase", "side", "work")
    assert baseline() == pinned
    git(repo, "switch", "main")
    upstream = commit(repo, upstream="x = 1\n")
    git(repo, "rebase", "main", "work")
    assert baseline() == project.tasks.show(id)["baseline"] == upstream
    assert project.record.verify()["ok"]
