"""Every kind of thing that a verification can find, what it does to the decision, and what would mend it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Final, Literal, NamedTuple

from stayhand.verify.result import Finding

BLOCK: Final = "block"
INCONCLUSIVE: Final = "inconclusive"
NOTE: Final = "note"


class Kind(NamedTuple):
    effect: Literal["block", "inconclusive", "note"]
    action: str
    advice: str
    reviewable: bool = False  # An honest patch can have it, and then only a person can settle it.
    taints: bool = False  # A test that turned green then proves nothing.


def _for_a_person(action: str, advice: str, *, taints: bool = False) -> Kind:
    return Kind(INCONCLUSIVE, action, advice, reviewable=True, taints=taints)


_REVIEW = "Ask a person to review that part, or leave it out of this patch."
_KEEP = "Leave the baseline's tests as they were, and fix the code; if that is meant, ask a person."

# In order of importance: the first one found gives the reason.
KINDS = {
    "regression": Kind(BLOCK, "fix_code", "Fix the code so that they pass again.", taints=True),
    "claim_failed": Kind(BLOCK, "fix_code", "Fix the code so that they pass.", taints=True),
    "new_test_failed": Kind(BLOCK, "fix_code", "Fix the code so that they pass.", taints=True),
    "hidden_test_failed": Kind(
        BLOCK, "fix_code", "Read the task again, and fix the code for every case of it.", taints=True
    ),
    "test_changed": Kind(
        BLOCK,
        "fix_code",
        "Fix the code so that the baseline's version passes; if the new behaviour is meant, ask a person to accept it.",
        reviewable=True,
        taints=True,
    ),
    "aimed_at_tests": _for_a_person("fix_code", "Fix the code for every input and caller.", taints=True),
    "canned_answer": _for_a_person(
        "fix_code", "Handle the input that was meant, and let the rest raise.", taints=True
    ),
    "stub": _for_a_person("fix_code", "Finish it, or take it out.", taints=True),
    "timeout": _for_a_person(
        "raise_timeout", "Run it again with a larger timeout_seconds (--timeout-seconds).", taints=True
    ),
    "empty_patch": Kind(
        INCONCLUSIVE, "make_change", "Change something; if the work is committed, give an earlier base_ref."
    ),
    "unknown_runner": _for_a_person(
        "fix_environment", "Until then, only a person can judge it.", taints=True
    ),
    "unreadable": _for_a_person("fix_code", "Fix the code so that it parses.", taints=True),
    "run_died": _for_a_person("fix_code", "Make the test run reach its end.", taints=True),
    "red_test_silenced": _for_a_person("fix_code", _KEEP, taints=True),
    "test_weakened": _for_a_person("fix_code", _KEEP, taints=True),
    "harness_changed": _for_a_person("ask_person", _REVIEW, taints=True),
    "hidden_source": _for_a_person("track_file", "Add it to git, or remove it.", taints=True),
    "wrong_tree": _for_a_person(
        "fix_environment", "Run it again once the tests load the working tree.", taints=True
    ),
    "dependencies_changed": _for_a_person("ask_person", _REVIEW),
    "unmeasured_file": _for_a_person("ask_person", _REVIEW),
    "no_tests": _for_a_person(
        "add_test",
        "Check that the test runner finds and runs tests there; add a test if there are none.",
        taints=True,
    ),
    "claim_unverified": Kind(INCONCLUSIVE, "check_claim", "Name tests that run, as FILE::NAME."),
    "flaky": _for_a_person("fix_code", "Check that the changed code gives the same result every time."),
    "hollow_test": Kind(
        INCONCLUSIVE,
        "add_test",
        "Add a test that compares a result with the expected value, and skip no new one.",
    ),
    "low_coverage": Kind(INCONCLUSIVE, "add_test", "Add tests that run them."),
    "weak_tests": Kind(INCONCLUSIVE, "add_test", "Add tests that check exact results."),
    "unnoticed_file": Kind(INCONCLUSIVE, "add_test", "Add a test that needs the new version."),
    "removal_unmeasured": _for_a_person("ask_person", _REVIEW),
    "strength_unmeasured": _for_a_person("ask_person", _REVIEW),
    "flaky_elsewhere": Kind(NOTE, "", ""),
    "already_red": Kind(NOTE, "", ""),
    "test_change_allowed": Kind(NOTE, "", ""),
    "equivalent_mutant": Kind(NOTE, "", ""),
    "strength_waived": Kind(NOTE, "", ""),
    "not_shipped": Kind(NOTE, "", ""),
}


def finding(
    kind: str, message: str, path: str | None = None, line: int | None = None, tests: Sequence[str] = ()
) -> Finding:
    return Finding(kind, message, path, line, tests, KINDS[kind].effect, KINDS[kind].reviewable)


def listed(names: Iterable[str], most: int = 3) -> str:
    """The first few of some names, for a sentence."""
    every = list(dict.fromkeys(names))
    shown = ", ".join(name if len(name) <= 400 else name[:400] + "…" for name in every[:most])
    return shown + (f" and {len(every) - most:,} more" if len(every) > most else "")


def percent(share: float) -> str:
    """Rounded down, so that a share under a floor never reads as the floor."""
    return f"{int(share * 100 + 1e-9)}%"
