"""The path of one call to a Python function, synchronous or not:

bind and validate (`Invocation`) -> check -> wait for a person -> run, classify and record (`Operation`)
"""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable
from typing import Any

from stayhand.calls import wording
from stayhand.calls.protocol import Gate, Ruling
from stayhand.calls.python.refusal import Refusal
from stayhand.core.errors import StayhandError
from stayhand.core.ids import ordered_id
from stayhand.core.tools import ToolSpec
from stayhand.core.values import Json
from stayhand.decorator import context
from stayhand.decorator.blocking import Driver, Ended, drive
from stayhand.decorator.invocation import Invocation
from stayhand.decorator.operation import Operation

log = logging.getLogger("stayhand")


class GuardedCall:
    """`evidence` picks what a plan keeps of the result. A lookup never waits, and runs only if it is a read."""

    __slots__ = ("_as_lookup", "_driver", "_evidence", "_invocation", "_operation")

    def __init__(
        self,
        invocation: Invocation,
        *,
        as_lookup: bool = False,
        evidence: Callable[[Any], Any] | None = None,
    ) -> None:
        self._invocation, self._driver = invocation, invocation.tool.driver
        self._as_lookup, self._evidence = as_lookup, evidence
        self._operation: Operation | None = None

    @property
    def summary(self) -> Json | None:
        """How the call ended, or None if it did not run."""
        return self._operation.summary if self._operation else None

    async def follow(self) -> Ended:
        try:
            return await self._follow()
        finally:
            context.LAST.set(self.summary)

    async def follow_from(self, driver: Driver) -> Ended:
        """`follow`, for a caller that may be of the other nature: a synchronous tool never blocks its loop."""
        if self._invocation.tool.is_async:
            ended, error = await driver.call(self.follow, (), {})
        else:
            ended, error = await driver.call_aside(lambda: drive(self.follow()), (), {})
        return ended or (None, error)

    async def _follow(self) -> Ended:
        invocation, name = self._invocation, self._invocation.tool.name
        try:
            gate = invocation.tool.gate()
            ruling = await self._decide(gate)
            if ruling.get("code") == "OUTCOME_UNKNOWN" and await self._settle_earlier(gate, ruling):
                invocation.call["op"] = ordered_id("op")
                ruling = await self._decide(gate)
        except StayhandError as error:
            said = wording.refusal("BLOCKED", name, f"{error.message} [{error.code}]")
            return Refusal(said, error=error), None
        if ruling["status"] != "run":
            request, earlier = ruling.get("requestId"), ruling.get("earlierOp")
            return Refusal(ruling["message"], ruling["code"], request, earlier), None
        if self._as_lookup and ruling["spec"]["effect"] != "read":
            await self._driver.do(gate.stop, invocation.call)
            return Refusal(wording.refusal("BLOCKED", name, "A lookup must be a read.")), None
        self._operation = Operation(invocation, gate, ruling["spec"], ruling["op"], self._evidence)
        return await self._operation.run()

    async def _decide(self, gate: Gate) -> Ruling:
        invocation, call, driver = self._invocation, self._invocation.call, self._driver
        ruling = await driver.before(gate, await invocation.checked(driver))
        if ruling["status"] != "wait":
            return ruling
        try:
            until = time.monotonic() + (patience := self._patience(ruling["spec"]))
            if patience:
                request = ruling["requestId"]
                log.warning("`%s` waits for a person: stayhand approvals show %s", call["tool"], request)
            while ruling["status"] == "wait" and patience and await driver.wait(gate, call, until):
                ruling = await driver.before(gate, await invocation.checked(driver))
        finally:
            if ruling["status"] == "wait":
                await driver.do(gate.stop, call)
        return ruling

    def _patience(self, spec: ToolSpec) -> float:
        if self._as_lookup:
            return 0.0
        run = context.RUN.get()
        limits = (spec.get("wait", True), True if run is None or run.wait is None else run.wait)
        return min(math.inf if limit is True else float(limit) for limit in limits)

    async def _settle_earlier(self, gate: Gate, ruling: Ruling) -> bool:
        """Whether the tool's lookup has settled the identical call that stands in this one's way."""
        if self._invocation.faults or self._as_lookup:
            return False
        earlier = Operation(self._invocation, gate, ruling["spec"], ruling["earlierOp"], self._evidence)
        return (await earlier.settle())[0] is not None
