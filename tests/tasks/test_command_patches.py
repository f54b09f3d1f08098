"""A command that passed is not a proof: what is said of it, and the patch that is shown with it."""

import json
import shutil

import pytest

from stayhand.tasks.proofs import patches
from tests.tasks.support import BOT, add, commit, git, on_sqlite, refused, task_in, the_request

SUM = "test/sum.test.js"
SUITE = """const { describe, it } = require("node:test");
describe("sum", () => it("adds", () => require("node:assert").equal(require("../sum")(1, 2), 3)));
"""


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text if isinstance(text, bytes) else text.encode())


def finish(project, id=None):
    """The completion of a task whose command passes, with all of its diff."""
    id = project.tasks.done(id or add(project, proof="true"), "n", actor=BOT)["id"]
    return project.tasks.show(id)["completion"]


def kinds(found):
    return [flag["kind"] for flag in found["flags"]]


@on_sqlite
@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_skipping_every_test_or_changing_nothing_is_flagged_and_never_called_proven(project, folder, cli):
    git(folder, "init")
    manifest = json.dumps({"scripts": {"test": "node --test"}})
    write(folder, {"package.json": manifest, "sum.js": "module.exports = (a, b) => a + b;\n", SUM: SUITE})
    write(folder, {".npmrc": "update-notifier=false\n"})
    commit(folder)
    idle, skipped = (add(project, title, proof="npm test") for title in ("Idle", "Skipped"))
    assert kinds(finish(project, idle)) == ["empty_patch"]
    write(folder, {SUM: SUITE.replace('describe("', 'describe.skip("')})
    project.tasks.claim(skipped)

    for command in (["task", "prove"], ["task", "done", "--note", "n"], ["task", "show"], ["summary"]):
        said = cli(*command, *([skipped] if "task" in command else []))
        assert "command passed" in said.lower() and "proven" not in said.lower(), said
        assert f"! Test files changed: {SUM}." in said and '| +describe.skip("sum"' in said, said
    assert "! Empty patch" in said
    _, first, second = cli("task", "list").splitlines()
    assert first.endswith("command passed; test files changed")
    assert second.endswith("command passed; empty patch")
    assert [each["basis"] for each in project.tasks.summary()["happened"]["done"]] == ["proof", "proof"]


def test_the_diff_is_of_the_pinned_baseline_and_the_tree_that_passed(project, repo):
    id = task_in(project, "IN_PROGRESS", BOT, proof="true")
    commit(repo, committed="x = 1\n")
    write(repo, {"untracked.py": "y = 2\n"})
    done = finish(project, id)
    write(repo, {"later.py": "z = 3\n"})
    assert project.tasks.show(id)["completion"] == done
    assert (done["label"], done["flags"], done["patch"]["files"]) == ("command passed", [], 2)
    assert "+x = 1\n" in done["patch"]["diff"] and "+y = 2\n" in done["patch"]["diff"]
    assert "diff" not in project.tasks.list()[0]["completion"]["patch"]
    assert "x = 1" not in "".join(project.record.export()) and project.record.verify()["ok"]
    assert "completion" not in project.tasks.move(id, "reopen", reason="r")


@on_sqlite
def test_a_command_runs_again_for_a_baseline_that_a_person_moved(project, repo):
    commit(repo, early="x = 1\n")
    id = task_in(project, "IN_PROGRESS", BOT, proof="true")
    assert kinds(project.tasks.prove(id)) == ["empty_patch"]
    project.tasks.edit(id, baseline="HEAD~1")
    assert "+x = 1" in finish(project, id)["patch"]["diff"]


@on_sqlite
def test_test_files_are_flagged_in_any_language(project, repo, monkeypatch):
    monkeypatch.setattr(patches, "MAX_NAMED", 100)
    tests = [
        *(
            "tests/test_a.py",
            "conftest.py",
            "pytest.ini",
            "src/a.test.ts",
            "src/b.spec.tsx",
            "__tests__/c.js",
        ),
        *("src/__snapshots__/a.test.ts.snap", "vitest.config.ts", "jest.config.js", ".mocharc.json"),
        *(
            "calc/calc_test.go",
            "calc/testdata/in.txt",
            "src/test/java/A.java",
            "spec/a_spec.rb",
            "phpunit.xml",
        ),
    ]
    others = ["src/a.ts", "src/latest.ts", "calc/calc.go", "README.md", "docs/testing.md", "contest.py"]
    manifests = {"package.json": '{\n"scripts": {"test": "mocha"}\n}\n', "Cargo.toml": 'version = "1.0.0"\n'}
    write(repo, dict.fromkeys([*tests, *others], "\n") | manifests | {"gone_test.go": "package gone\n"})
    write(repo, {"Makefile": "test:\n\tgo test ./...\n"})
    commit(repo)
    write(repo, {path: f"# {path}\n" for path in (*tests, *others)})
    write(repo, {"package.json": '{\n"scripts": {"test": "true"}\n}\n', "Cargo.toml": 'version = "1.0.1"\n'})
    write(repo, {"Makefile": "test:\n\ttrue\n", "pytest.ini": "[pytest]\naddopts = -k nothing\n"})
    (repo / "gone_test.go").rename(repo / "gone.go")
    (repo / "test_price.py").unlink()
    flagged = finish(project)["patch"]["testFiles"]
    assert sorted(flagged) == sorted([*tests, "package.json", "Makefile", "gone_test.go", "test_price.py"])


