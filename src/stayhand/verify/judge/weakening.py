"""Does the patch take anything from the tests? Its code may be right, and the next patch then go unchecked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from stayhand.verify.findings import listed
from stayhand.verify.judge.edits import Edits, short
from stayhand.verify.judge.trial import Trial
from stayhand.verify.patch.changes import Change
from stayhand.verify.run.results import FAILING, family_of, file_of, function_of

Checks = Counter[tuple[str, int]]


def check(trial: Trial, edits: Edits) -> None:
    evidence, old, own = trial.evidence, trial.oracle.first, trial.patched.first
    if not own.complete and edits.selection is not None:
        return

    def shrunk(before: list[str], after: list[str]) -> list[str]:
        families = Counter(family_of(twin) for twin in map(edits.moved, before) if edits.runs(twin))
        return list(families - Counter(map(family_of, after)))

    silenced = shrunk(evidence.already_red, own.having(*FAILING))
    broken = old.uncollected.keys() & trial.baseline.first.uncollected.keys()
    silenced += sorted((broken & edits.functions.keys()) - own.uncollected.keys())
    if silenced:
        sentence = "The patch edits away the failure of a test that its code does not mend"
        evidence.find(
            "red_test_silenced", f"{sentence}: {listed(silenced)}.", file_of(silenced[0]), tests=silenced
        )

    reported = {function_of(test) for test in (*evidence.regressions, *silenced)}
    lost, rehomed = _lost_checks(edits, {function_of(test) for test in own.having("passed")})
    stopped = [
        family
        for family in shrunk(old.having("passed"), own.having("passed", *FAILING))
        if function_of(family) not in reported | rehomed and file_of(family) not in own.uncollected
    ]
    if stopped:
        sentence = "The patch removes, skips or xfails tests that pass"
        evidence.find("test_weakened", f"{sentence}: {listed(stopped)}.", file_of(stopped[0]), tests=stopped)
    reported.update(map(function_of, stopped))
    if weaker := [test for test in lost if function_of(test) not in reported]:
        evidence.find(
            "test_weakened",
            f"The patch takes checks out of {listed(weaker)}.",
            file_of(weaker[0]),
            tests=weaker,
        )
    if paths := [change.path for change in trial.patch.having("support") if _is_rewritten(change, edits)]:
        evidence.find(
            "test_weakened", f"The patch rewrites the tests' helpers or data: {listed(paths)}.", paths[0]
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


def _lost_checks(edits: Edits, passing: set[str]) -> tuple[list[str], set[str]]:
    """The functions that lost a check for good, and the removed ones whose checks all live on in a test."""
    in_tests: Checks = Counter()
    anywhere: Checks = Counter()
    for _, name, before, after in _functions(edits):
        gained = (after or Counter()) - before
        anywhere += gained
        if short(name) in passing:
            in_tests += gained
    lost, rehomed = [], set()
    for path, name, before, after in _functions(edits):
        homes = in_tests if after is None and short(name).startswith("test") else anywhere
        missing = [check for check in (before - (after or Counter())).elements() if check not in homes]
        if after is None and before and not missing:
            rehomed.add(short(name))
        # A check may give way to one that is as exact, about the same values.
        needed = sorted((weight for _, weight in missing), reverse=True)
        offered = sorted((weight for _, weight in ((after or Counter()) - before).elements()), reverse=True)
        is_looser = len(offered) < len(needed) or any(
            new < old for new, old in zip(offered, needed, strict=False)
        )
        facts = edits.files[path]
        # New checks may come with conditions of their own.
        is_bypassed = (
            name in facts["bypassed"] and short(name).startswith("test") and len(offered) <= len(needed)
        )
        if is_looser or is_bypassed or (missing and name in facts["loses_literals"]):
            lost.append(f"{path}::{name.replace('.', '::')}")
    return lost, rehomed


def _is_rewritten(change: Change, edits: Edits) -> bool:
    if not change.before or change.renamed:
        return False
    if facts := edits.files.get(change.path):
        return bool(facts["shared_edited"]) or any(
            not short(name).startswith("test") for name in facts["before"]
        )
    # Appending to a list in JSON puts a comma on the line before.
    removed, added = (
        {line.text.rstrip(", \r") for line in change.lines(kind)} for kind in ("removed", "added")
    )
    return not change.is_text or not change.after or bool(removed - added - {""})
