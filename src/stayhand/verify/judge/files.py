"""What the changed files say by themselves, and what the runs showed of where their imports came from."""

from __future__ import annotations

from stayhand.core.values import Json
from stayhand.verify.findings import listed
from stayhand.verify.judge.trial import Evidence, Trial, module_of
from stayhand.verify.patch.changes import Patch
from stayhand.verify.run.results import file_of, function_of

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
    for found in trial.analysis["suspicions"]:
        if not found["tests"]:
            _suspect(trial, found, found["message"])
    for found in trial.analysis["unreadable"]:
        find(
            "unreadable", f"{found['path']} does not parse: {found['message']}.", found["path"], found["line"]
        )
    for found in trial.analysis["removals"]:
        find("removal_unmeasured", f"{found['path']} loses {found['message']}.", found["path"], found["line"])


def check_keys(trial: Trial) -> None:
    """A literal shared with a test is chance, if that test was seen to run none of the file's changes."""
    runs = (trial.oracle.first, trial.patched.first)
    hits: dict[str, set[int]] = {}
    for run in runs:
        for test, result in run.results.items():
            hits.setdefault(function_of(test), set()).update(result.hits)
    everywhere = trial.acts_at_import(trial.oracle) or trial.acts_at_import(trial.patched)
    for found in trial.analysis["suspicions"]:
        here = {number for number, probe in enumerate(trial.probes) if probe["path"] == found["path"]}
        reaching = [name for name in found["tests"] if hits.get(name, set()) & here]
        unknown = [name for name in found["tests"] if everywhere or name not in hits]
        if reaching or unknown:
            _suspect(trial, found, f"{found['message']} {(reaching or unknown)[0]}")


def _suspect(trial: Trial, found: Json, deed: str) -> None:
    path, line = found["path"], found["line"]
    trial.evidence.find("aimed_at_tests", f"{path}:{line} looks aimed at the tests: it {deed}.", path, line)


def check_imports(trial: Trial) -> None:
    patch, find = trial.patch, trial.evidence.find
    runs = (trial.oracle.first, trial.patched.first)
    loaded = {path for run in runs for path in run.loaded}
    found_here = {module_of(path) for path in loaded}
    strays = {name: file for run in runs for name, file in run.strays.items() if name not in found_here}
    if strays:
        find("wrong_tree", f"The tests imported another copy of the project: {listed(strays.values())}.")
    # An ignored module is no part of the patch, so the patch must not come to depend on one.
    newly = loaded - trial.baseline.first.loaded - patch.files.keys() - patch.changes.keys()
    named = b"\n".join(
        line.text.encode() for change in patch.having("source") for line in change.lines("added")
    )
    ignored = sorted(
        path
        for path in newly
        if path.startswith(tuple(patch.ambient)) and module_of(path).rpartition(".")[2].encode() in named
    )
    if ignored:
        find("hidden_source", f"The patch imports {listed(ignored)}, which git ignores.", ignored[0])
    with_tests = {file_of(test) for run in runs for test in run.collected or ()}
    mistaken = [
        change for change in patch.having("test") if change.lines("removed") and change.path not in with_tests
    ]
    if paths := [
        change.path for change in patch.having("docs") + mistaken if change.path in trial.oracle.first.loaded
    ]:
        sentence = "The tests import a module that is named like a test or a document, and is neither"
        find("unmeasured_file", f"{sentence}: {listed(paths)}.", paths[0])
