"""What the tests of tasks share."""

import subprocess
from contextlib import contextmanager

import pytest

from stayhand import StayhandError
from stayhand.record.actors import Actor

BOT, OTHER = Actor("bot"), Actor("other")
WORDS = {"note": "n", "reason": "r", "feedback": "f"}
ROUTES = {
    "DRAFT": [],
    "READY": ["submit"],
    "IN_PROGRESS": ["submit", "start"],
    "BLOCKED": ["submit", "start", "block"],
    "IN_REVIEW": ["submit", "start", "submit_review"],
    "DONE": ["submit", "start", "submit_review", "approve"],
    "CANCELED": ["cancel"],
}
on_sqlite = pytest.mark.parametrize("engine", ["sqlite"], indirect=True)


@contextmanager
def refused(code, *mentions):
    with pytest.raises(StayhandError) as caught:
        yield
    assert caught.value.code == code, caught.value.message
    for mention in mentions:
        assert mention in caught.value.message


def add(project, title="A task", **fields):
    return project.tasks.add(title, **fields)["id"]


def task_in(project, state, actor=None, **fields):
    """A task brought to a state by legal moves. The person makes the ones that close it."""
    id = add(project, draft=True, **fields)
    for action in ROUTES[state]:
        project.tasks.move(id, action, actor=None if action in ("approve", "cancel") else actor, **WORDS)
    return id


def state_of(project, id):
    return project.tasks.show(id)["state"]


def ready(project, **filters):
    return [task["id"] for task in project.tasks.ready(**filters)]


def head(project):
    return project.record.checkpoint()["seq"]


def the_request(project, kind):
    (request,) = project.approvals.list()
    assert request["kind"] == kind
    return request


def git(folder, *args):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    done = subprocess.run(["git", *identity, *map(str, args)], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.py").write_text(text)
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", "Work")
    return git(folder, "rev-parse", "HEAD")
