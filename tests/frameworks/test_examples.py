"""The examples, as a user runs them."""

import io
import runpy
import subprocess
import sys
from contextlib import redirect_stdout
from unittest.mock import patch

import pytest
from fastapi.testclient import TestClient

from tests.decorator.guarding import sqlite_only
from tests.support import PATIENCE, ROOT

pytestmark = sqlite_only


def example(name, *args, status=0):
    command = [sys.executable, str(ROOT / "examples" / f"{name}.py"), *args]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == status, done.stderr
    return done.stdout


def here(name, *args):
    """The same in this process, which has the framework loaded already."""
    with redirect_stdout(io.StringIO()) as said, patch("sys.argv", [name, *args]):
        runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")["project"].close()
    return said.getvalue()


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


FRAMEWORKS = ["with_openai_agents", "with_pydantic_ai", "with_langgraph"]


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_a_denial_reaches_the_model_on_resuming(name, project, folder):
    here(name, "start")
    project.approvals.deny(project.approvals.list()[0]["id"], "Wrong account.")
    said = here(name, "resume")
    assert "The tool said: DENIED" in said and "Wrong account." in said
    assert lines(folder / "payments.txt") == []


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_a_frameworks_pause_resumes_in_another_process(name, project, folder):
    started = here(name, "start")
    (request,) = project.approvals.list()
    assert f"Paused for {request['id']}" in started
    assert request["args"] == {"iban": "DE89370400440532013000", "amount": 98.7}

    assert f"Paused for {request['id']}" in here(name, "resume")
    assert lines(folder / "payments.txt") == []

    project.approvals.approve(request["id"])
    if name == "with_langgraph":
        example(name, "crash", status=1)
    else:
        assert "paid" in example(name, "resume")
    assert len(lines(folder / "payments.txt")) == 1

    assert "The tool said: ALREADY_DONE" in here(name, "resume")
    assert len(lines(folder / "payments.txt")) == 1
    assert project.approvals.list() == []


def test_the_web_handler_answers_202_then_pays_once(project, folder):
    handler = runpy.run_path(str(ROOT / "examples" / "billing_web.py"))
    client = TestClient(handler["app"])
    pending = client.post("/customers/ada/invoices/2041/payment")
    assert pending.status_code == 202
    project.approvals.approve(pending.json()["requestId"])

    assert client.post("/customers/bob/invoices/2041/payment").status_code == 202
    assert client.post("/customers/ada/invoices/2041/payment").json() == {"message": "Paid 98.7."}
    assert client.post("/customers/ada/invoices/2041/payment").json()["code"] == "ALREADY_DONE"
    assert len(lines(folder / "payments.txt")) == 1
    handler["project"].close()


def test_the_plan_finishes_once_a_person_has_checked(project, folder):
    for _ in range(2):
        said = example("onboarding_plan")
        assert "charge: unknown" in said
        assert "welcome: not_started" in said
    project.operations.resolve(project.operations.list(unknown=True)[0]["id"], True)
    assert example("onboarding_plan").count("completed") == 3
    assert [len(lines(folder / f"{name}.txt")) for name in ("accounts", "payments", "mails")] == [1, 1, 1]
