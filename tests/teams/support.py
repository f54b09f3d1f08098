"""What the tests of teams share."""

import pytest

from stayhand.core.ids import ordered_id

ASK = '[[rule]]\ntool = "pay"\ndecision = "ask"\n'
DONE = {"outcome": "completed", "result": "ok"}
on_sqlite = pytest.mark.parametrize("engine", ["sqlite"], indirect=True)
on_postgres = pytest.mark.parametrize("engine", ["postgres"], indirect=True)
_HARMLESS = {"rule": "test", "decision": "allow", "message": "Harmless."}


def call(tool="pay", run="run1", agent="billing", **args):
    """A call that only the config's rules and caps can stop."""
    return {**bare_call(tool, run, agent, **args), "defaults": [_HARMLESS]}


def bare_call(tool, run="run1", agent="billing", **args):
    return {"op": ordered_id("op"), "tool": tool, "args": args, "agent": agent, "run": run}


def complete(gate, made, outcome=DONE):
    ruling = gate.before(made)
    assert ruling["status"] == "run", ruling
    gate.after(made, outcome)
