"""The loop round the gate, written once for the decorator, the proxy and the hooks.

    admit       judge -> wait for a person -> judge afresh -> run or refuse
                (an identical call of unknown outcome is looked up first)
    ...         the door runs the tool, as `attempts.py` says
    report      store how it ended
    settle      if that is unknown, ask the tool's lookup

It does no I/O of its own. Each step is a coroutine that awaits its `Door` for what only that door knows, and the
door's `Driver` for whatever blocks. The plain driver never suspends, so `drive` needs no event loop.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from stayhand.core.errors import StayhandError
from stayhand.core.ids import ordered_id

if TYPE_CHECKING:
    from stayhand.calls.protocol import Call, Gate, Ruling
    from stayhand.calls.twins import Twins
    from stayhand.core.tools import ToolSpec
    from stayhand.recovery.outcome import Outcome

R = TypeVar("R")
FOREVER = float("inf")
_TWIN_SECONDS = 0.02


def drive(step: Coroutine[None, None, R]) -> R:
    """Take a step from ordinary code."""
    try:
        step.send(None)
    except StopIteration as done:
        result: R = done.value
        return result
    raise AssertionError("a synchronous call was suspended")


class Driver:
    """Does what blocks, on the spot."""

    async def do(self, action: Callable[..., R], *args: object) -> R:
        """Something of the gate's, which is never abandoned halfway."""
        return action(*args)

    async def before(self, gate: Gate, call: Call) -> Ruling:
        try:
            return gate.before(call)
        except BaseException:  # Ctrl-C, perhaps just after the intent was recorded
            gate.stop(call)
            raise

    async def wait(self, gate: Gate, call: Call, seconds: float) -> bool:
        return gate.wait(call, seconds)

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


class Door:
    """One call, and what the door that it came through adds to the loop."""

    gate: Gate
    call: Call
    driver = Driver()
    stretch = 20.0  # the most seconds between two `waiting`s
    twins: Twins | None = None  # once it has waited

    async def judge(self) -> None:
        """Put the door's own checks on the call, as things stand now."""

    def patience(self) -> float:
        """How many seconds the caller can wait for a person."""
        return FOREVER

    def waiting(self, request: str) -> None:
        """The call is about to wait for another stretch."""

    def deserted(self) -> bool:
        """Whether the caller has gone, so that nothing may run for it."""
        return False

    async def look_up(self, spec: ToolSpec, op: str) -> bool | None:
        """Whether an operation identical to this call happened, by the tool's lookup. None settles nothing."""
        return None

    def warn(self, text: str) -> None:
        """Tell whoever runs the program."""


def seconds(wait: bool | float | None) -> float:
    """A `wait` setting as a number."""
    return FOREVER if wait is True or wait is None else float(wait)


def key_for(given: object, op: str) -> object:
    """The idempotency key that a tool gets: the caller's own, or else the operation's id."""
    return op if given is None or given == "" else given


async def admit(door: Door) -> Ruling:
    """The gate's last word, which is "wait" only if the wait was given up."""
    ruling = await _decide(door)
    if (
        ruling.get("code") == "OUTCOME_UNKNOWN"
        and await settle(door, ruling["spec"], ruling["earlierOp"]) is not None
    ):
        door.call["op"] = ordered_id("op")
        ruling = await _decide(door)
    if ruling["status"] == "run":
        door.call["op"] = ruling["op"]
    return ruling


async def _decide(door: Door) -> Ruling:
    ruling = await _judge(door)
    if ruling["status"] != "wait":
        return ruling
    gate, call, driver = door.gate, door.call, door.driver
    try:
        patience = min(door.patience(), seconds(ruling["spec"].get("wait")))
        until = time.monotonic() + patience
        if patience > 0:
            from stayhand.calls import twins

            door.twins = door.twins or twins.join(ruling["requestId"])
            door.twins.running.add(call["op"])
            door.warn(f"`{call['tool']}` waits for a person: stayhand approvals show {ruling['requestId']}")
        while ruling["status"] == "wait" and (left := until - time.monotonic()) > 0:
            door.waiting(ruling["requestId"])
            if door.deserted():
                break
            if await driver.wait(gate, call, min(left, door.stretch)) and not door.deserted():
                ruling = await _judge(door)
    finally:
        if ruling["status"] == "wait":
            with suppress(StayhandError):  # its heartbeats stop, which says the same a little later
                await driver.do(gate.stop, call)
    return ruling


async def _judge(door: Door) -> Ruling:
    await door.judge()
    return await door.driver.before(door.gate, door.call)


def share(door: Door, ending: object) -> None:
    """Give the call's twins what its caller gets, or None. A door with twins owes this however its call ends."""
    if door.twins:
        door.twins.end(door.call["op"], ending)


async def twins_ending(door: Door, ruling: Ruling) -> object:
    """What was shared by the call that ran in this one's place, if it ran in this process. Otherwise None."""
    if not (door.twins and ruling.get("twin")):
        return None
    while ruling["earlierOp"] in door.twins.running and not door.deserted():
        await door.driver.sleep(_TWIN_SECONDS)
    return door.twins.endings.get(ruling["earlierOp"])


async def admit_lookup(door: Door) -> ToolSpec | None:
    """Let a tool run as another's lookup, if it only reads and nobody has to be asked about it."""
    gate, call, driver = door.gate, door.call, door.driver
    await door.judge()
    allowed = (await driver.do(gate.check, call))["decision"] == "allow"
    ruling = await driver.before(gate, call) if allowed else None
    if ruling is None or ruling["status"] != "run":
        problem = "is not allowed to run unasked. Name a tool that only reads."
    elif ruling["spec"]["effect"] != "read":
        problem = 'is not a read. If it only reads, give it effect = "read".'
    else:
        call["op"] = ruling["op"]
        return ruling["spec"]
    await driver.do(gate.stop, call)
    door.warn(f"The lookup `{call['tool']}` {problem}")
    return None


async def report(door: Door, outcome: Outcome) -> None:
    """The tool has run, so its caller must learn the result even if the store cannot."""
    try:
        await door.driver.do(door.gate.after, door.call, outcome)
    except StayhandError as error:
        door.warn(f"How `{door.call['tool']}` ({door.call['op']}) ended could not be recorded: {error}")


async def settle(door: Door, spec: ToolSpec, op: str) -> bool | None:
    """Whether an unknown operation happened, as now recorded; or None, which leaves it to a person."""
    if "lookup" not in spec:
        return None
    try:
        if (happened := await door.look_up(spec, op)) is not None:
            await door.driver.do(door.gate.settle, door.call, op, happened)
    except StayhandError as error:
        door.warn(f"The lookup of `{spec['name']}` did not settle {op}: {error}")
        return None
    return happened
