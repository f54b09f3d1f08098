"""A process dies at each step of a write in turn, and the write is still made exactly once. See `crashing.py`."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import ROOT


def deaths_in(story):
    command = [sys.executable, "-m", "tests.store.crashing", story]
    done = subprocess.run(
        command, env={**os.environ, "PYTHONPATH": str(ROOT)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_a_death_while_the_store_and_the_key_are_made_spoils_neither(folder):
    deaths = deaths_in("first")

    assert len(deaths) > 20 and all(death == {"told": ["PENDING", "paid"], "payments": 1} for death in deaths)


@pytest.mark.parametrize(
    ("engine", "door"),
    [("sqlite", "decorator"), ("postgres", "decorator"), ("sqlite", "proxy")],
    indirect=["engine"],
)
def test_a_death_at_any_step_neither_repeats_nor_loses_the_write(project, door):
    deaths = deaths_in(door)

    assert {death["payments"] for death in deaths} == {1}
    # Deaths fell in every stretch: before the answer, after it, between the intent and the payment, and after that.
    assert {tuple(death["told"]) for death in deaths} >= {
        ("PENDING", "paid"),
        ("paid",),
        ("OUTCOME_UNKNOWN", "PENDING", "paid"),
        ("OUTCOME_UNKNOWN", "ALREADY_DONE"),
        ("ALREADY_DONE",),
    }
    assert project.record.verify()["ok"]
