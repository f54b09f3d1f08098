"""How far a wider answer reaches. A grant holds hashes, and covers a call if each target has one of them."""

from typing import TypedDict

from stayhand.calls.policy import ALWAYS_ASK
from stayhand.calls.prepared import Prepared
from stayhand.core.verdicts import Check

LIKE = "like"  # the scope of an answer that names none: the same targets, with a file standing for its folder
SCOPES = {
    "target": "This target",
    "folder": "This folder and below",
    "site": "This site",
    "tool": "This tool, unless a stranger chose a value",
    "server": "This server's local changes, unless a stranger chose a value",
}
WIDE = ("tool", "server")  # these hold no target
_MAX_TARGETS = 200  # a call with more is offered, and fits, only `LIKE` and the wide scopes


class Offer(TypedDict):
    words: str
    targets: list[dict[str, str]]  # as a person sees them
    hashes: list[str]


class Reach(TypedDict):
    """What a grant's scope is held against."""

    keys: list[list[str]]  # for each target, the hashes that would cover it
    local: bool


def of(call: Prepared) -> Reach:
    keys = []
    for target in call.targets:
        ways = [call.target_key(LIKE, target.like, target.path)]
        if len(call.targets) <= _MAX_TARGETS:
            ways.append(call.target_key("target", target.exact, target.path))
            ways += (call.target_key("folder", folder) for folder in target.folders())
            if site := target.site():
                ways.append(call.target_key("site", site))
        keys.append(ways)
    return {"keys": keys, "local": call.server is not None and call.is_local}


def fits(scope: str, hashes: list[str], reach: Reach) -> bool:
    if scope in WIDE:
        return scope == "tool" or reach["local"]
    held = set(hashes)
    return bool(reach["keys"]) and all(not held.isdisjoint(ways) for ways in reach["keys"])


def offers(call: Prepared, checks: list[Check]) -> dict[str, Offer]:
    """The scopes that a call's request can be answered with, the narrowest first."""
    asking = [check for check in checks if check["decision"] == "ask" and not check.get("firm")]
    if not asking or any(check["rule"] == ALWAYS_ASK for check in asking):
        return {}
    found: dict[str, Offer] = {}
    for scope in ("target", "folder", "site") if 0 < len(call.targets) <= _MAX_TARGETS else ():
        wider = [next(each.folders(), None) if scope == "folder" else each.site() for each in call.targets]
        if scope == "target":
            wider = [None] * len(wider)
        elif not any(wider):
            continue
        pairs = list(zip(call.targets, wider, strict=True))
        found[scope] = {
            "words": SCOPES[scope],
            "targets": call.show_targets((each.path, value or each.exact) for each, value in pairs),
            "hashes": sorted(
                call.target_key(scope, value) if value else call.target_key("target", each.exact, each.path)
                for each, value in pairs
            ),
        }
    for scope in WIDE if call.server and call.is_local else ("tool",):
        found[scope] = {"words": SCOPES[scope], "targets": [], "hashes": []}
    return found
