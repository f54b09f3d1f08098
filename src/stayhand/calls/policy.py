"""Every check that the config, the tool and the door have on a call, before any person's answer."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from stayhand.calls import pins
from stayhand.calls.prepared import Prepared
from stayhand.core.config import Config
from stayhand.core.verdicts import LOCAL_HINT, STRICTNESS, Check
from stayhand.provenance import tracer
from stayhand.store.base import Tx

if TYPE_CHECKING:
    from stayhand.calls.caps import Charge

DEFAULT = "default"  # the id of every check of the default policy
ALWAYS_ASK = "always ask"
_NEW_KEY: Check = {
    "rule": DEFAULT,
    "decision": "allow",
    "message": "It repeats a call, under a key of its own.",
}


def gather(
    tx: Tx, config: Config, call: Prepared, *, charged: bool = False
) -> tuple[list[Check], list[Charge]]:
    """The checks, and what the call would cost. `charged`: a hook has already counted this very call."""

    if config.rules or config.caps:
        from stayhand.calls import rules

    def comes_from(value: Any, sources: list[str]) -> rules.Truth:
        return tracer.comes_from(tx, call.run, value, sources)

    def matches(entry: dict[str, Any]) -> rules.Truth:
        truth = rules.matches(entry, call.names, call.agent, call.subject, call.args, comes_from)
        if truth is False or "runs" not in entry:
            return truth
        from stayhand.calls import commands

        runs = commands.matches(entry["runs"], call.call, allows=entry["decision"] == "allow")
        return truth if runs else runs

    checks, near_misses = [], []
    for rule in config.rules:
        if (truth := matches(rule)) is None and rule["decision"] == "allow":
            near_misses.append(rules.near_miss(rule))
        elif truth is not False:
            checks.append(rules.check(rule))
    # Beside a rule that asks, the default policy can make nothing stricter, but it tells the person more.
    if not any(check["decision"] != "ask" and "observed" not in check for check in checks):
        defaults = call.call.get("defaults") or _default_policy(tx, config, call)
        checks += _observed(defaults) if config.observing else defaults
        if any(check["decision"] == "ask" for check in checks):
            checks += near_misses
    if call.spec.get("ask"):
        checks.append({"rule": ALWAYS_ASK, "decision": "ask", "message": "This tool always asks a person."})
    if tx.head.paused != "[]" and not {"*", call.agent}.isdisjoint(json.loads(tx.head.paused)):
        checks.append({"rule": "paused", "decision": "block", "message": "A person has paused this agent."})
    checks += pins.changed(call.pin, call.call.get("definition"))
    own = call.call.get("checks", [])
    checks += (
        _observed(own) if config.observing and "detached" in call.call else own
    )  # a hook's are defaults too
    due = () if charged else (cap for cap in config.caps if matches(cap) is not False)
    costs = [_cost(tx, cap, call) for cap in due]
    checks += (check for check, _ in costs)
    return [_sound(check) for check in checks], [charge for _, charge in costs]


def _cost(tx: Tx, cap: dict[str, Any], call: Prepared) -> tuple[Check, Charge]:
    from stayhand.calls import caps

    return caps.assess(tx, cap, call)


def _default_policy(tx: Tx, config: Config, call: Prepared) -> list[Check]:
    checks = tracer.assess(tx, call.run, call.spec, call.args, config.trust)
    repeats = [each for each in checks if each["rule"] == "repeat"]
    checks = [each for each in checks if each not in repeats]
    # The tool's author wrote its defaults, so they are no unknown targets. But they tie the call to nothing:
    # the other arguments must pass by themselves.
    if (defaulted := call.call.get("defaulted")) and {each["rule"] for each in checks} == {"unknown target"}:
        chosen = {name: value for name, value in call.args.items() if name not in defaulted}
        checks = tracer.assess(tx, call.run, call.spec, chosen, config.trust)
    if repeats:  # an operation key is the application's word that this is another operation
        checks += [_NEW_KEY] if call.caller_key else repeats
    return [check | {"id": check.get("id", DEFAULT)} for check in checks]


def _observed(checks: list[Check]) -> list[Check]:
    """The defaults' questions as allows, each with what would have kept it from being asked."""

    def observed(check: Check) -> Check:
        said: Check = check | {
            "decision": "allow",
            "observed": "ask",
            "message": f"Only observed: {check['message']}",
        }
        if check.get("hint") == LOCAL_HINT:
            return said | {"remedy": "local"}
        return said | {"remedy": "review" if check.get("suspect", True) else "allow"}

    return [observed(check) if check["decision"] == "ask" else check for check in checks]


def _sound(check: Check) -> Check:
    if check.get("decision") in STRICTNESS and "rule" in check and "message" in check:
        return check
    return {"rule": "broken check", "decision": "block", "message": "A check gave no valid decision."}
