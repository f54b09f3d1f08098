"""One call of a guarded function, synchronous or not.

bind and validate -> `flow.admit` -> attempt and classify -> `flow.report` -> look up an unknown outcome
"""

from __future__ import annotations

import inspect
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import wraps
from typing import cast

from stayhand.calls import flow, wording
from stayhand.calls.attempts import Attempts, settled_words
from stayhand.calls.protocol import Call, Verdict
from stayhand.calls.python.refusal import Refusal
from stayhand.core.errors import InputError, StayhandError
from stayhand.core.ids import ordered_id
from stayhand.core.tools import ToolSpec
from stayhand.core.values import Json, check_arguments
from stayhand.core.verdicts import Check
from stayhand.decorator import context
from stayhand.decorator.binding import by_name
from stayhand.decorator.blocking import BLOCKING, Driver, Ended, Yielded
from stayhand.decorator.checks import PythonCheck, run_checks
from stayhand.decorator.tool import Tool
from stayhand.decorator.values import readable, text_of
from stayhand.recovery import lookups
from stayhand.recovery.contracts import broken_contract
from stayhand.recovery.exceptions import from_exception, passes_through
from stayhand.recovery.failures import Fault
from stayhand.recovery.outcome import Outcome
from stayhand.recovery.responses import from_response

log = logging.getLogger("stayhand")

_NO_LOOKUP = "A lookup must be a read that needs no approval."
_STRAY = (
    "This thread or process has only the run in which it was started, and may now be working for another, so it "
    "is not clear whom the call serves. Open a run in it, or pass its work through `run.wrap`."
)


def guarded(tool: Tool) -> Callable[..., object]:
    """The function that takes the tool's place."""

    def call(*args: object, **kwargs: object) -> object:
        return tool.deliver(*flow.drive(GuardedCall(tool, args, kwargs).follow()))

    async def call_async(*args: object, **kwargs: object) -> object:
        result, error = await GuardedCall(tool, args, kwargs).follow()
        given = tool.deliver(result, error)
        return await given if given is not result and inspect.iscoroutine(given) else given

    def dry_run(*args: object, **kwargs: object) -> Verdict:
        """What would be decided of this call now. Nothing runs, and nothing is written."""
        return tool.gate().check(GuardedCall(tool, args, kwargs).rehearsed())

    function = wraps(tool.function)(call_async if tool.is_async else call)
    vars(function).update(__stayhand__=tool, dry_run=dry_run)
    if tool.is_renamed:
        function.__name__ = tool.name  # so that the model and the rules use one name
    return function


def rehearse(tool: Tool | str, args: Json, checks: list[PythonCheck], instead: Call) -> Call:
    """The call that named arguments would make, with some of its fields replaced by those of `instead`."""
    if isinstance(tool, str) or not isinstance(args, dict):
        call = _new_call(tool if isinstance(tool, str) else tool.name)
        call["args"] = check_arguments(args)
        call.update(instead)
        return {**call, "checks": flow.drive(run_checks(BLOCKING, checks, call))}
    bound = GuardedCall(tool, (), tool.binder.with_context(args), rehearsal=True)
    bound.call.update(instead)
    return bound.rehearsed()


def _new_call(tool: str) -> Call:
    """A call as the caller's context would make it."""
    op, run = ordered_id("op"), context.RUN.get()
    if run is None:
        agent, id = context.default_agent(), context.default_run()
        return {"op": op, "tool": tool, "args": {}, "agent": agent, "run": id}
    return {"op": op, "tool": tool, "args": {}, "agent": run.agent, "run": run.id, "subject": run.subject}


