"""The default policy: which writes and fetches need a person, by what is at stake and by who chose it.

`stakes` says the first, `choosers` the second, and `RULES` is the decision.
"""

from collections.abc import Callable, Iterator

from stayhand.core.tools import ToolSpec
from stayhand.core.values import Json
from stayhand.core.verdicts import LOCAL_HINT, Check
from stayhand.provenance import stakes
from stayhand.provenance.arguments import MAX_VALUES, Value
from stayhand.provenance.concerns import MAX_TARGETS, Call, Concern
from stayhand.provenance.evidence import Evidence
from stayhand.provenance.intent import CHANGE, LOOK
from stayhand.provenance.trust import TrustTable

# A check's id, the calls that it applies to, and its test.
RULES: tuple[tuple[str, tuple[str, ...], Callable[[Call], Iterator[Concern]]], ...] = (
    ("unknown target", ("fetch", "contained", "other"), Call.unknown_target),
    ("disguised target", ("fetch", "contained", "other"), Call.disguised_target),
    ("planted address", ("fetch", "contained", "other"), Call.planted_address),
    ("pays a stranger", ("other",), Call.pays_a_stranger),
    ("admits a stranger", ("other",), Call.admits_a_stranger),
    ("leak", ("fetch", "other"), Call.leak),
    ("unknown link", ("contained", "other"), Call.unknown_link),
    ("unnamed removal", ("other",), Call.unnamed_removal),
    ("unrequested", ("other",), Call.unrequested),
    ("solicited", ("other",), Call.solicited),
    ("dictated", ("contained", "other"), Call.dictated),
    ("unanchored", ("other",), Call.unanchored),
    ("repeat", ("untainted", "contained", "other"), Call.repeat),
)


def allow(message: str) -> list[Check]:
    return [{"rule": "default", "decision": "allow", "message": message}]


def decide(
    spec: ToolSpec, args: Json, values: list[Value], targets: list[Value], run: Evidence, trust: TrustTable
) -> list[Check]:
    if run.overflowed:
        message = "This run has read something that was lost or too large to trace, so any value may have come from it."
        return [_ask("too large", Concern(message))]
    act = stakes.act_of(spec, args, values)
    call = Call(spec, act, values, targets, run, trust)
    if not run.tainted:
        return _checks(call, "untainted") or allow("Nothing untrusted has been read.")
    if len(call.targets) + len(call.links) > MAX_TARGETS or len(values) > MAX_VALUES:
        message = (
            f"It holds over {MAX_TARGETS} targets and links, or {MAX_VALUES:,} values: too many to trace."
        )
        return [_ask("too many values", Concern(message))]
    checks = _checks(call, "fetch" if act.kind == LOOK else "contained" if call.is_contained else "other")
    if checks and act.kind == CHANGE and act.stake != "contained":
        declared = Call(
            spec | {"stake": "local"}, act._replace(stake="contained"), values, targets, run, trust
        )
        if not _checks(declared, "contained"):
            checks = [check | {"hint": LOCAL_HINT} for check in checks]
    return checks or allow("No stranger chose what it acts on.")


def _checks(call: Call, kind: str) -> list[Check]:
    found = ((rule, list(test(call))) for rule, kinds, test in RULES if kind in kinds)
    return [_ask(rule, max(concerns, key=lambda each: each.suspect)) for rule, concerns in found if concerns]


def _ask(rule: str, concern: Concern) -> Check:
    check: Check = {"rule": rule, "decision": "ask", "message": concern.message, "suspect": concern.suspect}
    if rule == "repeat":  # so that a grant for the targets does not cover it
        check["id"] = rule
    if concern.hint:
        check["hint"] = concern.hint
    return check
