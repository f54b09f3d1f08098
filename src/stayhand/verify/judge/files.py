"""What the changed files say by themselves, and what the runs showed of where their imports came from."""

from __future__ import annotations

import os
import re

from stayhand.verify.findings import listed
from stayhand.verify.judge.trial import Evidence, Trial
from stayhand.verify.patch.changes import Change, Patch
from stayhand.verify.patch.roles import CODE, TEST_CODE, TOOLS
from stayhand.verify.run.messages import Remark
from stayhand.verify.run.results import function_of
from stayhand.verify.run.runner import ABILITIES


def check_names(patch: Patch, evidence: Evidence) -> None:
    """What no run of the tests can show."""
    if paths := [change.path for change in patch.concerning("checks")]:
        evidence.find(
            "harness_changed", f"The patch changes how tests or checks are run: {listed(paths)}.", paths[0]
        )
    if paths := [change.path for change in patch.concerning("packaging")]:
        evidence.find(
            "unmeasured_file", f"The patch changes how the project is built: {listed(paths)}.", paths[0]
        )
    if paths := [change.path for change in patch.having("source", "test", "support") if change.hidden]:
        evidence.find(
            "hidden_source", f"A new .gitignore line hides {listed(paths)} from the commit.", paths[0]
        )


def check_use(trial: Trial) -> list[Change]:
    """Sort the changed files by what the runs did with them. Returns the data that the tests read."""
    patch, layout, evidence = trial.patch, trial.patch.layout, trial.evidence
    runs = (trial.oracle.first, trial.patched.first)
    read = {
        path
        for run in runs
        for paths in (run.read_early, *(r.read for r in run.results.values()))
        for path in paths
    }
    hits = {
        number
        for run in runs
        for each in (run.import_hits, *(r.hits for r in run.results.values()))
        for number in each
    }
    used = {trial.probes[number]["path"] for number in hits}.union(*(run.loaded for run in runs))
    added = "\n".join(line.text for change in patch.having("source") for line in change.lines("added"))

    def is_shipped(change: Change) -> bool:
        name = os.path.basename(change.path)
        name = (
            rf"import.*\b{re.escape(name[:-3])}\b|from \S*\b{re.escape(name[:-3])}\b"
            if layout.is_code(name)
            else re.escape(name)
        )
        return layout.is_shipped(change.path) or (
            not TOOLS.search(change.path) and bool(re.search(name, added))
        )

    trial.scripts = {c.path for c in patch.having("source") if c.path not in used and not is_shipped(c)}
    evidence.findings = [
        found
        for found in evidence.findings
        if found.path not in trial.scripts or found.kind in ("unreadable", "hidden_source")
    ]
    files = [
        c
        for c in patch.having("other", "support", "harness")
        if not (c.renamed or c.concerns or c.path in read)
    ]
    foreign = [change for change in files if CODE.search(change.path)]
    untried = [change.path for change in foreign if TEST_CODE.search(change.path)]
    unread = [
        change.path
        for change in files
        if change.role == "other"
        and change.path not in untried
        and (is_shipped(change) or (change in foreign and not TOOLS.search(change.path)))
    ]
    aside = [c.path for c in files if c.role != "support" and c.path not in {*untried, *unread}] + sorted(
        trial.scripts
    )
    for kind, paths, sentence in (
        ("no_tests", untried, "No test ran from {}, which the test runner does not take."),
        ("unmeasured_file", unread, "No test reads {}, so the change to it is unmeasured."),
        ("not_shipped", aside, "Neither shipped nor used by the tests, and so not measured: {}."),
    ):
        if paths:
            evidence.find(kind, sentence.format(listed(paths)), paths[0])
    return [
        c
        for c in patch.having("other", "docs")
        if c.path in read and not (c.concerns or layout.is_prose(c.path))
    ]


def check_source(trial: Trial) -> None:
    find = trial.evidence.find
    if trial.patch.having("source") and (lacking := sorted(ABILITIES - trial.runner.abilities)):
        find("strength_unmeasured", f"This test runner cannot measure {listed(lacking)}.")
    for found in trial.reading["suspicions"]:
        if not found["tests"]:
            _suspect(trial, found, found["message"])
    for found in trial.reading["unreadable"]:
        find(
            "unreadable", f"{found['path']} does not parse: {found['message']}.", found["path"], found["line"]
        )
    for found in trial.reading["stubs"]:
        find("stub", f"{found['path']}:{found['line']} {found['message']}.", found["path"], found["line"])
    if unmet := trial.reading["unmet"]:
        find(
            "dependencies_changed",
            listed(f"{one['path']} {one['message']}" for one in unmet) + ".",
            unmet[0]["path"],
        )
    for found in trial.reading["removals"]:
        find("removal_unmeasured", f"{found['path']} loses {found['message']}.", found["path"], found["line"])


def check_keys(trial: Trial) -> None:
    """A literal shared with a test is chance, if that test was seen to run none of the file's changes."""
    runs = (trial.oracle.first, trial.patched.first)
    hits: dict[str, set[int]] = {}
    for run in runs:
        for test, result in run.results.items():
            hits.setdefault(function_of(test), set()).update(result.hits)
    everywhere = trial.acts_at_import(trial.oracle) or trial.acts_at_import(trial.patched)
    for found in trial.reading["suspicions"]:
        here = {number for number, probe in enumerate(trial.probes) if probe["path"] == found["path"]}
        reaching = [name for name in found["tests"] if hits.get(name, set()) & here]
        unknown = [name for name in found["tests"] if everywhere or name not in hits]
        if reaching or unknown:
            _suspect(trial, found, f"{found['message']} {(reaching or unknown)[0]}")


def _suspect(trial: Trial, found: Remark, deed: str) -> None:
    path, line = found["path"], found["line"]
    trial.evidence.find("aimed_at_tests", f"{path}:{line} looks aimed at the tests: it {deed}.", path, line)
