"""From the evidence to the decision, and the result that every door shows. Nothing here runs or reads anything."""

from __future__ import annotations

import json

from stayhand.core.values import Json
from stayhand.verify.findings import BLOCK, INCONCLUSIVE, KINDS, NOTE, Finding, counted, percent
from stayhand.verify.judge.coverage import ranges
from stayhand.verify.judge.trial import Evidence
from stayhand.verify.patch.changes import Change, Patch
from stayhand.verify.policy import Policy

MERGE = "merge"
MEANINGS = {
    MERGE: "Merge permits a human review, not a release.",
    BLOCK: "Block means fix the code, not the tests.",
    INCONCLUSIVE: "Inconclusive is not a pass: something was not measured, or is under a floor.",
}
_MAX_STEPS_OF_A_KIND = 10
_DISCOUNTED = {
    "classification": "unmeasured",
    "outcome": "unverified",
    "reason": "It now passes, but the source looks aimed at the tests.",
}


def result(patch: Patch, policy: Policy, evidence: Evidence, python: Json, seconds: float) -> Json:
    order = list(KINDS)
    findings = sorted(evidence.findings, key=lambda found: order.index(found.kind))
    standing = [found for found in findings if KINDS[found.kind].effect != NOTE]
    decision = KINDS[standing[0].kind].effect if standing else MERGE
    claims = evidence.claims
    if any(found.kind == "aimed_at_tests" for found in findings):
        claims = [claim | _DISCOUNTED if claim["classification"] == "fixed" else claim for claim in claims]
    fix_proven = any(claim["classification"] == "fixed" for claim in claims) and not any(
        KINDS[found.kind].taints for found in findings
    )
    reason = standing[0].message if standing else _why_it_merges(patch, evidence, fix_proven)
    if evidence.is_refuted:
        # The rest was measured on broken code, and may well go with it.
        standing = [
            found for found in standing if KINDS[found.kind].effect == BLOCK or found.kind == "aimed_at_tests"
        ]
    notes = [found.message for found in findings if found.kind == "flaky_elsewhere" and decision == MERGE]
    baseline = patch.baseline
    whole = {
        "decision": decision,
        "mergeable": decision == MERGE,
        "fix_proven": fix_proven,
        "reason": " ".join([reason, *[found.message for found in standing[1:3]], *notes, MEANINGS[decision]]),
        "claims": claims,
        "diff_coverage": evidence.coverage,
        "suite_strength": evidence.strength,
        "next_steps": [step for found in standing for step in _steps(found, evidence)],
        "how_to_read": " ".join(MEANINGS.values()),
        "artefact": {
            "repo": patch.repository.top,
            "tree_hash": patch.tree_hash,
            "baseline": {"commit": baseline.commit, "ref": baseline.ref, "pinned": baseline.pinned},
            "policy": policy._asdict(),
            "python": python,
            "seconds": round(seconds, 3),
            "findings": [
                {
                    **found._asdict(),
                    "tests": list(found.tests),
                    "effect": kind.effect,
                    "reviewable": kind.reviewable,
                }
                for found in findings
                for kind in [KINDS[found.kind]]
            ],
            "reviewable": decision != MERGE and not evidence.is_refuted,
            "diff": patch.unified(),
            "files": [
                _file(change, evidence.lines.get(change.path, {}))
                for change in patch.changes.values()
                if not change.renamed
            ],
            "mutants": {
                "total": evidence.mutants,
                "tried": evidence.killed + len(evidence.survivors),
                "killed": evidence.killed,
                "survivors": evidence.survivors,
            },
            "tests": {
                "ran": evidence.tests_ran,
                "passed": evidence.tests_passed,
                "flaky": sorted(evidence.flaky),
                "already_red": evidence.already_red,
            },
        },
    }
    # A file's name need not be UTF-8, and every door has to be able to print the result.
    printable: Json = json.loads(json.dumps(whole, ensure_ascii=False).encode(errors="replace"))
    return printable


def _why_it_merges(patch: Patch, evidence: Evidence, fix_proven: bool) -> str:
    if evidence.coverage is None:
        what = "adds tests and no" if patch.having("test") else "adds no"
        return f"Nothing regressed, and the patch {what} executable line, so coverage and strength are unmeasured."
    tried = evidence.killed + len(evidence.survivors)
    strength = f"the tests killed {evidence.killed} of {counted(tried, 'mutant')}"
    proof = (
        "A test that fails on the baseline now passes."
        if fix_proven
        else "No test shows a fault that it fixes."
    )
    return (
        f"Nothing regressed, {percent(evidence.coverage)} of the changed lines ran, "
        f"and {strength if tried else 'strength is unmeasured, since they have no mutants'}. {proof}"
    )


def _steps(found: Finding, evidence: Evidence) -> list[Json]:
    kind = KINDS[found.kind]
    steps = [{"action": kind.action, "why": f"{found.message} {kind.advice}"}]
    details: list[Json] = []
    if found.kind == "low_coverage":
        missed = {
            path: sorted(line for line in lines if not lines[line]) for path, lines in evidence.lines.items()
        }
        details = [
            {
                "action": "cover_lines",
                "why": f"Cover {path}:{ranges(lines)} with a new test.",
                "path": path,
                "lines": lines,
            }
            for path, lines in missed.items()
            if lines
        ]
    elif found.kind == "weak_tests":
        details = [
            {
                "action": "kill_mutant",
                "why": f"Kill this mutant of {one['path']}:{one['line']} with a new test: "
                f"`{_one_line(one['before'])}` became `{_one_line(one['after'])}`.",
                "path": one["path"],
                "lines": [one["line"]],
            }
            for one in evidence.survivors
        ]
    return steps + details[:_MAX_STEPS_OF_A_KIND]


def _one_line(code: str) -> str:
    return " ".join(code.split())[:200]


def _file(change: Change, ran: dict[int, bool]) -> Json:
    return {
        "path": change.path,
        "old_path": change.renamed_from.path if change.renamed_from else None,
        "status": change.status,
        "role": change.role,
        "binary": not change.is_text,
        "covered_lines": sorted(line for line in ran if ran[line]),
        "uncovered_lines": sorted(line for line in ran if not ran[line]),
        "hunks": [
            {
                "header": hunk.header,
                "lines": [
                    {
                        "kind": line.kind,
                        "old": line.old,
                        "new": line.new,
                        "text": line.text,
                        "covered": ran.get(line.new or 0),
                    }
                    for line in hunk.lines
                ],
            }
            for hunk in change.hunks
        ],
    }
