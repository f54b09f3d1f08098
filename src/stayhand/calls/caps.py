"""Caps: how many calls, or how much of an argument, in a run or in the last hour or day.

Use is counted in millionths, rounded up, and by the minute, so a window is up to a minute longer than its name.
"""

from typing import NamedTuple

from stayhand.calls.prepared import Prepared
from stayhand.core.values import Json, is_number, select
from stayhand.core.verdicts import Check
from stayhand.store.base import Tx

UNIT = 1_000_000
_MINUTES = {"hour": 60, "day": 1440}
_KEPT_EVENTS = 10_000
ADD_USE = (
    "INSERT INTO cap_use (project, cap, scope, minute, used) VALUES (?, ?, ?, ?, ?)"
    " ON CONFLICT (project, cap, scope, minute) DO UPDATE SET used = cap_use.used + excluded.used"
)


class Charge(NamedTuple):
    cap: str
    scope: str
    minute: int
    amount: int
    refundable: bool  # a sum is given back when the call surely had no effect; a count of calls is not


def assess(tx: Tx, cap: Json, call: Prepared) -> tuple[Check, Charge]:
    count = cap["id"]
    if "each" in cap:  # calls with no subject share one count
        count += f" {call.agent if cap['each'] == 'agent' else call.subject or ''}"
    per_run = cap["per"] == "run"
    scope, minute = (call.run, 0) if per_run else ("", tx.now // 60_000)
    used = tx.value(
        "SELECT sum(used) AS value FROM cap_use WHERE project = ? AND cap = ? AND scope = ? AND minute >= ?",
        (tx.project, count, scope, minute - _MINUTES.get(cap["per"], 0)),
    )
    amount = _amount(cap, call.args)
    return judge(cap, int(used or 0), amount), Charge(count, scope, minute, amount or 0, "sum" in cap)


def judge(cap: Json, used: int, amount: int | None) -> Check:
    limit = f"{cap['max']:,} {f'in `{name}`' if (name := cap.get('sum')) else 'calls'} per {cap['per']}"
    if "each" in cap:
        limit += f" for each {cap['each']}"
    if amount is None:
        message = f"There is a cap of {limit}, so `{name}` must be a number, and not negative."
    elif used + amount > _millionths(cap["max"]):
        message = f"It would pass the cap of {limit}."
        if cap.get("decision") == "ask":  # firm: a standing grant would lift the cap for good
            return {"rule": cap["name"], "id": cap["id"], "decision": "ask", "message": message, "firm": True}
    else:
        return {"rule": cap["name"], "decision": "allow", "message": f"Within the cap of {limit}."}
    return {"rule": cap["name"], "decision": "block", "message": message}


def _amount(cap: Json, args: Json) -> int | None:
    if "sum" not in cap:
        return UNIT
    values = list(select(args, tuple(cap["sum"].split(".")), any_case=True))
    return sum(map(_millionths, values)) if all(is_number(v) and v >= 0 for v in values) else None


def _millionths(number: float) -> int:
    if isinstance(number, int):
        return number * UNIT
    # From its decimal digits: 0.1 + 0.2 must fit a cap of 0.3.
    digits, _, exponent = repr(number).partition("e")
    whole, _, fraction = digits.partition(".")
    shift = 6 + int(exponent or 0) - len(fraction)
    scaled: int = int(whole + fraction) * 10**shift if shift >= 0 else -(-int(whole + fraction) // 10**-shift)
    return scaled


def charge(tx: Tx, charges: list[Charge]) -> None:
    # Two caps that differ only in their maximum share one count.
    for cap, scope, minute, amount, _ in set(charges):
        tx.run(ADD_USE, (tx.project, cap, scope, minute, amount))


def refund(tx: Tx, held: Json) -> None:
    """Give back the sums that an operation was charged, from what is held for it, if they are still counted there."""
    sql = "UPDATE cap_use SET used = used - ? WHERE project = ? AND cap = ? AND scope = ? AND minute = ? AND used >= ?"
    for cap, scope, minute, amount, _ in {Charge(*each) for each in held.get("charges", ())}:
        tx.run(sql, (amount, tx.project, cap, scope, minute, amount))


def sweep(tx: Tx) -> None:
    """Forget use that was already old many events ago. The clock alone may be ahead, and about to be corrected."""
    sql = "SELECT at AS value FROM events WHERE project = ? AND seq = ?"
    if then := tx.value(sql, (tx.project, tx.head.seq - _KEPT_EVENTS)):
        sql = "DELETE FROM cap_use WHERE project = ? AND scope = '' AND minute < ?"
        tx.run(sql, (tx.project, min(then, tx.now) // 60_000 - _MINUTES["day"]))
