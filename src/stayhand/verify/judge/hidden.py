"""Tests that a person keeps from the agent. Nothing of them but counts reaches the result."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from stayhand.core.text import counted
from stayhand.verify.judge.trial import Trial
from stayhand.verify.result import HiddenTests
from stayhand.verify.run import trees
from stayhand.verify.run.results import FAILING, PASSING, file_of
from stayhand.verify.run.suite import Suite, Timings


class HiddenFile(NamedTuple):
    suffix: str
    text: bytes


def check(trial: Trial, files: Sequence[HiddenFile]) -> None:
    """They run last, so that no other run can read them and quote them in a failure."""
    paths = [
        trial.patch.layout.place_for_test(f"hidden_{os.urandom(4).hex()}", file.suffix) for file in files
    ]
    for path, file in zip(paths, files, strict=True):
        trees.write(trial.trees.hidden, path, file.text)
    suite = Suite(trial.runner, "hidden", Timings(trial.policy.hang_seconds))
    run = suite.open(suite.timings.is_endless, named=paths, files=paths)
    failed = len(run.having(*FAILING)) + len(run.uncollected)
    ran = failed + len(run.having(*PASSING))
    trial.evidence.hidden = HiddenTests(ran, failed)
    if failed:
        trial.evidence.find("hidden_test_failed", f"{failed} of {counted(ran, 'hidden test')} failed.")
    elif not run.complete or ran < len(run.results) or {*paths} - {file_of(test) for test in run.results}:
        trial.evidence.find("no_tests", "Not every hidden test ran: one is skipped, or a file holds none.")
