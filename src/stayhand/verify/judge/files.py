"""What the changed files say by themselves, and what the runs did with them."""

from __future__ import annotations

import os
import re

from stayhand.verify.findings import listed
from stayhand.verify.judge.trial import Evidence, Trial
from stayhand.verify.patch.changes import Change, Patch
from stayhand.verify.patch.data import only_gains
from stayhand.verify.patch.roles import CODE, TEST_CODE, TOOLS
from stayhand.verify.run.messages import Remark
from stayhand.verify.run.results import FAILING, function_of
from stayhand.verify.run.runner import MEASURES

_UNREAD = {
    "no_tests": "No test ran from {}, which the test runner does not take.",
    "unmeasured_file": "A change is unmeasured, since no test reads {}.",
    "not_shipped": "Neither shipped nor used by the tests, and so not measured: {}.",
}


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


def set_scripts_aside(trial: Trial) -> None:
    """The floors and the signs apply to code that is shipped, or that a test runs."""
    runs = (trial.oracle.first, trial.patched.first)
    hits = set[int]().union(
        *(run.import_hits for run in runs), *(r.hits for run in runs for r in run.results.values())
    )
    used = {trial.probes[number]["path"] for number in hits}.union(*(run.loaded for run in runs))
    unused = (change for change in trial.patch.having("source") if change.path not in used)
    trial.scripts = {change.path for change in unused if not _is_shipped(trial.patch, change.path)}
    trial.evidence.findings = [
        found
        for found in trial.evidence.findings
        if found.path not in trial.scripts or found.kind in ("unreadable", "hidden_source")
    ]


def _is_shipped(patch: Patch, path: str) -> bool:
    """By the baseline's packaging, or because the patch's source names it."""
    name = os.path.basename(path)
    stem = re.escape(os.path.splitext(name)[0])
    mention = re.compile(
        rf"(import|from|require)\b.*\b{stem}\b" if patch.layout.is_code(path) else re.escape(name)
    )
    users = (change for change in patch.having("source") if not TOOLS.search(change.path))
    return patch.layout.is_shipped(path) or any(
        mention.search(line.text) for change in users for line in change.lines("added")
    )


def check_data(trial: Trial) -> list[Change]:
    """Report the changed files, other than code, that no test read. Returns those that can be measured."""
    patch = trial.patch
    read = set[str]()
    for run in (trial.oracle.first, trial.patched.first):
        read.update(run.read_early, *(result.read for result in run.results.values()))
    paths: dict[str, list[str]] = {kind: [] for kind in _UNREAD}
    for change in patch.having("other", "support", "harness"):
        path = change.path
        is_foreign = CODE.search(path) and not patch.layout.is_code(path)
        if change.renamed or change.concerns or path in read:
            continue
        if is_foreign and TEST_CODE.search(path):
            paths["no_tests"].append(path)
        elif change.role == "other" and (_is_shipped(patch, path) or (is_foreign and not TOOLS.search(path))):
            paths["unmeasured_file"].append(path)
        elif change.role != "support":
            paths["not_shipped"].append(path)
    paths["not_shipped"] += sorted(trial.scripts)
    for kind, sentence in _UNREAD.items():
        if paths[kind]:
            trial.evidence.find(kind, sentence.format(listed(paths[kind])), paths[kind][0])
    data = [change for change in patch.having("other", "docs") if change.path in read and not change.concerns]
    data = [change for change in data if not patch.layout.is_prose(change.path)]
    shipped = [change for change in data if _is_shipped(patch, change.path)]
    # The rest is the tests' own, and the baseline's tests ran with the patch's version of it.
    red = set(trial.baseline.first.having(*FAILING)).difference(trial.evidence.already_red)
    for change in (change for change in data if change not in shipped):
        if mended := [test for test in trial.oracle.first.readers(change.path) if test in red]:
            sentence = f"The patch edits {change.path}, which is not shipped, and which {listed(mended)} failed with."
            trial.evidence.find("red_test_silenced", sentence, change.path, tests=mended)
        elif change.before and not only_gains(change):
            trial.evidence.find(
                "test_weakened", f"The patch rewrites the tests' data: {change.path}.", change.path
            )
    return shipped


def check_source(trial: Trial) -> None:
    find = trial.evidence.find
    if trial.patch.having("source") and not trial.runner.abilities >= MEASURES:
        name = trial.patch.layout.name
        if trial.policy.strength_floor:
            find("strength_unmeasured", f"The runner {name} measures neither coverage nor strength.")
        else:
            find(
                "strength_waived",
                f"The runner {name} measures neither coverage nor strength, and the strength floor is 0.",
            )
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