class GuardedCall(flow.Door):
    """What is wrong with the arguments becomes a blocking check, so that it is refused and recorded as any is.

    `evidence` picks what a plan keeps of the result. A `rehearsal` has no context objects, and so no operation
    key that would come from one.
    """

    driver: Driver

    def __init__(
        self,
        tool: Tool,
        args: Sequence[object],
        kwargs: Mapping[str, object],
        key: str | None = None,
        *,
        evidence: Callable[[object], object] | None = None,
        rehearsal: bool = False,
        as_lookup: bool = False,
    ) -> None:
        self._tool, self.driver = tool, tool.driver
        self._evidence, self._as_lookup = evidence, as_lookup
        self.call = _new_call(tool.name)
        self.call["declared"] = tool.declared
        self.summary: Json | None = None  # how it ended, if it ran: what `last_operation` gives
        self._faults: list[Check] = []
        self._started = False
        self._found: dict[str, object] = {}  # by operation: a lookup's record that can stand for the result
        if (run := context.RUN.get()) and context.is_stray(run):
            self._block("run", _STRAY)
        try:
            self._bind(args, kwargs)
            if key := key or context.KEY.get() or self._own_key(rehearsal):
                self.call["key"] = key
        except InputError as error:
            self._block("arguments", error.message)
        except Exception as error:  # from the arguments' own code, such as `__deepcopy__`
            self._block("arguments", f"Reading the arguments raised {type(error).__name__}. Pass plain data.")

    def _block(self, rule: str, message: str) -> None:
        self._faults.append({"rule": rule, "decision": "block", "message": message})

    def _bind(self, args: Sequence[object], kwargs: Mapping[str, object]) -> None:
        call, declared = self.call, self._tool.declared
        self._bound = bound = self._tool.binder.bind(args, kwargs)
        call["args"] = bound.args
        if types := [*sorted(self._tool.instance(bound)), *sorted(bound.encoder.types)]:
            call["types"] = types
        if defaulted := self._tool.binder.defaulted(bound.args):
            call["defaulted"] = defaulted
        if bound.encoder.secrets:
            call["declared"] = {**declared, "secret": [*declared.get("secret", ()), *bound.encoder.secrets]}
        if bound.fault:
            self._block("arguments", bound.fault)

    def _own_key(self, rehearsal: bool) -> str | None:
        try:
            return self._tool.operation_key(self._bound)
        except InputError:
            if rehearsal:
                return None
            raise

    def rehearsed(self) -> Call:
        self.driver = BLOCKING
        flow.drive(self.judge())
        return self.call

    # What the loop asks of a door

    async def judge(self) -> None:
        self.call["checks"] = self._faults or await run_checks(self.driver, self._tool.checks, self.call)

    def patience(self) -> float:
        run = context.RUN.get()
        return flow.seconds(run.wait if run else None)

    def warn(self, text: str) -> None:
        log.warning("%s", text)

    async def look_up(self, spec: ToolSpec, op: str) -> bool | None:
        if self._faults or self._as_lookup:
            return None
        name, key = self._key(spec, op) or (spec.get("key_argument", "operation_id"), op)
        with context.Acting(self.call["agent"], op):
            answer, error = await self._ask(spec, {**self._bound.named(), name: key}, key)
        if error is not None and not isinstance(error, Exception):
            raise error
        if error is not None or isinstance(answer, Refusal):
            why = answer.code if isinstance(answer, Refusal) else type(error).__name__
            self.warn(f"The lookup of `{spec['name']}` failed ({why}), so the outcome stays unknown.")
            return None
        final = spec.get("lookup_final", False)
        if fault := from_response(answer):
            return False if final and fault.status == 404 else None
        happened = lookups.happened(readable(answer), key, final=final)
        if happened and not isinstance(answer, bool) and not self._tool.mismatch(answer):
            self._found[op] = answer
        return happened

    async def _ask(self, spec: ToolSpec, values: dict[str, object], key: object) -> Ended:
        if (function := self._tool.find_lookup(spec["lookup"])) is None:
            return None, LookupError()
        args, kwargs = by_name(function, values, key)
        if tool := getattr(function, "__stayhand__", None):
            owner = (function.__self__,) if inspect.ismethod(function) else ()
            return await GuardedCall(tool, (*owner, *args), kwargs, as_lookup=True).follow_from(self.driver)
        attempts = Attempts({**spec, "effect": "read"})
        while True:
            answer, error = await self.driver.call_aside(function, args, kwargs)
            fault = from_response(answer) if error is None else from_exception(error)
            if fault is None or (pause := attempts.failed(fault)) is None:
                return answer, error
            await self.driver.sleep(pause)

    # The call itself

    async def follow(self) -> Ended:
        shared = None
        try:
            admitted = await self._admit()
            result, error = ended = admitted if isinstance(admitted, tuple) else await self._run(admitted)
            # A stream can be read only once, and a cancellation is meant for one caller.
            if not isinstance(result, Iterator) and not (error and passes_through(error)):
                shared = ended, self.summary
            return ended
        except BaseException:
            if not self._started and hasattr(self, "gate"):  # interrupted, perhaps with its intent on disk
                await self.driver.do(self.gate.stop, self.call)
            raise
        finally:
            flow.share(self, shared)
            context.LAST.set(self.summary)

    async def follow_from(self, driver: Driver) -> Ended:
        """`follow`, for a caller that may be of the other nature: a synchronous tool never blocks its loop."""
        if self._tool.is_async:
            ended, error = await driver.call(self.follow, (), {})
        else:
            ended, error = await driver.call_aside(lambda: flow.drive(self.follow()), (), {})
        return ended if isinstance(ended, tuple) else (None, error)

    async def _admit(self) -> ToolSpec | Ended:
        """The tool's spec if the call may run, or else how it has ended."""
        name = self._tool.name
        try:
            self.gate = self._tool.gate()
            if self._as_lookup:
                return await flow.admit_lookup(self) or (
                    Refusal(wording.refusal("BLOCKED", name, _NO_LOOKUP)),
                    None,
                )
            ruling = await flow.admit(self)
        except StayhandError as error:
            return Refusal(
                wording.refusal("BLOCKED", name, f"{error.message} [{error.code}]"), error=error
            ), None
        if ruling["status"] == "run":
            return ruling["spec"]
        if shared := await flow.twins_ending(self, ruling):
            ended, self.summary = cast("tuple[Ended, Json]", shared)
            return ended
        code, earlier = ruling["code"], ruling.get("earlierOp")
        if code == "ALREADY_DONE" and earlier in self._found:
            await self._record_found(ruling["spec"], earlier, {"outcome": "completed"})
            self.summary = None
        return Refusal(ruling["message"], code, ruling.get("requestId"), earlier), None

    def _key(self, spec: ToolSpec, op: str) -> tuple[str, object] | None:
        """The argument that carries the idempotency key, and the key: the caller's, or the operation's id."""
        if (name := spec.get("key_argument")) and self._tool.binder.accepts(name):
            return name, flow.key_for(self._bound.value(name), op)
        return None

    async def _run(self, spec: ToolSpec) -> Ended:
        tool, op = self._tool, self.call["op"]
        key = self._key(spec, op)
        attempts = Attempts(spec, keyed=key is not None)
        try:
            self._started = True
            while True:
                with context.Acting(self.call["agent"], op):
                    result, error = await self.driver.call(tool.function, *self._bound.fresh(key))
                content = readable(result) if error is None else text_of(error)
                if isinstance(result, Yielded):
                    result = (item for item in result)
                ended = result, error
                fault = (
                    _fault_in(spec, result, content)
                    if error is None
                    else from_exception(error, tool.definite)
                )
                if fault is None:
                    attempts.succeeded()
                    await self._record(spec, self._receipt(attempts.outcome(content), result))
                    return ended
                if (pause := attempts.failed(fault)) is None:
                    return await self._failed(spec, attempts, ended, content)
                await self.driver.sleep(pause)
        except BaseException:
            # Interrupted outside the function. The operation must not stay "running" for as long as this
            # process lives, and a caller that never learns of a success is likely to try again.
            outcome = attempts.outcome()
            if outcome["outcome"] == "completed":
                outcome["undelivered"] = True
            await self._record(spec, outcome)
            raise

    def _receipt(self, outcome: Outcome, result: object) -> Outcome:
        if wanted := self._tool.mismatch(result):
            outcome["mismatch"] = True
            self.warn(f"The result of `{self._tool.name}` breaks its annotation: it must be {wanted}.")
        if self._evidence:
            outcome["evidence"] = self._evidence(outcome.get("result"))
        return outcome

    async def _failed(self, spec: ToolSpec, attempts: Attempts, ended: Ended, content: object) -> Ended:
        op, error, outcome = self.call["op"], ended[1], attempts.outcome(content)
        words = attempts.words(op)
        await self._record(spec, outcome, words)
        if error is not None and passes_through(error):
            return ended
        if outcome["outcome"] == "unknown":
            happened = await flow.settle(self, spec, op)
            if happened is None:
                return Refusal(words, "OUTCOME_UNKNOWN", None, op, error), None
            if op in self._found:
                await self._record_found(spec, op, outcome)
                return self._found[op], None
            words = settled_words(self._tool.name, happened)
            self._summarise(spec, {**outcome, "outcome": "completed" if happened else "failed"}, words)
            if happened:
                return Refusal(words, "ALREADY_DONE", None, op, error), None
        if error is not None:
            if self._tool.returns_failures:
                return Refusal(words, "FAILED", None, op, error), None
            with suppress(AttributeError):  # an exception may be frozen
                error.add_note(words)
        return ended

    async def _record_found(self, spec: ToolSpec, op: str, outcome: Outcome) -> None:
        """What the lookup found becomes the operation's result, and a plan's evidence."""
        self.call["op"] = op
        found: Outcome = {**outcome, "outcome": "completed", "result": readable(self._found[op])}
        await self._record(spec, self._receipt(found, self._found[op]))

    async def _record(self, spec: ToolSpec, outcome: Outcome, advice: str | None = None) -> None:
        self._summarise(spec, outcome, advice)
        await flow.report(self, outcome)

    def _summarise(self, spec: ToolSpec, outcome: Outcome, advice: str | None) -> None:
        self.summary = {"id": self.call["op"], "tool": self._tool.name, "effect": spec["effect"], **outcome}
        self.summary.pop("result", None)
        if advice:
            self.summary["advice"] = advice


def _fault_in(spec: ToolSpec, result: object, content: object) -> Fault | None:
    """The failure that a result reports, although the function returned it."""
    if isinstance(result, Refusal) and result.code != "ALREADY_DONE":  # passed on from another tool
        return Fault("refused", definite=result.code != "OUTCOME_UNKNOWN", partial=True)
    return from_response(result) or broken_contract(spec.get("error_contract", ()), content)
