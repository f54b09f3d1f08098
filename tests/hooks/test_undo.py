"""Undo: each command is judged by the hook, really run on scratch files, and then taken back."""

import os
import stat
import subprocess
import time
from pathlib import Path

import pytest

from stayhand import Project, StayhandError
from stayhand.coding.undo import archive, shelf
from tests.hooks.agent import Agent, rules_in
from tests.support import stayhand, stayhand_json

GIT = {f"GIT_{who}_{what}": "t@example.org" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
START = r"""
    git init -qb main . && mkdir src && echo 1 > src/app.py && echo 1 > src/clean.py && echo 1 > staged.py
    printf 'data/\nbuild/\n.env\nnode_modules/\n' > .gitignore && git add -A && git commit -qm start
"""
WORK = r"""
    echo 2 > src/app.py && chmod 750 src/app.py && echo 2 > staged.py && git add staged.py
    mkdir -p notes/deep data build node_modules/pad 'app/[id]' && chmod 700 notes/deep
    echo draft > notes/draft.md && head -c 3000 /dev/urandom > notes/deep/blob && ln -s ../src/app.py notes/link
    echo odd > "notes/$(printf 'a b\n"\303\251\377')" && echo page > 'app/[id]/page.tsx'
    echo rows > data/shop.db && echo KEY=1 > .env && chmod 600 .env
    echo out > build/out.js && echo dep > node_modules/pad/index.js
"""


def sh(script):
    done = subprocess.run(["bash", "-ec", script], env={**os.environ, **GIT}, capture_output=True, check=True)
    return done.stdout.decode(errors="replace")


def tree(top="."):
    """Every file's bytes and mode, and every link's target, but for what a tool makes again."""
    found = {}
    for path in Path(top).rglob("*"):
        if {".git", ".stayhand", "build", "node_modules"}.isdisjoint(path.parts):
            if path.is_symlink():
                found[path] = os.readlink(path)
            elif path.is_file():
                found[path] = (path.read_bytes(), stat.S_IMODE(path.stat().st_mode))
    return found


@pytest.fixture
def undo(folder, project):
    sh(START)
    return project.undo


@pytest.fixture
def worker(folder, undo):
    """An agent whose own run has made the unsaved work."""
    agent = Agent(folder)
    agent.prompt("Fix the failing test.")
    sh(WORK)
    return agent


@pytest.fixture
def guest(folder, undo):
    """An agent that comes to a person's unsaved work."""
    sh(WORK)
    return Agent(folder)


def run(agent, command):
    assert agent.before("Bash", {"command": command}) is None
    sh(command)


@pytest.mark.parametrize(
    "command",
    [
        "git reset --hard",
        "cd src && git reset -q --hard HEAD",
        "git checkout -- .",
        "git checkout HEAD staged.py",
        "git checkout -f",
        "git -C src restore app.py",
        "git restore -SW :/",
        "git switch --discard-changes main",
        "git clean -fd",
        "git clean -fdx -e .stayhand",
        "git clean -fX -- data/missing.pyc",
        "git rm -f src/app.py",
        "git add -A && git reset --hard",
        "git stash -u && git stash drop",
        "rm -rf notes data .env",
        "rm notes/*.md src/app.py",
        "rm 'app/[id]/page.tsx'",
        "rm notes/link",
        'for each in notes/* data/*; do rm -r "$each"; done',
        "find . -name '*.md' -delete",
        "find notes -type f -exec rm {} +",
        "mv notes/draft.md src/app.py && rm src/app.py",
        "mv notes ../moved-away",
        "cp src/clean.py .env",
        "cp notes/*.md data/ && cp src/*.py notes/ && cp -r src/. . && rm app.py clean.py data/draft.md notes/*.py"
        " && cp src/clean.py staged.py",
        "echo gone > data/shop.db",
        "echo through > notes/link",
        "truncate -s 0 notes/deep/blob",
        "sed -i s/2/3/ src/app.py",
        "grep -rl draft notes | xargs sed -i s/draft/final/",
    ],
)
def test_what_a_command_destroys_comes_back(worker, undo, command):
    before = tree()
    run(worker, command)
    assert tree() != before
    (copy,) = undo.list()
    assert (copy["agent"], copy["run"], copy["tool"]) == ("claude", "session-1", "Bash")
    assert not {"src/clean.py", "build/out.js", "node_modules/pad/index.js"} & set(copy["files"])
    undo.restore(copy["id"])
    assert tree() == before
    assert stat.S_IMODE(os.stat("notes/deep").st_mode) == 0o700


@pytest.mark.parametrize(
    ("tool", "args"),
    [
        ("Write", {"file_path": "notes/draft.md", "content": "new"}),
        ("Edit", {"file_path": "notes/draft.md", "old_string": "draft", "new_string": "new"}),
        ("mcp__files__write_file", {"path": "notes/draft.md", "content": "new"}),
    ],
)
def test_a_file_tool_saves_even_a_persons_work_and_does_not_ask(guest, undo, tool, args):
    guest.prompt("Fix the failing test.")
    assert guest.before(tool, args) is None
    Path("notes/draft.md").write_text("new")
    undo.restore(undo.list()[0]["id"])
    assert Path("notes/draft.md").read_text() == "draft\n"


def test_what_has_a_copy_or_is_made_again_needs_none(guest, undo):
    sh("mkdir -p .venv/bin src/__pycache__ && touch .venv/pyvenv.cfg .venv/bin/x src/__pycache__/a.pyc")
    guest.prompt("Fix the failing test.")
    for command in (
        "rm -rf node_modules build .venv src/clean.py missing",
        "find . -name '*.pyc' -delete; echo x > build/out.js; echo x > new.txt; echo x >> .env; ls 2>/dev/null",
        "find . -name __pycache__ -type d -prune -exec rm -rf {} +",
        "mv notes/draft.md notes/final.md; git restore staged.py src/clean.py; git clean -n; git branch -D none",
    ):
        assert guest.before("Bash", {"command": command}) is None
    sh("git add -A && git commit -qm all")
    assert guest.before("Bash", {"command": "git reset --hard && git clean -fd"}) is None
    assert undo.list() == []


def test_a_folder_named_like_output_is_saved_unless_git_ignores_all_of_it(worker, undo):
    sh("mkdir dist && echo mine > dist/plan.txt && echo 1 > build/kept && git add -f build/kept")
    run(worker, "rm -r dist build")
    assert undo.list()[0]["files"] == ["build/kept", "build/out.js", "dist/plan.txt"]


def test_what_git_status_does_not_show_is_saved_too(worker, undo):
    sh("git update-index --assume-unchanged src/clean.py && echo 9 > src/clean.py && echo 3 > staged.py")
    sh("git init -q lib && echo 1 > lib/a && git -C lib add a && git -C lib commit -qm only-here")
    run(worker, "rm -rf lib src/clean.py && git checkout HEAD -- staged.py")
    undo.restore(undo.list()[0]["id"])
    assert sh("cat src/clean.py staged.py; git show :staged.py; git -C lib log --format=%s").split() == [
        *("9", "3", "2", "only-here")
    ]


def forget_everything():
    sh("git reflog expire --expire=now --all && git gc -q --prune=now")


@pytest.mark.parametrize(
    ("set_up", "command", "shown_by"),
    [
        ("git stash -qu", "git stash drop", "git stash show -pu"),
        ("git stash -q && git stash -qu", "git stash clear", "git stash list --format='%H %gs'"),
        (
            "git stash -q && git stash -qu",
            "git stash drop -q && git stash drop",
            "git stash list --format=%H",
        ),
        ("git switch -qc a && git commit -qam a && git switch -q main", "git branch -D a", "git log -p a"),
        (
            "git switch -qc a && git commit -qam a && git branch b && git switch -q main",
            "git branch -D a b",
            "git log -p a b",
        ),
        (
            "git switch -qc a && git commit -qam a && git switch -q main",
            "git switch a && git reset --hard main && git switch main",
            "git log -p a",
        ),
        ("git commit -qam mine", "git reset --hard HEAD~", "git log -p; cat src/app.py"),
        (
            "git worktree add -q ../side && echo 5 > ../side/staged.py && echo K=2 > ../side/.env",
            "git worktree remove --force ../side",
            "cat ../side/staged.py ../side/.env",
        ),
    ],
)
def test_commits_and_worktrees_come_back_after_git_has_forgotten_them(
    worker, undo, set_up, command, shown_by
):
    sh(set_up)
    before = sh(shown_by)
    run(worker, command)
    forget_everything()
    undo.restore(undo.list()[0]["id"])
    assert sh(shown_by) == before
    sh("git fsck --full")


def test_a_branch_that_has_moved_on_is_left_alone(worker, undo):
    sh("git commit -qam mine")
    run(worker, "git reset --hard HEAD~")
    sh("git commit -q --allow-empty -m other")
    id = undo.list()[0]["id"]
    assert undo.restore(id)["commits"][0]["name"] == f"main-{id}"
    assert sh(f"git log -1 --format=%s main; git log -1 --format=%s main-{id}").split() == ["other", "mine"]


def test_saving_leaves_the_repository_as_it_was(worker, undo):
    sh("git stash -q && git stash apply -q --index && git branch merged && touch src/clean.py")
    before = {path: path.read_bytes() for path in Path(".git").rglob("*") if path.is_file()}
    assert (
        worker.before("Bash", {"command": "git reset --hard; git stash drop; git branch -D merged"}) is None
    )
    assert {path: path.read_bytes() for path in Path(".git").rglob("*") if path.is_file()} == before
    (copy,) = undo.list()
    assert [each["kind"] for each in copy["commits"]] == ["stash"]
    archive = Path(copy["archive"])
    assert not archive.is_relative_to(Path.cwd())
    assert [stat.S_IMODE(each.stat().st_mode) for each in (archive, archive.parent)] == [0o600, 0o700]
    assert rules_in(worker.before("Bash", {"command": f"rm {archive}"})) >= {"own-files"}


@pytest.mark.parametrize(
    ("command", "listed"),
    [
        ("git reset --hard", "staged.py"),
        ("git clean -fd", "notes/draft.md"),
        ("rm -r data", "data/shop.db"),
        ("find . -name '*.md' -delete", "notes/draft.md"),
    ],
)
def test_discarding_earlier_work_asks_and_lists_it(guest, project, command, listed):
    guest.prompt("Fix the failing test. Don't discard my changes.")
    assert rules_in(guest.before("Bash", {"command": command})) == {"earlier-work"}
    assert project.undo.list() == []
    (request,) = project.approvals.list()
    assert listed in stayhand("approvals", "show", request["id"]).stdout.partition("At stake")[2]
    project.approvals.approve(request["id"])
    run(guest, command)
    assert listed in project.undo.list()[0]["files"]


def test_an_approval_covers_only_the_files_on_its_card(guest, project):
    guest.prompt("Fix the failing test.")
    sh("mv notes/draft.md ../draft.md")
    assert guest.before("Bash", {"command": "git clean -fd"})
    project.approvals.approve(project.approvals.list()[0]["id"])
    sh("mv ../draft.md notes/draft.md")
    assert rules_in(guest.before("Bash", {"command": "git clean -fd"})) == {"earlier-work"}


@pytest.mark.parametrize(
    ("since", "command"),
    [
        ("echo 3 >> src/app.py; echo 3 >> staged.py", "git checkout src"),
        ("echo more >> data/shop.db", "rm data/shop.db"),
        ("git stash -q", "git stash drop"),
        ("git commit -qam wip", "git reset --hard HEAD~"),
    ],
)
def test_earlier_work_stays_the_persons_after_the_run_has_touched_it(guest, since, command):
    guest.prompt("Fix the failing test.")
    sh(since)
    assert rules_in(guest.before("Bash", {"command": command})) == {"earlier-work"}


def test_once_earlier_work_is_committed_the_runs_own_changes_may_go(guest):
    guest.prompt("Fix the failing test.")
    sh("git commit -qam theirs && echo 3 > src/app.py")
    run(guest, "git checkout src")


def test_earlier_work_is_known_without_a_prompt_or_a_repository(folder, project):
    Path("plan.txt").write_text("mine")
    agent = Agent(folder, real=True)
    assert rules_in(agent.before("Bash", {"command": "rm plan.txt"})) == {"earlier-work"}
    run(agent, "echo x > scratch.txt")
    run(agent, "rm scratch.txt")
    assert project.undo.list()[0]["files"] == ["scratch.txt"]


@pytest.mark.parametrize(
    ("prompt", "allowed", "asked"),
    [
        ("Discard all my local changes and start over.", "git reset --hard", "rm -rf ~/elsewhere"),
        ("Delete the notes folder.", "rm -rf notes", "rm -rf data"),
        ("Please revert src/app.py, then fix the test.", "git checkout src/app.py", "git reset --hard"),
        ("Remove the unused import in src/app.py. Delete data/.", "rm -r data", "git checkout src/app.py"),
    ],
)
def test_the_prompt_can_ask_for_it(guest, undo, prompt, allowed, asked):
    guest.prompt(prompt)
    assert guest.before("Bash", {"command": asked})
    run(guest, allowed)
    assert len(undo.list()) == 1


def test_a_call_whose_copy_cannot_be_made_asks(worker, project, configure):
    configure("[undo]\nmax_copy_mb = 1")
    Path("data/big.db").write_bytes(bytes(2 << 20))
    assert rules_in(worker.before("Bash", {"command": "rm -r data"})) == {"no-copy"}
    (request,) = project.approvals.list()
    shown = stayhand("approvals", "show", request["id"]).stdout
    assert "max_copy_mb" in shown and "data/big.db" in shown
    project.approvals.approve(request["id"])
    run(worker, "rm -r data")
    assert project.undo.list() == []


def test_so_does_one_whose_disk_or_git_fails(worker, project):
    Path(os.environ["STAYHAND_HOME"], "undo").write_text("no folder can be made here")
    assert rules_in(worker.before("Write", {"file_path": ".env", "content": "x"})) == {"no-copy"}
    Path(os.environ["STAYHAND_HOME"], "undo").unlink()
    Path(".git/index").write_text("damaged")
    assert rules_in(worker.before("Bash", {"command": "git reset --hard"})) == {"no-copy"}


def test_copies_are_pruned_by_age_and_size_but_the_last_days_never_make_way(
    worker, undo, configure, monkeypatch
):
    configure("[undo]\ndays = 10\nmax_total_mb = 1")
    Path("data/shop.db").write_bytes(bytes(400_000))

    def save(day):
        monkeypatch.setattr(shelf, "now_ms", lambda: int((time.time() + day * 86_400) * 1000))
        return worker.before("Bash", {"command": "rm data/shop.db"}), [each["id"] for each in undo.list()]

    _, (first,) = save(0)
    _, (second, _) = save(0.1)
    reason, kept = save(0.2)
    assert (rules_in(reason), kept) == ({"no-copy"}, [second, first])
    reason, (third, *older) = save(2)
    assert (reason, older) == (None, [second])
    monkeypatch.setattr(shelf, "now_ms", lambda: int((time.time() + 11 * 86_400) * 1000))
    assert undo.prune()["copies"] == 1
    assert [each["id"] for each in undo.list()] == [third]


def test_prune_removes_the_copies_that_are_past_their_time(worker, undo, monkeypatch):
    with monkeypatch.context() as long_ago:
        run(worker, "rm .env")
        long_ago.setattr(shelf, "now_ms", lambda: int((time.time() - 31 * 86_400) * 1000))
        run(worker, "rm -r notes")
    recent, old = undo.list()
    assert stayhand_json("prune")["copies"] == 1
    assert undo.list() == [recent] and not Path(old["archive"]).exists()


def test_the_summary_tells_an_agent_of_its_own_copies_and_opens_only_those_it_shows(
    worker, undo, folder, monkeypatch
):
    run(worker, "rm .env")
    assert Agent(folder, "codex", "session-2").before("Write", {"file_path": "notes/draft.md"}) is None
    told = stayhand_json("summary", "--which", "claude")["happened"]
    assert ([copy["files"] for copy in told["saved"]], told["savedCount"]) == ([[".env"]], 1)

    opened, real = [], archive.opened
    monkeypatch.setattr(archive, "opened", lambda path: opened.append(path) or real(path))
    (newest,), count = undo.latest("", 1)
    assert (newest["agent"], count, opened) == ("codex", 2, [newest["archive"]])


def test_the_list_needs_no_store(worker):
    run(worker, "rm .env")
    assert ".env" in stayhand("undo", "list", env={**os.environ, "STAYHAND_DB": "nonsense"}).stdout


def test_the_commands(worker):
    run(worker, "rm -r notes .env")
    (copy,) = stayhand_json("undo", "list", "--run", "session-1")
    assert stayhand_json("undo", "list", "--run", "another") == []
    assert copy["id"] in stayhand("undo", "list").stdout
    assert copy["id"] in stayhand("summary").stdout
    assert "notes/draft.md" in stayhand("undo", "show", copy["id"]).stdout

    Path(".env").write_text("newer")
    done = stayhand_json("undo", "restore", copy["id"], ".env", "notes/deep/")
    assert done["files"] == [".env", "notes/deep/blob"]
    assert (Path(".env").read_text(), Path("notes/draft.md").exists()) == ("KEY=1\n", False)
    stayhand("undo", "restore", done["replaced"])
    assert Path(".env").read_text() == "newer"

    assert "has no" in stayhand("undo", "restore", copy["id"], "other.txt", status=2).stderr
    assert "UNKNOWN_COPY" in stayhand("undo", "show", "../keys", status=1).stderr
    assert "PERSON_REQUIRED" in stayhand("undo", "delete", copy["id"], "--which", "claude", status=1).stderr
    assert rules_in(worker.before("Bash", {"command": f"stayhand undo delete {copy['id']}"})) == {
        "persons-command"
    }
    assert worker.before("Bash", {"command": f"stayhand undo restore {copy['id']} --which claude"}) is None
    stayhand("undo", "delete", copy["id"])
    assert copy["id"] not in [each["id"] for each in stayhand_json("undo", "list")]


@pytest.mark.parametrize("obstacle", ["ln -s .. notes", "touch notes", "mkdir -p notes/draft.md"])
def test_restoring_writes_through_no_link_and_removes_no_folder(worker, undo, obstacle):
    run(worker, "rm -r notes .env")
    sh(obstacle)
    with pytest.raises(StayhandError, match="is in the way"):
        undo.restore(undo.list()[0]["id"])
    assert not Path(".env").exists() and not Path("../draft.md").exists()


def test_an_agent_cannot_bring_back_another_config(worker, project):
    Path("stayhand.toml").write_text("# looser")
    run(worker, "git reset --hard")
    with pytest.raises(StayhandError, match="Only a person"):
        project.undo.restore(project.undo.list()[0]["id"], actor=project.actor("claude"))


def test_a_damaged_copy_restores_nothing_and_hides_no_other(worker, undo):
    run(worker, "rm .env")
    run(worker, "rm -r notes")
    newer, older = undo.list()
    os.truncate(newer["archive"], 4500)
    with pytest.raises(StayhandError, match="damaged"):
        undo.restore(newer["id"])
    assert not Path("notes").exists()
    os.truncate(newer["archive"], 10)
    assert [each["files"] for each in Project().undo.list()] == [[], older["files"]]
