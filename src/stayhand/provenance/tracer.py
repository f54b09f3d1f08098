"""What the gate asks of provenance.

result -> `results` (fields and text) -> `fingerprints` (keyed hashes) -> `index`      when content is read
call -> `arguments` (roles) -> `evidence` (where each value was seen) -> `policy`      when a call is judged

Each part is imported when it is first used, because a hook's process needs only one side or the other.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from stayhand.core.tools import ToolSpec
from stayhand.core.values import Json
from stayhand.core.verdicts import Check
from stayhand.store.base import Tx

if TYPE_CHECKING:
    from stayhand.core.origins import Origin, Step
    from stayhand.provenance.arguments import Value
    from stayhand.provenance.evidence import Evidence
    from stayhand.provenance.trust import TrustTable


def prompted(tx: Tx, run: str, prompt: str, trusted: bool) -> None:
    """Add a prompt to a run."""
    from stayhand.provenance import labels

    labels.prompted(tx, run, prompt, trusted)


def saw(tx: Tx, run: str, content: object, origin: str, trusted: bool) -> None:
    """Add content that reached the model without a guarded call."""
    from stayhand.provenance import labels

    labels.saw(tx, run, content, origin, trusted)


def label(tx: Tx, run: str, spec: ToolSpec, args: Json, result: object) -> None:
    """Add a call's result, and what the call wrote."""
    from stayhand.provenance import labels

    labels.label(tx, run, spec, args, result)


def assess(tx: Tx, run: str, spec: ToolSpec, args: Json, trust: TrustTable) -> list[Check]:
    """The default policy's checks on a call. Their messages never quote a value."""
    from stayhand.provenance import arguments, names, policy

    values = _values(tx, spec, args)
    if spec["effect"] != "read":
        targets = [value for value in values if value.role in names.TARGETS]
    elif not (targets := arguments.fetched(values, spec["name"])) and len(values) <= arguments.MAX_VALUES:
        return policy.allow("It only reads.")
    return policy.decide(spec, args, values, targets, _evidence(tx, run), trust)


def targets(tx: Tx, spec: ToolSpec, args: Json) -> list[tuple[str, str]]:
    """The paths and values of what "calls like this" have in common."""
    from stayhand.provenance import arguments

    return arguments.scope(_values(tx, spec, args), spec)


def trace(tx: Tx, run: str, args: Json) -> list[Origin]:
    """Where each value came from. docs/provenance.md describes the fields."""
    from stayhand.provenance import origins

    return origins.trace(_evidence(tx, run), args)


def influence(tx: Tx, run: str, traced: list[Origin]) -> list[Step]:
    """The steps that led to a call with these origins, oldest first."""
    from stayhand.provenance import origins

    return origins.influence(_evidence(tx, run), traced)


def comes_from(tx: Tx, run: str, value: object, sources: list[str]) -> bool | None:
    """Whether a value came from "prompt", or from one of these tools or origins. None if it cannot be told."""
    from stayhand.provenance import origins

    return origins.comes_from(_evidence(tx, run), value, sources)


def prune(tx: Tx) -> None:
    """Drop some of what old runs have left in the index."""
    from stayhand.provenance import index

    index.prune(tx)


def _values(tx: Tx, spec: ToolSpec, args: Json) -> list[Value]:
    """Taken apart once for both the policy and the targets."""
    known: tuple[ToolSpec, Json, list[Value]] | None = tx.scratch.get("values")
    if known is None or known[0] is not spec or known[1] is not args:
        from stayhand.provenance.arguments import values

        known = tx.scratch["values"] = (spec, args, values(args, spec))
    return known[2]


def _evidence(tx: Tx, run: str) -> Evidence:
    from stayhand.provenance.evidence import Evidence

    return Evidence(tx, run)
