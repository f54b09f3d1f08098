"""Checks, and how several of them make one decision."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NotRequired

from stayhand.core.fields import Fields

Decision = Literal["allow", "ask", "block"]
STRICTNESS: dict[str, int] = {"allow": 0, "ask": 1, "block": 2}
LOCAL_HINT = 'If what this tool does stays here and can be taken back, declare it `stake = "local"`.'


class Check(Fields):
    """One reason. The agent reads its message and the record keeps its rule, so neither quotes a value."""

    rule: str
    decision: Decision
    message: str
    id: NotRequired[str]  # what an approval or grant covers, where the rule's name is not exact enough
    observed: NotRequired[Decision]  # what a rule in observe mode would have decided
    firm: NotRequired[bool]  # no standing grant covers it
    suspect: NotRequired[bool]  # a stranger may be behind it: no tool-wide or server-wide grant covers it
    hint: NotRequired[str]  # for the person only: the config that would end the question
    remedy: NotRequired[Literal["local", "allow", "review"]]  # of an observed default: what would quiet it
    approvers: NotRequired[list[str]]  # only these people may answer
    quorum: NotRequired[int]  # how many different people must approve
    expiresSeconds: NotRequired[float]  # how long an approval may lie unused


def strictest(checks: Iterable[Check]) -> Decision:
    """A prohibition beats a permission, and no check at all is no permission."""
    decisions = [check["decision"] for check in checks]
    return max(decisions, key=STRICTNESS.__getitem__) if decisions else "block"


def strictest_first(checks: Iterable[Check]) -> list[Check]:
    return sorted(checks, key=lambda check: -STRICTNESS[check["decision"]])


def check_id(check: Check) -> str:
    return check.get("id", check["rule"])
