"""From the evidence to the decision, and the result that every door shows. Nothing here runs or reads anything."""

from __future__ import annotations

from dataclasses import replace
from typing import Final

from stayhand.core.text import counted
from stayhand.verify.findings import BLOCK, INCONCLUSIVE, KINDS, NOTE, percent
from stayhand.verify.judge.coverage import ranges
from stayhand.verify.judge.trial import Evidence
from stayhand.verify.patch.changes import Change, Patch
from stayhand.verify.patch.diff import Hunk, Line
from stayhand.verify.policy import Policy
from stayhand.verify.result import (
    Artefact,
    BaselineCommit,
    ChangedFile,
    Claim,
    Confinement,
    Decision,
    Finding,
    Mutants,
    RunnerVerdict,
    Step,
    Tests,
    Verification,
)

MERGE: Final = "merge"
MEANINGS = {
    MERGE: "Merge permits a human review, not a release.",
    BLOCK: "Block means fix the code, not the tests.",
    INCONCLUSIVE: "Inconclusive is not a pass: something was not measured, or is under a floor.",
}
_ACCEPTABLE = (
    "If that change is meant, a person can accept it, or name the tests with --may-change. "
    "If not, fix the code, not the tests."
)
_PROVEN = (
    "A test that fails on the baseline now passes: red became green, which says nothing of other inputs."
)
_MAX_REASONS = 5
_MAX_STEPS_OF_A_KIND = 10


def decide(evidence: Evidence) -> Decision:
    effects = {found.effect for found in evidence.findings}
    return BLOCK if BLOCK in effects else INCONCLUSIVE if INCONCLUSIVE in effects else MERGE


def result(
    patch: Patch,
    policy: Policy,
    evidence: Evidence,
    runners: list[RunnerVerdict],
    sandbox: Confinement,
    seconds: float,
) -> Verification:
    order = list(KINDS)
    # A file that two runners judge can make both find the same.
    distinct = {(found.kind, found.message): found for found in evidence.findings}
    findings = sorted(distinct.values(), key=lambda found: order.index(found.kind))
    standing = [found for found in findings if found.effect != NOTE]
    decision = decide(evidence)
    claims = evidence.claims
    if any(found.kind == "aimed_at_tests" for found in findings):
        claims = [_discounted(claim) if claim.classification == "fixed" else claim for claim in claims]
    taint = next((found for found in findings if KINDS[found.kind].taints), None)
    fix_proven = any(claim.classification == "fixed" for claim in claims) and not taint
    proof = _PROVEN if fix_proven else _why_unproven(evidence, taint)
    reason = standing[0].message if standing else _why_it_merges(patch, evidence, proof)
    if evidence.is_refuted:
        # The rest was measured on broken code, and may well go with it.
        standing = [found for found in standing if found.effect == BLOCK or found.kind == "aimed_at_tests"]
    notes = [found.message for found in findings if found.kind == "flaky_elsewhere" and decision == MERGE]
    meaning = _ACCEPTABLE if decision == BLOCK and not evidence.is_refuted else MEANINGS[decision]
    changes = [change for change in patch.changes.values() if not change.renamed]
    tried = evidence.killed + len(evidence.survivors)
    return Verification(
        decision=decision,
        mergeable=decision == MERGE,
        fix_proven=fix_proven,
        reason=" ".join([reason, *[found.message for found in standing[1:_MAX_REASONS]], *notes, meaning]),
        claims=claims,
        diff_coverage=evidence.coverage,
        suite_strength=evidence.strength,
        next_steps=[step for found in standing for step in _steps(found, evidence)],
        how_to_read=" ".join(MEANINGS.values()),
        artefact=Artefact(
            repo=patch.repository.top,
            tree_hash=patch.tree_hash,
            baseline=BaselineCommit(patch.baseline.commit, patch.baseline.ref, patch.baseline.pinned),
            policy=policy,
            python=next(
                (one.about for one in runners if one.name == "pytest"),
                dict.fromkeys(("path", "version", "pytest")),
            ),
            seconds=round(seconds, 3),
            findings=findings,
            reviewable=decision != MERGE and not evidence.is_refuted,
            diff=patch.unified(),
            files=[_file(change, evidence.lines.get(change.path, {})) for change in changes],
            mutants=Mutants(evidence.mutants, tried, evidence.killed, evidence.survivors),
            tests=Tests(
                evidence.tests_ran, evidence.tests_passed, sorted(evidence.flaky), evidence.already_red
            ),
            proof=proof,
            what_else_changed=evidence.differences,
            hidden_tests=evidence.hidden,
            sandbox=sandbox,
            runners=runners,
        ),
    )


