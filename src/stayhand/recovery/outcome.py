"""How a call ended, as a door reports it."""

from __future__ import annotations

from typing import Literal, NotRequired

from stayhand.core.fields import Fields

UNCLEAR = "unclear"  # the kind of an MCP error whose words tell of neither a refusal nor a failure on the way


class Failure(Fields):
    """One failed attempt. It enters the record, so it holds only our own words and names of classes."""

    kind: str  # such as timeout, connection, server, rate_limit, auth, permission, input, schema, not_sent
    error: NotRequired[str]  # the exception's class, or the contract that the body broke
    status: NotRequired[int]  # HTTP's status, or JSON-RPC's error code


class Outcome(Fields):
    outcome: Literal["completed", "failed", "unknown"]
    # Whether a reply came, which is not whether the application succeeded.
    transport: NotRequired[Literal["replied", "lost", "not_sent"]]
    failures: NotRequired[list[Failure]]  # every failed attempt, in order
    result: NotRequired[object]  # what the model will read (JSON or text, an error's too): labelled, not kept
    unseen: NotRequired[bool]  # the model read more than `result` holds
    evidence: NotRequired[object]  # what a plan keeps of a step, masked; stored, but not in the record
    mismatch: NotRequired[bool]  # the result broke the tool's own schema
    undelivered: NotRequired[bool]  # it completed after its caller had given up
    uncertain: NotRequired[bool]  # it failed, but may have had part of its effect, so caps stay charged


NOT_STARTED: Outcome = {"outcome": "failed", "transport": "not_sent", "failures": [{"kind": "canceled"}]}


def is_quiet(outcome: Outcome) -> bool:
    """Most unclear errors are a server's plain no, which the agent can read and correct without a person."""
    return {failure["kind"] for failure in outcome.get("failures", ())} == {UNCLEAR}
