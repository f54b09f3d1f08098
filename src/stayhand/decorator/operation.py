"""Running a Python function that the gate has let through: attempt, classify, record, and look it up."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from stayhand.calls.attempts import Attempts, settled_words
from stayhand.calls.protocol import Gate
from stayhand.calls.python.refusal import Refusal
from stayhand.core.errors import StayhandError
from stayhand.core.tools import ToolSpec
from stayhand.core.values import MISSING, Json
from stayhand.decorator import context
from stayhand.decorator.blocking import Ended
from stayhand.decorator.invocation import Invocation
from stayhand.decorator.lookup import look_up
from stayhand.decorator.values import readable, text_of
from stayhand.recovery.contracts import broken_contract
from stayhand.recovery.exceptions import from_exception, from_response, passes_through
from stayhand.recovery.failures import Fault
from stayhand.recovery.outcome import Outcome

log = logging.getLogger("stayhand")


class Operation:
    __slots__ = ("_attempts", "_evidence", "_gate", "_invocation", "_key", "_spec", "_tool", "id", "summary")

    def __init__(
        self,
        invocation: Invocation,
        gate: Gate,
        spec: ToolSpec,
        id: str,
        evidence: Callable[[Any], Any] | None,
    ) -> None:
        self._invocation, self._tool = invocation, invocation.tool
        self._gate, self._spec, self._evidence = gate, spec, evidence
        self.id = id
        self.summary: Json | None = None  # what `last_operation` gives
        # The argument that carries the idempotency key, and the key: the caller's, or the operation's id.
        self._key: tuple[str, Any] | None = None
        if (name := spec.get("key_argument")) and self._tool.binder.accepts(name):
            self._key = name, invocation.bound.value(name) or id
        self._attempts = Attempts(spec, keyed=self._key is not None)

    async def run(self) -> Ended:
        try:
            return await self._attempt()
        except BaseException:
            # Interrupted outside the function. The operation must not stay "running" for as long as this
            # process lives, and a caller that never learns of a success is likely to try again.
            outcome = self._attempts.outcome()
            if outcome["outcome"] == "completed":
                outcome["undelivered"] = True
            await self._record(outcome)
            raise

    async def _attempt(self) -> Ended:
        tool, attempts = self._tool, self._attempts
        while True:
            with context.Acting(self._invocation.call["agent"], self.id):
                ended = await tool.driver.call(tool.function, *self._invocation.bound.fresh(self._key))
            result, error = ended
            content = readable(result) if error is None else text_of(error)
            fault = self._fault_in(result, content) if error is None else from_exception(error, tool.definite)
            if fault is None:
                attempts.succeeded()
                await self._record(self._receipt(attempts.outcome(content), result))
                return ended
            if (pause := attempts.failed(fault)) is None:
                return await self._failed(ended, content)
            await tool.driver.sleep(pause)

    def _fault_in(self, result: Any, content: Any) -> Fault | None:
        """The failure that a result reports, although the function returned it."""
        if isinstance(result, Refusal) and result.code != "ALREADY_DONE":  # passed on from another tool
            return Fault("refused", definite=result.code != "OUTCOME_UNKNOWN", partial=True)
        return from_response(result) or broken_contract(self._spec.get("error_contract", ()), content)

    def _receipt(self, outcome: Outcome, result: Any) -> Outcome:
        if wanted := self._tool.mismatch(result):
            outcome["mismatch"] = True
            log.warning("The result of `%s` breaks its annotation: it must be %s.", self._tool.name, wanted)
        if self._evidence:
            outcome["evidence"] = self._evidence(outcome.get("result"))
        return outcome

    async def _failed(self, ended: Ended, content: Any) -> Ended:
        error, outcome = ended[1], self._attempts.outcome(content)
        words = self._attempts.words(self.id)
        await self._record(outcome, words)
        if error is not None and passes_through(error):
            return ended
        if outcome["outcome"] == "unknown":
            happened, record = await self.settle()
            if happened is None:
                return Refusal(words, "OUTCOME_UNKNOWN", None, self.id, error), None
            if record is not MISSING:
                return record, None
            words = settled_words(self._tool.name, happened)
            self._summarise({**outcome, "outcome": "completed" if happened else "failed"}, words)
            if happened:
                return Refusal(words, "ALREADY_DONE", None, self.id, error), None
        if error is not None:
            if self._tool.returns_failures:
                return Refusal(words, "FAILED", None, self.id, error), None
            with suppress(AttributeError):  # an exception may be frozen
                error.add_note(words)
        return ended

    async def settle(self) -> tuple[bool | None, Any]:
        """Ask the tool's lookup about this unknown operation, and tell the gate if that settles it.

        Returns whether it happened, and what was found if that can stand for the lost result, or `MISSING`.
        """
        if "lookup" not in self._spec:
            return None, MISSING
        call, key = self._invocation.call, self._key[1] if self._key else self.id
        with context.Acting(call["agent"], self.id):
            happened, found = await look_up(self._invocation, self._spec, key)
        if happened is None:
            return None, MISSING
        try:
            await self._tool.driver.do(self._gate.settle, call, self.id, happened)
        except StayhandError as error:
            log.warning("What the lookup of `%s` found could not be recorded: %s", self._tool.name, error)
            return None, MISSING
        if not happened or isinstance(found, bool) or self._tool.mismatch(found):
            return happened, MISSING
        await self._record(
            self._receipt({**self._attempts.outcome(readable(found)), "outcome": "completed"}, found)
        )
        return True, found

    def _summarise(self, outcome: Outcome, advice: str | None) -> None:
        self.summary = {"id": self.id, "tool": self._tool.name, "effect": self._spec["effect"], **outcome}
        self.summary.pop("result", None)
        if advice:
            self.summary["advice"] = advice

    async def _record(self, outcome: Outcome, advice: str | None = None) -> None:
        self._summarise(outcome, advice)
        try:
            await self._tool.driver.do(self._gate.after, {**self._invocation.call, "op": self.id}, outcome)
        except StayhandError as error:
            # The tool has run, so its caller must learn the result. The gate refuses calls until it is saved.
            log.warning("How `%s` ended could not be recorded: %s", self._tool.name, error)