def _discounted(claim: Claim) -> Claim:
    reason = "It now passes, but the source looks aimed at the tests."
    return replace(claim, classification="unmeasured", outcome="unverified", reason=reason)


def _why_unproven(evidence: Evidence, taint: Finding | None) -> str:
    if taint and evidence.proofs:
        return f"A test turned green, but that does not count. {taint.message}"
    if taint:
        return f"No fix was shown. {taint.message}"
    if evidence.proofs:
        return "A test turned green, but none of those that were named."
    if any(
        claim.classification == "new" and claim.baseline_result in (None, "failed", "missing")
        for claim in evidence.claims
    ):
        return "The new tests only need what the patch adds, which shows no fault of the baseline."
    return "No test shows a fault that it fixes."


def _why_it_merges(patch: Patch, evidence: Evidence, proof: str) -> str:
    tried = evidence.killed + len(evidence.survivors)
    if waived := [found.message for found in evidence.findings if found.kind == "strength_waived"]:
        return " ".join(["Nothing regressed.", *waived, proof])
    if evidence.coverage is None and not tried:
        what = "adds tests and no" if patch.having("test") else "adds no"
        return f"Nothing regressed, and the patch {what} executable line, so coverage and strength are unmeasured."
    coverage = "" if evidence.coverage is None else f"{percent(evidence.coverage)} of the changed lines ran, "
    killed = f"the tests killed {evidence.killed} of {counted(tried, 'mutant')}"
    strength = killed if tried else "strength is unmeasured, since no mutant tells anything"
    return f"Nothing regressed, {coverage}and {strength}. {proof}"


def _steps(found: Finding, evidence: Evidence) -> list[Step]:
    kind = KINDS[found.kind]
    details = []
    if found.kind == "low_coverage":
        for path, ran in evidence.lines.items():
            if lines := sorted(line for line in ran if not ran[line]):
                details.append(
                    Step("cover_lines", f"Cover {path}:{ranges(lines)} with a new test.", path, lines)
                )
    elif found.kind == "weak_tests":
        for one in evidence.survivors:
            change = f"`{_one_line(one.before)}` became `{_one_line(one.after)}`"
            why = f"Kill this mutant of {one.path}:{one.line} with a new test: {change}."
            details.append(Step("kill_mutant", why, one.path, [one.line]))
    return [Step(kind.action, f"{found.message} {kind.advice}"), *details[:_MAX_STEPS_OF_A_KIND]]


def _one_line(code: str) -> str:
    return " ".join(code.split())[:200]


def _file(change: Change, ran: dict[int, bool]) -> ChangedFile:
    def measured(lines: list[Line]) -> list[Line]:
        return [line._replace(covered=ran.get(line.new or 0)) for line in lines if line.kind != "note"]

    return ChangedFile(
        path=change.path,
        old_path=change.renamed_from.path if change.renamed_from else None,
        status=change.status,
        role=change.role,
        binary=not change.is_text,
        covered_lines=sorted(line for line in ran if ran[line]),
        uncovered_lines=sorted(line for line in ran if not ran[line]),
        hunks=[Hunk(hunk.header, measured(hunk.lines)) for hunk in change.hunks],
    )
