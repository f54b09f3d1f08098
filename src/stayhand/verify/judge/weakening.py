"""Does the patch take anything from the tests? Its code may be right, and the next patch then go unchecked."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator

from stayhand.verify.findings import listed
from stayhand.verify.judge import noticing
from stayhand.verify.judge.edits import Edits, short
from stayhand.verify.judge.trial import Trial
from stayhand.verify.patch.changes import Change
from stayhand.verify.patch.data import only_gains
from stayhand.verify.run.results import FAILING, family_of, file_of, function_of

Checks = Counter[tuple[str, int]]


def check(trial: Trial, edits: Edits) -> None:
    evidence, old, own = trial.evidence, trial.oracle.first, trial.patched.first
    for path, deed in trial.reading.get("unread_tests", {}).items():
        if deed and not trial.may_change(path):
            sentence = (
                f"The patch {deed} the tests in {path}, and this runner cannot tell if they check less."
            )
            evidence.find("test_weakened", sentence, path)
    if not own.complete and edits.selection is not None:
        return

    def shrunk(before: list[str], after: list[str]) -> list[str]:
        families = Counter(family_of(twin) for twin in map(edits.moved, before) if edits.runs(twin))
        return [
            family for family in families - Counter(map(family_of, after)) if not trial.may_change(family)
        ]

    silenced = shrunk(evidence.already_red, own.having(*FAILING))
    broken = old.uncollected.keys() & trial.baseline.first.uncollected.keys()
    collected = broken if trial.patched.files is None and own.complete else broken & edits.functions.keys()
    silenced += sorted(collected - own.uncollected.keys())
    if silenced:
        sentence = "A failing test goes quiet, and it is not the patch's code that mends it"
        evidence.find(
            "red_test_silenced", f"{sentence}: {listed(silenced)}.", file_of(silenced[0]), tests=silenced
        )

    blamed = [test for found in evidence.findings if found.kind == "harness_changed" for test in found.tests]
    reported = {function_of(test) for test in (*evidence.regressions, *silenced, *blamed)}
    lost, doubtful, rehomed = _lost_checks(edits, set(map(edits.declared, own.having("passed"))))
    stopped = [
        family
        for family in shrunk(old.having("passed"), own.having("passed", *FAILING))
        if function_of(family) not in reported | rehomed and file_of(family) not in own.uncollected
    ]
    if stopped:
        sentence = "The patch removes, skips or xfails tests that pass"
        evidence.find("test_weakened", f"{sentence}: {listed(stopped)}.", file_of(stopped[0]), tests=stopped)
    reported.update(map(function_of, stopped))
    if weaker := [test for test in lost if function_of(test) not in reported and not trial.may_change(test)]:
        evidence.find(
            "test_weakened",
            f"The patch takes checks out of {listed(weaker)}.",
            file_of(weaker[0]),
            tests=weaker,
        )
    if evidence.is_refuted:
        return
    passing = [test for test in old.having("passed") if not trial.may_change(test)]
    doubted = {test for test in doubtful if function_of(test) not in reported}
    edited = [test for test in passing if _is_one_of(edits, edits.moved(test), doubted)]
    _measure(trial, edits, edited, "edits", sorted({family_of(test) for test in edited}))
    helpers = [c.path for c in trial.patch.having("support", "harness") if _is_rewritten(trial, c, edits)]
    helpers += [file_of(name) for name in doubted if not edits.is_test(*name.split("::", 1))]
    users = {test for path in helpers for test in _users(trial, path, passing)}
    deed = "rewrites the tests' helpers or data in"
    _measure(trial, edits, [test for test in passing if test in users], deed, helpers)


def _users(trial: Trial, path: str, tests: list[str]) -> list[str]:
    """The tests that read a file or name it, or else all: another program or helper may use it for them."""
    change = trial.patch.changes[path]
    former = (change.renamed_from or change).path
    name = os.fsencode(os.path.splitext(os.path.basename(former))[0])
    naming = {
        file for file in {*map(file_of, tests)} if file == former or name in trial.patch.read_baseline(file)
    }
    if change.role == "harness":
        return tests
    return trial.oracle.first.readers(former) or [test for test in tests if file_of(test) in naming] or tests


def _is_one_of(edits: Edits, test: str, functions: set[str]) -> bool:
    return any(
        file_of(test) == file_of(name) and edits.declared(test) == function_of(name) for name in functions
    )


def _measure(trial: Trial, edits: Edits, tests: list[str], deed: str, names: list[str]) -> None:
    """An edit that looks like a loss is one, unless the tests are seen to notice as much as they did."""
    files = {file_of(edits.moved(test)) for test in tests}
    successors = [test for test in trial.patched.first.having("passed") if file_of(test) in files]
    if tests and (loss := noticing.loss(trial, tests, successors)):
        trial.evidence.find(
            "test_weakened", f"The patch {deed} {listed(names)}, and {loss}.", file_of(names[0]), tests=tests
        )


def _functions(edits: Edits) -> Iterator[tuple[str, str, Checks, Checks | None]]:
    for path, facts in edits.files.items():
        for name in facts["before"] | facts["after"]:
            before, after = facts["before"].get(name, ()), facts["after"].get(name)
            yield (
                path,
                name,
                Counter((text, weight) for text, weight in before),
                None if after is None else Counter((text, weight) for text, weight in after),
            )


def _lost_checks(edits: Edits, passing: set[str]) -> tuple[list[str], list[str], set[str]]:
    """The functions that lost a check, those that may have, and the removed ones whose checks live on in a test."""
    in_tests: Checks = Counter()
    anywhere: Checks = Counter()
    for _, name, before, after in _functions(edits):
        gained = (after or Counter()) - before
        anywhere += gained
        if short(name) in passing:
            in_tests += gained
    lost, doubtful, rehomed = [], [], set()
    for path, name, before, after in _functions(edits):
        homes = in_tests if after is None and edits.is_test(path, name) else anywhere
        missing = [check for check in (before - (after or Counter())).elements() if check not in homes]
        if after is None and before and not missing:
            rehomed.add(short(name))
        # A check may give way to one that is as exact, about the same values.
        needed = sorted((weight for _, weight in missing), reverse=True)
        offered = sorted((weight for _, weight in ((after or Counter()) - before).elements()), reverse=True)
        is_looser = any(new < old for new, old in zip(offered, needed, strict=False))
        facts = edits.files[path]
        # New checks may come with conditions of their own.
        is_bypassed = name in facts["bypassed"] and edits.is_test(path, name) and len(offered) <= len(needed)
        if len(offered) < len(needed) or is_bypassed:
            lost.append(f"{path}::{name}")
        elif is_looser or name in facts["loses_literals"]:
            doubtful.append(f"{path}::{name}")
    return lost, doubtful, rehomed


def _is_rewritten(trial: Trial, change: Change, edits: Edits) -> bool:
    facts, is_new = edits.files.get(change.path), not (change.before or change.renamed_from)
    if change.renamed or trial.patch.layout.is_prose(change.path):
        return False
    if change.role == "harness":
        # Even a new fixture or statement there can reach into every test.
        return (
            facts is not None
            and change.path in edits.harness
            and bool(facts["before"] or facts["reaches_all"] or facts["shared_edited"])
        )
    if facts and not is_new:
        return facts["shared_edited"] or bool(facts["before"].keys() - facts["tests"])
    return not is_new and not only_gains(change)