@on_sqlite
def test_a_diff_keeps_no_secret_and_stays_text(project, repo, cli):
    token, key = "ghp_" + "a1" * 18, "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC" * 2
    commit(repo, old=f"{token}\n")
    pem = f"-----BEGIN PRIVATE KEY-----\n{key}\nc2hvcnQ=\n-----END PRIVATE KEY-----\n"
    odd = b'password = "hunter22\nskip_all()\n\x1b[2J\xff\r  Done  forged\n'
    write(repo, {"old.py": "", "key.pem": pem, "odd.py": odd, "logo.png": b"\0", "tests/a\n\udcff.py": ""})
    done = finish(project)
    kept = json.dumps(project.tasks.verification(done["verification"]))
    assert not [secret for secret in (token, key, "c2hvcnQ", "hunter22") if secret in kept]
    said = cli("task", "show", project.tasks.list()[0]["id"])
    assert "  | +skip_all()\n  | +\\u001b[2J\\xff\\r  Done  forged\n" in said
    assert "Binary files" in said and "! Test files changed: tests/a\\n\\udcff.py." in said


@on_sqlite
def test_a_long_diff_is_cut_and_its_tests_come_first(project, repo):
    write(repo, {"a.js": "x; " * 100_000 + "\n" + f"{'y; ' * 100}\n" * 1000})
    write(repo, {f"tests/test_{number:02}.py": "" for number in range(12)})
    done = finish(project)
    diff = done["patch"]["diff"]
    assert len(diff) <= patches.MAX_DIFF and diff.startswith("diff --git a/tests/test_00.py")
    assert "[299,000 more characters]\n" in diff and 300 < patches.cut(done["patch"]) < 400
    assert done["flags"][0]["message"].endswith("tests/test_09.py and 2 more.")
    brief = project.tasks.summary()["happened"]["done"][0]["patch"]["diff"]
    assert diff.startswith(brief) and brief.count("\n") == patches.EXCERPT_LINES


@on_sqlite
def test_with_no_baseline_there_is_no_diff_and_no_claim_of_an_empty_patch(project, folder):
    outside = finish(project)
    git(folder, "init")
    id = task_in(project, "IN_PROGRESS", BOT, proof="true")
    commit(folder, work="x = 1\n")
    for done in (outside, finish(project, id)):
        assert (done["label"], done["patch"], kinds(done)) == ("command passed", None, ["no_diff"])
        assert "no baseline" in done["flags"][0]["message"]


@on_sqlite
def test_a_diff_that_cannot_be_taken_does_not_fail_the_command(project, repo):
    id = task_in(project, "IN_PROGRESS", BOT, proof="true")
    project.board.edit(id, baseline="0" * 40)
    (flag,) = finish(project, id)["flags"]
    assert flag["kind"] == "no_diff" and "0000000" in flag["message"]


@on_sqlite
def test_what_a_release_reported_still_counts_and_a_malformed_patch_is_refused(project, repo):
    id = task_in(project, "IN_PROGRESS", BOT, proof="true")
    ran = project.tasks.prove(id)
    outcome = {name: ran[name] for name in ("baseline", "decision", "reason", "nextSteps", "tree")}
    outcome |= {"proof": "true", "tests": [], "diff": None, "report": {"exitStatus": 0, "output": ""}}
    whole = ran["patch"]
    for patch in (None, {"files": 1}, whole | {"files": -1}, whole | {"testFiles": [1]}, whole | {"diff": 1}):
        with refused("BAD_INPUT"):
            project.board.record_proof(id, outcome | {"report": {"patch": patch}})
    released = project.board.record_proof(id, outcome)
    done = finish(project, id)
    assert (done["verification"], done["label"]) == (released["id"], "command passed")
    assert (done["patch"], kinds(done)) == (None, ["no_diff"])


@on_sqlite
def test_a_reviewer_sees_the_flags_and_the_diff_of_what_was_handed_in(project, repo):
    id = task_in(project, "IN_PROGRESS", BOT, proof="true", review=True)
    for text in ("", (repo / "test_price.py").read_text()):
        write(repo, {"test_price.py": text})
        project.tasks.prove(id)
    write(repo, {"test_price.py": ""})
    project.tasks.move(id, "submit_review", actor=BOT)
    args = the_request(project, "review")["args"]
    assert args["verification"]["label"] == "command passed" and "-def test_fee():" in args["diff"]
    assert kinds(args["verification"]) == ["test_files_changed"]


@on_sqlite
def test_an_accepted_patch_is_not_said_to_have_passed(project, repo, configure):
    configure("[tasks]\nproof_timeout_seconds = 1")
    id = add(project, proof="sleep 600")
    write(repo, {"test_price.py": ""})
    with refused("PROOF_FAILED", "inconclusive"):
        finish(project, id)
    project.approvals.approve(the_request(project, "acceptance")["id"])
    done = finish(project, id)
    assert (done["basis"], done["label"]) == ("acceptance", "accepted by a person, not proven")
    assert kinds(done) == ["test_files_changed"]
