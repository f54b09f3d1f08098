"""Keeping the use of caps in its window when the clock is set.

A clock that goes back was either ahead or is now behind. Either way, use that it dates in the future is as recent as
it was, so it moves back with the clock, and forward again if the clock returns. Only when the step undoes a leap
that the machine's uptime gave away is the true age of that use known, and then it gets that.
"""

from typing import NamedTuple

from stayhand.calls.caps import ADD_USE
from stayhand.core import machine
from stayhand.store.base import Tx

_DAY = 1440
_WINDOWED = "FROM cap_use WHERE project = ? AND scope = ''"


class Reading(NamedTuple):
    """All in minutes."""

    minute: int
    boot: str = ""
    uptime: int = 0
    leap: int = 0  # the last step forward that was no passing of time
    setback: int = 0  # how far the clock has been set back, unless that undid a leap
    highest: int = 0  # where it stood before that


def follow(tx: Tx) -> None:
    """Call it in a writing transaction, before use is counted."""
    row = tx.one("SELECT * FROM cap_clock WHERE project = ?", (tx.project,))
    if tx.guessing or (row and row["minute"] == tx.now // 60_000):
        return
    now = Reading(tx.now // 60_000, machine.boot(), machine.uptime_ms() // 60_000)
    if row:
        last = Reading(*(row[name] for name in Reading._fields))
    else:
        last = Reading(tx.value(f"SELECT max(minute) AS value {_WINDOWED}", (tx.project,)) or now.minute)
    now = _went_back(tx, last, now) if now.minute < last.minute else _went_on(tx, last, now)
    tx.run("DELETE FROM cap_clock WHERE project = ?", (tx.project,))
    tx.run(
        f"INSERT INTO cap_clock (project, {', '.join(Reading._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?)",
        (tx.project, *now),
    )


def _went_back(tx: Tx, last: Reading, now: Reading) -> Reading:
    step = last.minute - now.minute
    if 0 < last.leap <= 2 * step:  # it is nearer to where it leapt from than to where it landed
        _move(tx, now.minute, -last.leap, now.minute)
        return now._replace(setback=last.setback, highest=last.highest)
    _move(tx, now.minute, -step, now.minute)
    return now._replace(setback=last.setback + step, highest=max(last.highest, last.minute))


def _went_on(tx: Tx, last: Reading, now: Reading) -> Reading:
    step = now.minute - last.minute
    if last.setback and now.minute >= last.highest:
        _move(tx, last.minute - _DAY, min(step, last.setback), now.minute)
        return now
    unexplained = step - (now.uptime - last.uptime) if now.boot and now.boot == last.boot else 0
    leap = unexplained if unexplained > 1 else last.leap  # the two clocks' minutes do not start together
    return now._replace(leap=leap, setback=last.setback, highest=last.highest)


def _move(tx: Tx, after: int, by: int, latest: int) -> None:
    rows = tx.all(f"SELECT cap, minute, used {_WINDOWED} AND minute > ?", (tx.project, after))
    tx.run(f"DELETE {_WINDOWED} AND minute > ?", (tx.project, after))
    tx.many(
        ADD_USE, [(tx.project, row["cap"], "", min(row["minute"] + by, latest), row["used"]) for row in rows]
    )
