"""One call of a guarded function as the gate sees it: who makes it, its frozen arguments and its checks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from stayhand.calls.protocol import Call
from stayhand.core.errors import InputError
from stayhand.core.ids import ordered_id
from stayhand.core.values import Json, check_arguments
from stayhand.core.verdicts import Check
from stayhand.decorator import context
from stayhand.decorator.binding import Bound
from stayhand.decorator.blocking import BLOCKING, Driver, drive
from stayhand.decorator.checks import PythonCheck, run_checks

if TYPE_CHECKING:
    from stayhand.decorator.decorator import Tool

_STRAY = (
    "This thread outlived the run that started it while a run for another subject is open, so it is not "
    "clear whom the call serves. Open a run in the thread, or pass its work through `run.wrap`."
)


def new_call(tool: str, args: Json) -> Call:
    """A call as the caller's context would make it."""
    op, run = ordered_id("op"), context.RUN.get()
    if run is None:
        agent, id = context.default_agent(), context.default_run()
        return {"op": op, "tool": tool, "args": args, "agent": agent, "run": id}
    return {"op": op, "tool": tool, "args": args, "agent": run.agent, "run": run.id, "subject": run.subject}


class Invocation:
    """What is wrong with the arguments becomes a blocking check, so that it is refused and recorded as any is.

    A `rehearsal` has no context objects, and so no operation key that would come from one.
    """

    __slots__ = ("bound", "call", "faults", "tool")

    def __init__(
        self, tool: Tool, args: Any, kwargs: Json, key: str | None = None, *, rehearsal: bool = False
    ) -> None:
        self.tool = tool
        self.call = new_call(tool.name, {})
        self.call["declared"] = tool.declared
        self.bound: Bound
        self.faults: list[Check] = []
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
        self.faults.append({"rule": rule, "decision": "block", "message": message})

    def _bind(self, args: Any, kwargs: Json) -> None:
        call, declared = self.call, self.tool.declared
        self.bound = bound = self.tool.binder.bind(args, kwargs)
        call["args"] = bound.args
        if types := [*sorted(self.tool.instance(bound)), *sorted(bound.encoder.types)]:
            call["types"] = types
        if defaulted := self.tool.binder.defaulted(bound.args):
            call["defaulted"] = defaulted
        if bound.encoder.secrets:
            call["declared"] = {**declared, "secret": [*declared.get("secret", ()), *bound.encoder.secrets]}
        if bound.fault:
            self._block("arguments", bound.fault)

    def _own_key(self, rehearsal: bool) -> str | None:
        try:
            return self.tool.operation_key(self.bound)
        except InputError:
            if rehearsal:
                return None
            raise

    async def checked(self, driver: Driver) -> Call:
        """The call, with what the project's Python checks say of it now."""
        self.call["checks"] = self.faults or await run_checks(driver, self.tool.checks, self.call)
        return self.call


def rehearse(tool: Tool | str, args: Json, checks: list[PythonCheck], instead: Any) -> Call:
    """The call that named arguments would make, with some of its fields replaced by those of `instead`."""
    if isinstance(tool, str) or not isinstance(args, dict):
        call = new_call(tool if isinstance(tool, str) else tool.name, check_arguments(args))
        call.update(instead)
        return {**call, "checks": drive(run_checks(BLOCKING, checks, call))}
    invocation = Invocation(tool, (), tool.binder.with_context(args), rehearsal=True)
    invocation.call.update(instead)
    return drive(invocation.checked(BLOCKING))
