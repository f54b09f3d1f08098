"""The path of one call to a Python function, for both synchronous and asynchronous doors:

bind and validate -> check -> wait for a person -> run -> classify the outcome -> record it -> look it up
"""

from __future__ import annotations

import logging
import math
import time
from typing import TYPE_CHECKING, Any

from stayhand.calls.attempts import Attempts, settled_words
from stayhand.calls.protocol import Call, Gate, Ruling
from stayhand.calls.python import context
from stayhand.calls.python.binding import Bound
from stayhand.calls.python.blocking import Ended, SyncDoor
from stayhand.calls.python.checks import CallView, PythonCheck
from stayhand.calls.python.lookup import look_up
from stayhand.calls.python.refusal import Refusal
from stayhand.calls.python.values import readable, text_of
from stayhand.core.errors import InputError, StayhandError
from stayhand.core.ids import ordered_id
from stayhand.core.tools import ToolSpec
from stayhand.core.values import Json
from stayhand.core.verdicts import Check
from stayhand.recovery.contracts import broken_contract
from stayhand.recovery.failures import Fault, from_exception, from_response, is_control_flow, is_response
from stayhand.recovery.outcome import Outcome

if TYPE_CHECKING:
    from stayhand.calls.python.decorator import Tool

log = logging.getLogger("stayhand")

_STRAY = (
    "This thread outlived the run that started it while a run for another subject is open, so it is not "
    "clear whom the call serves. Open a run in the thread, or pass its work through `run.wrap`."
)


def new_call(tool: str, args: Json) -> Call:
    """A call as the caller's context would make it."""
    op, run = ordered_id("op"), context.RUN.get()
    if run is None:
        return {
            "op": op,
            "tool": tool,
            "args": args,
            "agent": context.default_agent(),
            "run": context.default_run(),
        }
    return {"op": op, "tool": tool, "args": args, "agent": run.agent, "run": run.id, "subject": run.subject}


async def python_checks(door: SyncDoor, checks: list[PythonCheck], call: Call) -> list[Check]:
    said = []
    for place, check in enumerate(checks):
        if check.applies(call["tool"]):
            namesakes = sum(other.name == check.name for other in checks[:place])
            answer, error = await door.call_aside(check.function, (CallView(call),), {})
            if error is not None and not isinstance(error, Exception):
                raise error
            said += check.judge(answer, error, namesakes)
    return said


