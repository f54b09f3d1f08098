"""The soak in small: processes work while they, the server and the database are killed, paused and restarted."""

import subprocess
import sys

import pytest

from bench.soak import audit, worker
from tests.support import ROOT


def test_every_promise_holds(engine):
    command = [sys.executable, "-m", "bench.soak", "--quick", engine]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0 and "Approvals spent twice" in done.stdout, done.stdout + done.stderr


def ran(tool, op, to="", amount=0, run=None):
    return {"what": "ran", "tool": tool, "op": op, "to": to, "amount": amount, "run": run or op}


def event(kind, about, **data):
    return {"kind": kind, "about": about, "data": data}


STARTED = [event("call.started", f"op{n}", request="req") for n in range(30)]
APPROVED = event("request.answered", "req", answer="once")
ANSWER = {"what": "acknowledged", "about": "req", "fact": "once"}
TASKS = [event("task.created", f"t{n}", state="READY") for n in range(worker.MAX_PENDING + 1)]


@pytest.mark.parametrize(
    ("journal", "events", "broken"),
    [
        ([ran("pay", "op1", amount=11)], [], "Paid past the cap on the sum"),
        ([ran("pay", f"op{n}", run="r") for n in range(21)], [], "Runs past their cap on calls"),
        ([], TASKS, "Moments past the limit on tasks"),
        ([ran("wire", "op1")], [], "Calls run without an approval"),
        ([ran("wire", "op1"), ran("wire", "op2")], [APPROVED], "Approvals spent twice"),
        ([ran("send", "op1", "key"), ran("send", "op2", "key")], [], "Operations or keyed writes run twice"),
        ([ANSWER, ANSWER], [APPROVED], "Answers or task moves acknowledged twice"),
        ([ran("pay", "op1")], [event("call.failed", "op1", outcome="failed")], "Effects recorded as failed"),
        ([ANSWER], [], "Acknowledged events lost"),
        ([ran("read", "unrecorded")], [], "Acknowledged events lost"),
    ],
)
def test_its_audit_notices_each_broken_promise(journal, events, broken):
    found = audit.violations(journal, STARTED + events, budget=10)
    assert [promise for promise, count in found.items() if count] == [broken]
