"""What should happen to a call now.

`Facts` reads the store, and `decide` is a pure function of what it read. The dry run and the real move use both.
"""

from typing import Literal, NamedTuple

from stayhand.calls import policy
from stayhand.calls.prepared import Prepared
from stayhand.core.config import Config
from stayhand.core.ids import CLOCK_SLACK_MS, iso
from stayhand.core.verdicts import Check, check_id, strictest, strictest_first
from stayhand.inbox import requests, waiters
from stayhand.inbox.presence import Presence
from stayhand.inbox.requests import Inbox
from stayhand.record.ledger import Ledger
from stayhand.recovery import operations, repeats
from stayhand.store.base import Tx


class Facts:
    """All that bears on one call."""

    def __init__(
        self, tx: Tx, config: Config, ledger: Ledger, inbox: Inbox, presence: Presence, call: Prepared
    ) -> None:
        self.handed = call.handed
        self.now = tx.now
        self.doors_checks = call.call.get("defaults", [])
        self.expires_seconds: float | None = config.approvals.get("expires_seconds")
        self.earlier: list[repeats.Earlier] = []
        self.checks, self.charges = policy.gather(tx, config, call, charged=self.handed is not None)
        self.repeat = repeats.Repeat()
        keyed = operations.keyed(tx, call.caller_key)
        if call.recoverable:
            earlier = repeats.gather(tx, presence, call.tool_key, call.args_hash, call.run)
            self.earlier = [
                each for each in earlier if not self.handed or each.row["id"] != self.handed["id"]
            ]
            self.repeat = repeats.judge(self.earlier, keyed, call.args_hash, call.target_hashes)

        waiter = waiters.find(tx, call.op)
        self.waiting = waiter is not None
        request = requests.find(tx, waiter["request"]) if waiter else None
        self.twin = None  # the identical operation of which this call is only a retry
        if waiter and request:
            twins = repeats.twins(
                tx, call.run, call.tool_key, call.args_hash, request["seq"], waiter["since"]
            )
            if call.caller_key is not None:  # a key of its own says that it is meant as another operation
                twins = [twin for twin in twins if keyed and keyed["id"] == twin["id"]]
            self.twin = twins[0] if twins and not self.handed else None
        if request is None or requests.Question.of(request) != call.question or _is_void(request):
            request, waiter = requests.live(tx, call.question), None
        asked_as = operations.bound_to(tx, call.asked_key)
        asked = requests.find(tx, asked_as) if asked_as else None
        if asked and asked["state"] == "denied":
            request = asked
        self.request = request
        self.answers = inbox.answers(tx, request, call.question) if request else []
        self.ahead = False  # whether an older identical call is still waiting
        if request and request["state"] == "approved":
            queue = waiters.live(tx, presence, waiters.of(tx, request["id"]))
            self.ahead = any(waiter is None or each["place"] < waiter["place"] for each in queue)
        self.grants = []
        if request or any(check["decision"] == "ask" for check in self.checks):
            from stayhand.calls import grants

            self.grants = grants.matching(tx, ledger, call)


def _is_void(request: requests.Request) -> bool:
    return not request["live"] and request["state"] != "denied" and request["spent_by"] is None


class Judgement(NamedTuple):
    step: Literal["run", "ask", "queue", "refuse"]  # "queue": approved, but an identical call goes first
    checks: list[Check]
    code: str | None = None
    earlier: str | None = None  # the operation behind the code
    grants: tuple[str, ...] = ()  # those that it uses
    approved: bool = False  # whether it spends the request's approval


def decide(facts: Facts) -> Judgement:
    checks = strictest_first([*facts.checks, *facts.repeat.asks])
    request, (code, earlier, _) = facts.request, facts.repeat
    state = request["state"] if request else None
    once = any(answer["data"]["answer"] == "once" for answer in facts.answers)

    def refuse(code: str, op: str | None, message: str) -> Judgement:
        check: Check = {"rule": code.lower().replace("_", " "), "decision": "block", "message": message}
        return Judgement("refuse", [check, *checks], code, op)

    if state == "denied":
        return refuse("DENIED", None, "A person denied it.")
    if facts.twin:
        message = (
            f"An identical call of this run ({facts.twin['id']}) waited with it, and has run in its place."
        )
        return refuse("DUPLICATE_CALL", facts.twin["id"], message)
    if request and once and not request["live"]:
        return refuse("DUPLICATE_CALL", request["spent_by"], "An identical call used the one approval.")
    in_turn = code == "DUPLICATE_CALL" and facts.waiting and state == "approved" and not once
    if code and earlier and not in_turn:
        return refuse(code, earlier["id"], _REPEATS[code].format(earlier["id"]))
    if strictest(checks) == "block":  # no approval or grant outranks a block
        return Judgement("refuse", checks, "BLOCKED")

    approved = bool(request and request["live"] and state == "approved" and _approval_holds(facts, checks))
    used: dict[str, None] = {}
    for place, check in enumerate(checks):
        if check["decision"] == "ask":
            from stayhand.calls import grants

            grant = next((each["about"] for each in facts.grants if grants.covers(each["data"], check)), None)
            if grant:
                used[grant] = None
            if grant or approved or (facts.handed and not check.get("firm")):
                why = f"Grant {grant} covers this" if grant else "A person approved this"
                checks[place] = check | {"decision": "allow", "message": f"{why}: {check['message']}"}
    if strictest(checks) == "ask":
        return Judgement("ask", checks)
    if (
        request
        and state == "open"
        and not used
        and any(check_id(check) == policy.DEFAULT for check in checks)
    ):
        # A retry in a fresh run looks harmless only because that run has not seen what the first one saw.
        message = f"An identical call already waits for a person ({request['id']})."
        return Judgement("ask", [{"rule": "already asked", "decision": "ask", "message": message}, *checks])
    if in_turn or (facts.ahead and (approved or facts.waiting)):
        return Judgement("queue", checks)
    return Judgement("run", checks, grants=tuple(used), approved=approved)


_REPEATS = {
    "BLOCKED": "Its operation key was already used with other arguments ({}).",
    "OUTCOME_UNKNOWN": "An identical call ({}) may or may not have happened.",
    "DUPLICATE_CALL": "An identical call ({}) is running now.",
    "ALREADY_DONE": "An identical call ({}) has already happened.",
}


def _approval_holds(facts: Facts, checks: list[Check]) -> bool:
    """Signed by enough of the right people, not expired, and given in view of every firm reason to ask."""
    assert facts.request is not None
    answers = [answer for answer in facts.answers if answer["data"]["answer"] != "deny"]
    then_and_now = [*facts.request["checks"], *checks]
    if not answers or not requests.satisfies(then_and_now, {answer["who"] for answer in answers}):
        return False
    seen = answers[-1]["data"]["covers"]
    # A door that looks past the arguments, as into a script, may find more than the person was shown.
    must_see = (c for c in checks if c.get("firm") or (c["decision"] == "ask" and c in facts.doors_checks))
    if any(check_id(check) not in seen for check in must_see):
        return False
    lives = [facts.expires_seconds, *(check.get("expiresSeconds") for check in then_and_now)]
    given, latest = answers[-1]["time"], iso(facts.now + CLOCK_SLACK_MS)
    return all(life is None or iso(facts.now - int(life * 1000)) <= given <= latest for life in lives)