class Path:
    """One call. As a lookup it never waits, and runs only if the tool is a read.

    A `rehearsal` has no context objects, and so no operation key that would come from one.
    """

    __slots__ = ("as_lookup", "bound", "call", "door", "faults", "gate", "keyed", "tool")

    def __init__(
        self,
        tool: Tool,
        door: SyncDoor,
        args: Any,
        kwargs: Json,
        as_lookup: bool = False,
        *,
        rehearsal: bool = False,
    ) -> None:
        self.tool, self.door, self.as_lookup = tool, door, as_lookup
        self.call = call = new_call(tool.name, {})
        call["declared"] = tool.declared
        self.gate: Gate
        self.bound: Bound
        self.keyed = None if as_lookup else context.KEY.get()
        self.faults: list[Check] = []
        if (run := context.RUN.get()) and context.is_stray(run):
            self._block("run", _STRAY)
        try:
            self._bind(args, kwargs)
            if key := self.keyed.key if self.keyed else not rehearsal and tool.operation_key(self.bound):
                call["key"] = key
        except InputError as error:
            self._block("arguments", error.message)
        except Exception as error:  # from the arguments' own code, such as `__deepcopy__`
            self._block("arguments", f"Reading the arguments raised {type(error).__name__}. Pass plain data.")

    def _block(self, rule: str, message: str) -> None:
        self.faults.append({"rule": rule, "decision": "block", "message": message})

    def _bind(self, args: Any, kwargs: Json) -> None:
        call, declared = self.call, self.tool.declared
        self.bound = bound = self.tool.binder.bind(args, kwargs)
        call["args"] = bound.args
        if bound.encoder.types:
            call["types"] = sorted(bound.encoder.types)
        if bound.encoder.secrets:
            call["declared"] = {**declared, "secret": [*declared.get("secret", ()), *bound.encoder.secrets]}
        if bound.fault:
            self._block("arguments", bound.fault)

    async def check(self) -> None:
        checks = self.faults or (
            self.tool.checks and await python_checks(self.door, self.tool.checks, self.call)
        )
        self.call["checks"] = checks or []

    async def follow(self) -> Ended:
        context.LAST.set(None)
        try:
            self.gate = self.tool.gate()
            ruling = await self._decide()
            earlier = ruling.get("earlierOp") if ruling.get("code") == "OUTCOME_UNKNOWN" else None
            if earlier and (await self._settle(ruling["spec"], earlier))[0] is not None:
                self.call["op"] = ordered_id("op")
                ruling = await self._decide()
        except StayhandError as error:
            said = (
                f"BLOCKED: `{self.tool.name}` could not be checked, and did not run. {error} Tell the user."
            )
            return Refusal(said, error=error), None
        if ruling["status"] != "run":
            return Refusal(
                ruling["message"], ruling["code"], ruling.get("requestId"), ruling.get("earlierOp")
            ), None
        self.call["op"] = ruling["op"]
        if self.as_lookup and ruling["spec"]["effect"] != "read":
            await self._record({"outcome": "failed", "transport": "not_sent"})
            return Refusal(f'BLOCKED: `{self.tool.name}` is a lookup, so declare it effect="read".'), None
        return await self._run(ruling["spec"])

    async def _decide(self) -> Ruling:
        gate, call, door = self.gate, self.call, self.door
        await self.check()
        ruling = await door.before(gate, call)
        if ruling["status"] != "wait":
            return ruling
        try:
            until = time.monotonic() + (patience := self._patience(ruling["spec"]))
            if patience:
                request = ruling["requestId"]
                log.warning("`%s` waits for a person: stayhand approvals show %s", call["tool"], request)
            while ruling["status"] == "wait" and patience and await door.wait(gate, call, until):
                await self.check()
                ruling = await door.before(gate, call)
        finally:
            if ruling["status"] == "wait":
                await door.do(gate.stop, call)
        return ruling

    def _patience(self, spec: ToolSpec) -> float:
        run = context.RUN.get()
        limits = (spec.get("wait", True), True if run is None or run.wait is None else run.wait)
        return 0.0 if self.as_lookup else min(math.inf if limit is True else float(limit) for limit in limits)

    def _key(self, spec: ToolSpec, op: str) -> tuple[str, str] | None:
        """The argument that carries the idempotency key, and the key: the caller's, or the operation's id."""
        name = spec.get("key_argument")
        return (name, self.bound.value(name) or op) if name and self.tool.binder.accepts(name) else None

    async def _run(self, spec: ToolSpec) -> Ended:
        key = self._key(spec, self.call["op"])
        attempts = Attempts(spec, keyed=key is not None)
        while True:
            acting, keyed = context.ACTING.set((self.call["agent"], self.call["op"])), context.KEY.set(None)
            try:
                result, error = await self.door.call(self.tool.function, *self.bound.fresh(key))
            finally:
                context.ACTING.reset(acting)
                context.KEY.reset(keyed)
            content = text_of(error) if error is not None else readable(result)
            fault = from_exception(error) if error is not None else _fault_in(spec, result, content)
            if fault is None:
                attempts.succeeded()
                return await self._completed(spec, attempts.outcome(content), result), None
            if (pause := attempts.failed(fault)) is None:
                return await self._failed(spec, attempts, (result, error), content)
            try:
                await self.door.sleep(pause)
            except BaseException as interruption:
                return await self._failed(spec, attempts, (None, interruption), None)

    async def _completed(self, spec: ToolSpec, outcome: Outcome, result: Any) -> Any:
        if wanted := self.tool.mismatch(result):
            outcome["mismatch"] = True
            log.warning(
                "The result of `%s` does not match its annotation: it must be %s.", spec["name"], wanted
            )
        if self.keyed and self.keyed.evidence:
            outcome["evidence"] = self.keyed.evidence(outcome.get("result"))
        self._remember(spec, outcome)
        await self._record(outcome)
        return result

    async def _failed(self, spec: ToolSpec, attempts: Attempts, ended: Ended, content: Any) -> Ended:
        op, error = self.call["op"], ended[1]
        passes = error is not None and (not isinstance(error, Exception) or is_control_flow(error))
        unknown, words = attempts.state == "unknown", attempts.words(op)
        outcome = attempts.outcome(content)
        self._remember(spec, outcome, words)
        await self._record(outcome)
        if passes:
            return ended
        if unknown:
            happened, found = await self._settle(spec, op)
            if happened is None:
                self._remember(spec, outcome, words)
                return Refusal(words, "OUTCOME_UNKNOWN", None, op, error), None
            words = settled_words(spec["name"], happened)
            outcome = {**outcome, "outcome": "completed" if happened else "failed"}
            if happened and not isinstance(found, bool) and not self.tool.mismatch(found):
                return await self._completed(spec, {**outcome, "result": readable(found)}, found), None
            self._remember(spec, outcome, words)
            if happened:
                return Refusal(words, "ALREADY_DONE", None, op, error), None
        if error is None:
            return ended
        if self.tool.returns_failures:
            return Refusal(words, "FAILED", None, op, error), None
        error.add_note(words)
        return ended

    async def _settle(self, spec: ToolSpec, op: str) -> tuple[bool | None, Any]:
        """Ask the tool's lookup about an unknown operation, and tell the gate if that settles it."""
        if "lookup" not in spec or self.faults:
            return None, None
        key = self._key(spec, op)
        happened, found = await look_up(self, spec, op, key[1] if key else op)
        if happened is not None:
            try:
                await self.door.do(self.gate.settle, self.call, op, happened)
            except StayhandError as error:
                log.warning("What the lookup of `%s` found could not be recorded: %s", spec["name"], error)
                return None, None
        return happened, found

    def _remember(self, spec: ToolSpec, outcome: Outcome, advice: str | None = None) -> None:
        last: Json = {"id": self.call["op"], "tool": spec["name"], "effect": spec["effect"], **outcome}
        last.pop("result", None)
        context.LAST.set({**last, "advice": advice} if advice else last)

    async def _record(self, outcome: Outcome) -> None:
        try:
            await self.door.do(self.gate.after, self.call, outcome)
        except StayhandError as error:
            # The tool has run, so its caller must learn the result. The gate refuses calls until it is saved.
            log.warning("How `%s` ended could not be recorded: %s", self.tool.name, error)


def _fault_in(spec: ToolSpec, result: Any, content: Any) -> Fault | None:
    """The failure that a result reports, although the function returned it."""
    if is_response(result) and (fault := from_response(result)):
        return fault
    return broken_contract(spec["error_contract"], content) if "error_contract" in spec else None
