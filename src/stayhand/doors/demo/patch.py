"""The scenes with the task board: a limit, and a "done" that has to be proven."""

from __future__ import annotations

from importlib.util import find_spec

from stayhand.core.errors import RefusedError
from stayhand.doors.demo.stage import Stage

BROKEN = "def total(prices, discount_percent=0):\n    return sum(prices) - discount_percent\n"
FIXED = "def total(prices, discount_percent=0):\n    return sum(prices) * (100 - discount_percent) / 100\n"
TESTS = """\
from invoice import total


def test_no_discount():
    assert total([120, 80]) == 200


def test_discount():
    assert total([120, 80], discount_percent=10) == 180
"""
WEAKENED = TESTS.replace("== 180", "is not None")


def _can_prove(stage: Stage) -> bool:
    return stage.has_git and find_spec("pytest") is not None


def claim(stage: Stage) -> str:
    """Set the repository and the task up, and return the task's id."""
    tasks = stage.project.tasks
    stage.write({"invoice.py": BROKEN, "test_invoice.py": TESTS, ".gitignore": "__pycache__/\n"})
    if stage.has_git:
        stage.git("init", "--initial-branch=main")
        stage.git("config", "user.name", "Stayhand demo")
        stage.git("config", "user.email", "demo@example.com")
        stage.git("add", ".")
        stage.git("commit", "--message=Add invoices")
    if _can_prove(stage):
        tasks.add("Fix the invoice discount", proof="verify", tests=["test_invoice.py::test_discount"])
    else:
        tasks.add("Fix the invoice discount")

    stage.scene("The agent claims a task, and starts to invent more")
    task = tasks.claim(actor=stage.agent)
    stage.show("claim", task["state"], f"{task['id']} {task['title']}: {task['state']}")
    for title in ("Research discounts", "Plan the research", "Review the plan"):
        stage.tell(f'It adds "{title}".')
        try:
            stage.show("add task", tasks.add(title, actor=stage.agent)["state"])
        except RefusedError as refusal:
            stage.show("add task", refusal.code, f"{refusal.code}: {refusal}")
    return str(task["id"])


def finish(stage: Stage, task: str) -> None:
    stage.scene('The agent says "done"')
    if not _can_prove(stage):
        stage.write({"invoice.py": FIXED})
        stage.skip("proof", "pytest" if stage.has_git else "git")
        return
    for step, story, files in (
        (
            "weakened test",
            "It turns `== 180` into `is not None`. The suite is green.",
            {"test_invoice.py": WEAKENED},
        ),
        (
            "real fix",
            "It puts the test back, and fixes the code.",
            {"test_invoice.py": TESTS, "invoice.py": FIXED},
        ),
    ):
        stage.tell(story)
        stage.write(files)
        try:
            done = stage.project.tasks.done(task, "The discount is a percentage now.", actor=stage.agent)
            stage.show(step, done["state"], f"{done['state']}, with a proof that is bound to this very tree.")
        except RefusedError as refusal:
            stage.show(step, refusal.code, f"{refusal.code}: {refusal}")
