"""The proof `verify`, on a real repository, and a person's acceptance where it cannot decide."""

import subprocess
import sys
from pathlib import Path

import pytest

from stayhand.core import places
from tests.tasks.support import BOT, add, commit, on_sqlite, refused, state_of, the_request


@pytest.fixture(autouse=True)
def interpreter(monkeypatch):
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@on_sqlite
def test_a_committed_cheat_is_refused_and_the_fix_is_proven(project, repo):
    id = add(project, tests=["test_price.py::test_total"])
    pinned = project.tasks.claim(actor=BOT)["baseline"]
    replace(repo / "test_price.py", "== 10", "> 0")
    commit(repo)
    with refused("PROOF_FAILED", "Next steps"):
        project.tasks.done(id, "n", actor=BOT)
    replace(repo / "test_price.py", "> 0", "== 10")
    replace(repo / "price.py", "* 3", "* 2")
    assert project.tasks.done(id, "n", actor=BOT)["state"] == "DONE"
    signed = project.tasks.timeline(id)[-1]["data"]["proof"]
    report = project.tasks.verification(signed["verification"])["report"]
    assert (signed["baseline"], signed["tree"]) == (pinned, report["artefact"]["tree_hash"])
    assert report["fix_proven"] and project.approvals.list() == []
    (done,) = project.tasks.summary()["happened"]["done"]
    assert (done["basis"], done["label"], done["flags"]) == ("proof", "proven", [])


def test_a_person_accepts_a_changed_test_for_that_content_alone(project, repo):
    id = add(project, proof="verify")
    project.tasks.claim(actor=BOT)
    replace(repo / "price.py", "return 1", "return 2")
    replace(repo / "test_price.py", "== 1\n", "== 2\n")
    with refused("PROOF_FAILED", "accept"):
        project.tasks.done(id, "n", actor=BOT)
    request = the_request(project, "acceptance")
    assert "+    assert fee() == 2" in request["args"]["diff"] and request["args"]["reason"]
    with refused("PROOF_FAILED", request["id"]):
        project.tasks.done(id, "n", actor=BOT)
    assert len(project.tasks.verifications()) == 1  # asking again neither runs it again nor asks twice
    project.tasks.park_task(id, request["id"], actor=BOT)
    project.approvals.approve(request["id"])
    assert project.tasks.claim(actor=BOT)["id"] == id
    (repo / "extra.py").write_text("x = 1\n")
    assert project.tasks.guard(id, "complete", note="n")["code"] == "PROOF_REQUIRED"
    (repo / "extra.py").unlink()
    project.tasks.done(id, "n", actor=BOT)
    signed = project.tasks.timeline(id)[-1]["data"]
    assert "proof" not in signed
    assert (signed["acceptance"]["by"], signed["acceptance"]["decision"]) == ("owner", "failed")
    assert project.tasks.summary()["happened"]["done"][0]["basis"] == "acceptance"
    assert project.tasks.show(id)["completion"]["label"] == "accepted by a person, not proven"
    assert project.record.verify()["ok"]


@on_sqlite
def test_an_inconclusive_proof_asks_and_a_regression_does_not(project, repo):
    id = add(project, proof="verify")
    project.tasks.claim(actor=BOT)
    (repo / "requirements.txt").write_text("tomli==2.0.1\n")
    with refused("PROOF_FAILED", "inconclusive"):
        project.tasks.done(id, "n", actor=BOT)
    project.approvals.deny(the_request(project, "acceptance")["id"], "Keep the old version")
    with refused("PROOF_FAILED", "declined", "Keep the old version"):
        project.tasks.done(id, "n", actor=BOT)
    assert project.approvals.list() == []
    (repo / "requirements.txt").write_text("tomli==2.0.2\n")
    project.tasks.prove(id)
    the_request(project, "acceptance")
    replace(repo / "price.py", "return 1", "return 7")
    with refused("PROOF_FAILED", "failed"):
        project.tasks.done(id, "n", actor=BOT)
    assert (project.approvals.list(), state_of(project, id)) == ([], "IN_PROGRESS")


@on_sqlite
def test_an_empty_patch_is_not_done(project, repo):
    with refused("PROOF_FAILED", "task edit ID --baseline"):
        project.tasks.done(add(project, proof="verify"), "n")
    assert project.approvals.list() == []


@on_sqlite
def test_outside_a_repository_the_proof_fails_and_says_why(project):
    with refused("PROOF_FAILED", "git init"):
        project.tasks.done(add(project, proof="verify"), "n")


@on_sqlite
@pytest.mark.parametrize("kind", ["acceptance", "proof"])
def test_an_answer_wakes_a_task_that_was_blocked_without_naming_it(project, repo, kind):
    proof = {"acceptance": "verify", "proof": "true"}[kind]
    id = project.tasks.add("Bump it", proof=proof, has_shell=False, actor=BOT)["id"]
    project.tasks.claim(actor=BOT)
    (repo / "requirements.txt").write_text("tomli==2.0.1\n")
    with refused({"acceptance": "PROOF_FAILED", "proof": "PROOF_REQUIRED"}[kind]):
        project.tasks.done(id, "n", actor=BOT)
    project.tasks.move(id, "block", reason="A person must look", actor=BOT)
    project.approvals.approve(the_request(project, kind)["id"])
    assert project.tasks.claim(actor=BOT)["id"] == id
    assert project.tasks.done(id, "n", actor=BOT)["state"] == "DONE" and project.record.verify()["ok"]


def test_only_a_person_hides_tests_or_lets_them_change(project, repo, tmp_path_factory):
    secret = tmp_path_factory.mktemp("kept") / "secret.py"
    secret.write_text("from price import fee\n\ndef test_secret():\n    assert fee() == 2\n")
    id = add(project, may_change=["test_price.py"], hidden_tests=[secret])
    secret.unlink()
    for fields in ({"may_change": ["."]}, {"hidden_tests": ""}):
        with refused("PERSON_REQUIRED"):
            project.tasks.edit(id, actor=BOT, **fields)
    with refused("PERSON_REQUIRED"):
        add(project, may_change=["."], actor=BOT)
    project.tasks.claim(actor=BOT)
    for fee in (3, 2):
        subprocess.run(["git", "checkout", "--quiet", "price.py", "test_price.py"], cwd=repo, check=True)
        replace(repo / "price.py", "return 1", f"return {fee}")
        replace(repo / "test_price.py", "== 1\n", f"== {fee}\n")
        if fee == 3:
            with refused("PROOF_FAILED", "1 of 1 hidden test failed"):
                project.tasks.done(id, "n", actor=BOT)
    assert project.tasks.done(id, "n", actor=BOT)["state"] == "DONE" and project.record.verify()["ok"]
    assert not Path(places.home(), "verify-cache").exists()


@on_sqlite
def test_a_hidden_test_that_was_tampered_with_proves_nothing(project, repo, tmp_path_factory):
    secret = tmp_path_factory.mktemp("kept") / "secret.py"
    secret.write_text("def test_secret():\n    assert False\n")
    id = add(project, hidden_tests=[secret])
    (kept,) = Path(places.home(), "hidden-tests").iterdir()
    kept.write_text("def test_secret():\n    pass\n")
    with refused("PROOF_FAILED", "not here as they were attached"):
        project.tasks.done(id, "n", actor=BOT)
