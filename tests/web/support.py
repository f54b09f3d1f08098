"""What the tests of `serve` share: calls that ask, and a client for each kind of token."""

import httpx
import pytest

from stayhand.core.ids import ordered_id

sqlite_only = pytest.mark.parametrize("engine", ["sqlite"], indirect=True)

# A real agent: one guarded call, which waits for a person. It prints the result, or the refusal and its code.
AGENT = """
    import json, sys
    from stayhand import Project

    project = Project()
    tool, args, options = sys.argv[1], json.loads(sys.argv[2]), json.loads(sys.argv[3])

    @project.tool(name=tool, effect="write", **{"ask": True, **options})
    def act(**arguments):
        return "ran"

    with project.run(agent="billing", subject="acme", prompt="Pay this month's invoice"):
        result = act(**args)
    print(getattr(result, "code", ""), result)
"""


def call(tool="pay", args=None, *, agent="billing", run="run-1", subject=None, **declared):
    return {
        "op": ordered_id("op"),
        "tool": tool,
        "args": {"amount": 10} if args is None else args,
        "agent": agent,
        "run": run,
        **({"subject": subject} if subject else {}),
        "declared": {"effect": "write", **declared},
    }


def ask(project, *args, stopped=False, **options):
    """Open a request on which this process waits, or has stopped waiting, and return its id."""
    asking = call(*args, **{"ask": True, **options})
    ruling = project.gate.before(asking)
    assert ruling["status"] == "wait", ruling
    if stopped:
        project.gate.stop(asking)
    return ruling["requestId"]


def run_call(project, made, outcome="completed", **receipt):
    """Let a call through, approving it if it asks, and report how it ended. Returns the operation's id."""
    if (ruling := project.gate.before(made))["status"] == "wait":
        project.approvals.approve(ruling["requestId"])
        ruling = project.gate.before(made)
    assert ruling["status"] == "run", ruling
    project.gate.after(made, {"outcome": outcome, **receipt})
    return made["op"]


def lose(project, *args, **options):
    """A write whose reply never came."""
    failures = [{"kind": "timeout", "error": "ReadTimeout"}]
    return run_call(project, call(*args, **options), "unknown", transport="lost", failures=failures)


def client(url, token=None, **options):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    # With no TLS to check, loading the system's certificates would be most of a test's cost.
    return httpx.Client(
        base_url=url, headers=headers, timeout=60, trust_env=False, **{"verify": False, **options}
    )


def refusal(reply):
    error = reply.json()["error"]
    assert error.keys() == {"code", "message"}
    return reply.status_code, error["code"]


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    button(page, "Sign in").click()
    button(page, "Sign out").wait_for()
    return page
