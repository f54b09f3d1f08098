import json
import re
import subprocess
import sys

import pytest

from stayhand.core.errors import InputError
from tests.support import BIN, ROOT, stayhand, stayhand_json
from tests.tasks.support import BOT, add, on_sqlite, task_in

pytestmark = on_sqlite


def test_a_task_takes_the_ids_and_files_of_any_runner(cli, tmp_path_factory):
    ids = ["src/a.test.ts::parse > handles 'x', \"y\" and -z", "src/b c.spec.tsx::sum > adds 1, 2[2]"]
    (secret := tmp_path_factory.mktemp("kept") / "a.test.ts").write_text("it('x');")
    named = [word for option in ("--test", "--may-change") for id in ids for word in (option, id)]
    task = cli("task", "add", "Parse", *named, "--hidden-test", secret, "--json")
    assert (task["tests"], task["mayChange"], task["hiddenTests"][0][64:]) == (ids, ids, ".ts")
    assert f"  Tests        {ids[0]}\n{'':15}{ids[1]}\n" in cli("task", "show", task["id"])


def test_a_task_from_add_to_done(cli):
    first = cli("task", "add", "First", "--label", "a", "--priority", 2, "--json")
    assert [first[name] for name in ("title", "state", "parentId", "warnings")] == [
        "First",
        "READY",
        None,
        [],
    ]
    id = first["id"]
    draft = cli("task", "add", "Second", "--draft", "--after", id, "--review", "--json")
    assert (draft["state"], draft["after"], draft["review"]) == ("DRAFT", [id], True)
    assert cli("task", "edit", draft["id"], "--after", "", "--title", "Two", "--json")["after"] == []
    assert [task["title"] for task in cli("task", "list", "--json")] == ["Two", "First"]
    assert cli("guard", id, "start", "--which", "bot", "--json")["to"] == "IN_PROGRESS"
    refusal = cli("guard", id, "complete", "--json", status=1)
    moved = cli("task", "move", id, "complete", "--json", status=1)
    assert moved == {"error": {"code": "ILLEGAL_TRANSITION", "message": refusal["message"]}}
    assert cli("task", "claim", "--label", "a", "--which", "bot", "--json")["claim"]["holder"] == "bot"
    assert cli("task", "done", id, "--which", "bot", "--json", status=1)["error"]["code"] == "MISSING_PROOF"
    assert "DONE" in cli("task", "done", id, "--note", "Did it", "--which", "bot")
    assert cli("task", "ready", "--json") == []
    assert cli("task", "claim", "--json", status=1)["error"]["code"] == "QUEUE_EMPTY"


def test_limits_and_their_statuses(cli):
    assert cli("limits", "set", "--max-pending", 0, "--json")["mode"] == "advisory"
    assert cli("limits", "check", "--json", status=1)["passed"] is False
    done = stayhand("task", "add", "Over", "--json")
    assert json.loads(done.stdout)["warnings"][0] in done.stderr
    assert "1 of 0" in cli("limits", "set", "--enforce")
    assert cli("task", "add", "Over", "--json", status=1)["error"]["code"] == "GUARD_EXCEEDED"
    for bad in (("--max-depth", -1), ("--max-depth", "two"), ("--scope", "x", "--enforce"), ()):
        assert cli("limits", "set", *bad, "--json", status=2)["error"]["code"] == "BAD_INPUT"
    assert "PERSON_REQUIRED" in cli("limits", "clear", "--which", "bot", status=1)
    assert "global" in cli("limits", "clear")
    assert (cli("limits", "show", "--json"), cli("limits", "check", "--json")) == (
        [],
        {"passed": True, "warnings": []},
    )


def test_an_agents_text_stays_text_in_every_drawing(project, cli):
    text = "evil\x1b[2J\u202e\nDONE forged"
    done, held = (add(project, text, description=text, proof="printf '\\033[2J'; false") for _ in range(2))
    project.tasks.edit(done, proof="none")
    project.tasks.done(done, text, actor=BOT)
    project.tasks.claim(held, actor=BOT)
    task_in(project, "IN_REVIEW", BOT)
    assert "\x1b" not in cli("task", "prove", held, status=1)
    for args in (("task", "list"), ("task", "show", held), ("focus", "--which", "bot"), ("summary",)):
        shown = cli(*args)
        assert (
            "evil\\u001b[2J\\u202e\\nDONE forged" in shown
            and "\x1b" not in shown
            and "\nDONE forged" not in shown
        )
    assert "Completion  33%" in cli("reflect")


def test_a_workspace_is_given_by_repeating_project(cli, folder, tmp_path):
    (second := tmp_path / "second").mkdir()
    both = ("--project", folder, "--project", second)
    id = cli("task", "add", "There", "--project", second, "--json")["id"]
    assert cli("task", "move", id, "start", *both, "--json")["state"] == "IN_PROGRESS"
    assert cli("task", "add", "Child", "--parent", id, *both, "--json")["depth"] == 1
    assert (
        cli("limits", "set", "--scope", f"parent:{id}", "--max-depth", 1, *both, "--json")["use"]["depth"]
        == 1
    )
    message = cli("guard", "tsk_none", "start", *both, "--json", status=1)["message"]
    assert str(folder) in message and str(second) in message


def test_the_shell_loop_in_the_docs_works_off_the_board(project, monkeypatch):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tasks.md").read_text(), re.DOTALL)
    (loop,) = (block for block in blocks if "task ready --json --limit 1" in block)
    parent = add(project)
    add(project, parent=parent, after=[add(project)])
    monkeypatch.setenv("PATH", str(BIN), prepend=":")
    subprocess.run(["bash", "-euo", "pipefail", "-c", loop], check=True, stdin=subprocess.DEVNULL)
    assert [task["state"] for task in stayhand_json("task", "list")] == ["DONE"] * 3


def test_adding_a_task_loads_nothing_heavy(project):
    source = (
        "import sys; from stayhand.doors.cli.app import run; run(['task', 'add', 'x']); print(*sys.modules)"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", source], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"asyncio", "rich", "pydantic", "mcp", "jsonschema", "subprocess", "stayhand.verify"} & set(
        loaded
    )


def test_python_takes_the_names_of_the_options(project):
    task = project.tasks.add("Fix it", label="bug", test="tests/test_a.py::test_b")
    assert (task["labels"], task["tests"]) == (["bug"], ["tests/test_a.py::test_b"])
    assert project.tasks.edit(task["id"], label=["a", "b"])["labels"] == ["a", "b"]
    assert project.tasks.edit(task["id"], label="", after="")["labels"] == []
    with pytest.raises(InputError, match="Give one"):
        project.tasks.add("Twice", label="a", labels=["b"])
    assert project.limits.set(max_pending=5, enforce=True)["mode"] == "enforce"
    assert project.limits.set(advisory=True)["mode"] == "advisory"


def test_a_limit_cannot_be_given_both_modes(project):
    refused = stayhand_json("limits", "set", "--max-pending", "1", "--enforce", "--advisory", status=2)
    assert refused["error"]["code"] == "BAD_INPUT" and project.limits.show() == []


def test_a_summary_says_why_a_task_is_blocked(project):
    task = task_in(project, "IN_PROGRESS", BOT)
    project.tasks.move(task, "block", reason="The staging database is down", actor=BOT)
    assert "The staging database is down" in stayhand("summary").stdout
