"""Really killed processes, and a quick subset of the seeded faults of `bench.faults`."""

import pytest

from bench import faults
from tests.decorator.guarding import sqlite_only


@pytest.fixture
def trials(project, configure):
    configure(faults.CONFIG)
    with faults.trials(project) as running:
        yield running


def wrongs(trials):
    return {wrong: trials.seen[wrong] for wrong in faults.WRONGS if trials.seen[wrong]}


@sqlite_only
def test_a_process_killed_at_every_point_of_a_write(project, trials):
    trials.trial(trials.job("plain"))  # the first call also makes the store
    states = set()
    for point in range(trials.points("plain")):
        job = trials.job("plain", keyed=point % 4 < 2)
        trials.trial(job, "kill", point)
        first = [each for each in project.operations.list(limit=3) if each["subject"] == job["ref"]][-1]
        states.add((first["outcome"], bool(first["settledBy"])))
    assert wrongs(trials) == {}
    # It died before the effect, between the effect and the receipt, and outside the two.
    assert states == {("failed", True), ("completed", True), ("completed", False)}
    assert project.record.verify()["ok"]


def test_seeded_faults(trials, engine):
    trials.seeded(range(40) if engine == "sqlite" else range(40, 55))
    assert wrongs(trials) == {}
    assert trials.seen["KILLED"]


@sqlite_only
def test_without_stayhand_the_same_faults_pay_twice(trials):
    for fault in ("reply lost", "race"):
        trials.trial(trials.job("unguarded"), fault)
    assert wrongs(trials) == {"ran twice": 2}
