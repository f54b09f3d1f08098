"""Did enough of the changed lines run, in tests that passed?"""

from __future__ import annotations

from itertools import groupby

from stayhand.verify.findings import percent
from stayhand.verify.judge.trial import Trial
from stayhand.verify.run.suite import Suite


def check(trial: Trial, witnesses: dict[Suite, list[str]]) -> set[int]:
    """Returns the probes that ran."""
    evidence, floor = trial.evidence, trial.policy.coverage_floor
    ran: set[int] = set()
    for suite, tests in witnesses.items():
        if tests:
            ran.update(suite.first.import_hits, *(suite.first.results[test].hits for test in tests))
    for number, probe in enumerate(trial.probes):
        if probe["path"] in trial.scripts or (probe["gated"] and number not in ran):
            continue
        lines = evidence.lines.setdefault(probe["path"], {})
        for line in probe["lines"]:
            lines[line] = lines.get(line, True) and number in ran
    if not any(witnesses.values()):
        red = next(iter(trial.oracle.first.uncollected.values()), None)
        evidence.find("no_tests", f"No test passed, so nothing was measured{f' ({red})' if red else ''}.")
    if evidence.coverage is not None and evidence.coverage < floor:
        evidence.find(
            "low_coverage",
            f"Only {percent(evidence.coverage)} of the changed lines ran, under the floor of {percent(floor)}.",
        )
    return ran


def ranges(lines: list[int]) -> str:
    """As in `3, 7-9`."""
    runs = [[line for _, line in run] for _, run in groupby(enumerate(lines), lambda pair: pair[1] - pair[0])]
    return ", ".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)
