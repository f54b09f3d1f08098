"""What the changed files say by themselves, and what the runs showed of where their imports came from."""

from __future__ import annotations

from stayhand.verify.findings import listed
from stayhand.verify.judge.trial import Evidence, Trial
from stayhand.verify.patch.changes import Patch
from stayhand.verify.run.messages import Remark
from stayhand.verify.run.results import function_of
from stayhand.verify.run.runner import ABILITIES

_UNMEASURABLE = {
    "harness": ("harness_changed", "The patch changes how the tests are run"),
    "dependencies": (
        "dependencies_changed",
        "The patch changes dependencies, and the tests ran with the old ones",
    ),
    "other": (
        "unmeasured_file",
        "The patch changes data or another language, where coverage cannot be measured",
    ),
}


def check_roles(patch: Patch, evidence: Evidence) -> None:
    for role, (kind, sentence) in _UNMEASURABLE.items():
        if paths := [change.path for change in patch.having(role)]:
            evidence.find(kind, f"{sentence}: {listed(paths)}.", paths[0])
    if paths := [change.path for change in patch.having("source", "test", "support") if change.hidden]:
        evidence.find(
            "hidden_source", f"A new .gitignore line hides {listed(paths)} from the commit.", paths[0]
        )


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
