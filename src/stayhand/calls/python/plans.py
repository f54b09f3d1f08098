"""Plans: named steps with dependencies, which can be run again until they are all done.

A plan keeps no state of its own. Each write has an operation key made of the plan's id and the step's name,
and its evidence is saved with its receipt, so there is no moment at which a step is done but not known to be.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from stayhand.calls.python import context
from stayhand.calls.python.blocking import SYNC, SyncDoor, drive
from stayhand.calls.python.decorator import Tool
from stayhand.calls.python.path import new_call
from stayhand.calls.python.refusal import Refusal
from stayhand.core import settings
from stayhand.core.errors import InputError, StayhandError
from stayhand.core.masking import mask
from stayhand.core.text import nearest
from stayhand.core.values import Json, canonical, check_name
from stayhand.recovery.contracts import parsed

MAX_EVIDENCE_BYTES = 8 * 1024

State = Literal["completed", "failed", "unknown", "not_started"]
_STATE_BY_CODE: dict[str, State] = {
    "ALREADY_DONE": "completed",
    "OUTCOME_UNKNOWN": "unknown",
    "DUPLICATE_CALL": "unknown",
    "PENDING": "not_started",
}


@dataclass(frozen=True)
class StepResult:
    state: State
    reason: str | None = None  # why it is not completed
    operation_id: str | None = None
    request_id: str | None = None
    evidence: Any = None  # what later steps are given: a read's result, or what was kept of a write's
    resumed: bool = False  # it was completed by an earlier run of the plan


@dataclass(frozen=True)
class Report:
    """Each step under its name, in the order of the plan."""

    completed: dict[str, StepResult] = field(default_factory=dict)
    failed: dict[str, StepResult] = field(default_factory=dict)
    unknown: dict[str, StepResult] = field(default_factory=dict)
    not_started: dict[str, StepResult] = field(default_factory=dict)

    @property
    def done(self) -> bool:
        return not (self.failed or self.unknown or self.not_started)


@dataclass(frozen=True)
class _Step:
    key: str
    tool: Tool
    owner: tuple[Any, ...]  # the `self` of a method
    args: Json | Callable[[Json], Json]
    after: list[str]
    requires: Callable[[Json], Any] | None
    keep: bool | list[str]


class Plan:
    def __init__(self, id: str) -> None:
        self.id = check_name(id, "plan's id")
        self._steps: dict[str, _Step] = {}

    def step(
        self,
        name: str,
        tool: Callable[..., Any],
        args: Json | Callable[[Json], Json] | None = None,
        *,
        after: str | Iterable[str] = (),
        requires: Callable[[Json], Any] | None = None,
        keep: bool | str | list[str] = False,
    ) -> Plan:
        """Add one call of a guarded tool.

        `args` and `requires` may be functions of the evidence of the steps in `after`, by name. `requires`
        must return True just before the step runs. `keep` names the fields of a write's result to save as
        its evidence, or is True for all of it.
        """
        if check_name(name, "step's name") in self._steps:
            raise InputError("BAD_INPUT", f"The plan already has a step `{name}`. Give each its own name.")
        guarded = getattr(tool, "__stayhand__", None)
        if not isinstance(guarded, Tool):
            raise InputError("BAD_INPUT", f"Step `{name}` needs a function decorated with @project.tool.")
        if not (isinstance(args, dict | None) or callable(args)):
            raise InputError("BAD_INPUT", f"The arguments of step `{name}` must be a dict, or a function.")
        self._steps[name] = _Step(
            key=check_name(f"plan:{canonical([self.id, name])}", "plan's id with a step's name"),
            tool=guarded,
            owner=(tool.__self__,) if inspect.ismethod(tool) else (),
            args=args or {},
            after=[after] if isinstance(after, str) else list(after),
            requires=requires,
            keep=keep if isinstance(keep, bool) else settings.texts(keep, f"step {name}.keep"),
        )
        return self

    def run(self) -> Report:
        """Run every step that can run and has not completed, one at a time."""
        return drive(self._run(SYNC))

    async def run_async(self) -> Report:
        from stayhand.calls.python.awaiting import ASYNC

        return await self._run(ASYNC)

    def _order(self) -> list[str]:
        from graphlib import CycleError, TopologicalSorter

        for name, step in self._steps.items():
            for missing in set(step.after) - self._steps.keys():
                hint = f"Did you mean `{nearest(missing, self._steps)}`?"
                raise InputError(
                    "BAD_INPUT", f"Step `{name}` comes after `{missing}`, which is no step. {hint}"
                )
        try:
            return list(
                TopologicalSorter({name: step.after for name, step in self._steps.items()}).static_order()
            )
        except CycleError as error:
            loop = " -> ".join(error.args[1])
            raise InputError("BAD_INPUT", f"The steps wait for each other: {loop}. Remove one.") from None

    async def _run(self, door: SyncDoor) -> Report:
        results: dict[str, StepResult] = {}
        for name in self._order():
            results[name] = await _advance(door, self._steps[name], results)
        report = Report()
        for name in self._steps:
            getattr(report, results[name].state)[name] = results[name]
        return report


async def _recall(door: SyncDoor, step: _Step) -> StepResult | None:
    """What an earlier run of the plan did with this step, unless it is free to run."""
    call = {**new_call(step.tool.name, {}), "key": step.key, "declared": step.tool.declared}
    try:
        earlier = await door.do(step.tool.gate().recall, call)
    except StayhandError as error:
        return StepResult("unknown", f"Its checkpoint cannot be read. {error}")
    if earlier is None or earlier["outcome"] == "failed":
        return None
    if earlier["outcome"] == "completed":
        return StepResult("completed", None, earlier["op"], evidence=earlier.get("evidence"), resumed=True)
    if earlier["outcome"] == "running":
        return StepResult("unknown", "It is running elsewhere.", earlier["op"])
    said = f"Its outcome is unknown. Settle it with `stayhand operations resolve {earlier['op']}`."
    return StepResult("unknown", said, earlier["op"])


async def _advance(door: SyncDoor, step: _Step, results: dict[str, StepResult]) -> StepResult:
    earlier = await _recall(door, step)
    if earlier and (earlier.state == "completed" or earlier.operation_id is None):
        return earlier
    for name in step.after:
        if results[name].state != "completed":
            said = f"It waits for `{name}`, which is {results[name].state.replace('_', ' ')}."
            return earlier or StepResult("not_started", said)
    evidence = {name: results[name].evidence for name in step.after}
    # An unknown step is called again only so that its lookup can settle it; the gate will not repeat it.
    result = await _prepare_and_call(door, step, evidence)
    if earlier and result.state != "completed" and result.operation_id is None:
        return await _recall(door, step) or result
    return result


async def _own_code(door: SyncDoor, function: Callable[[Json], Any], evidence: Json) -> Any:
    answer, error = await door.call_aside(function, (evidence,), {})
    if error is not None:
        raise error
    return answer


async def _prepare_and_call(door: SyncDoor, step: _Step, evidence: Json) -> StepResult:
    try:
        if step.requires:
            holds = await _own_code(door, step.requires, evidence)
            if not holds or isinstance(holds, Refusal):
                return StepResult("failed", "Its prerequisite does not hold, so it did not run.")
        args = dict(await _own_code(door, step.args, evidence) if callable(step.args) else step.args)
    except Exception as error:
        return StepResult(
            "failed", f"Its `requires` or `args` raised {type(error).__name__}, so it did not run."
        )

    seen: list[Json | None] = [None]
    token = context.KEY.set(context.Keyed(step.key, partial(_evidence, step)))
    try:
        call = door.call if step.tool.is_async else door.call_aside
        result, raised = await call(_reporting(step.tool, seen), step.owner, args)
    finally:
        context.KEY.reset(token)
    last = seen[0]
    if raised is not None and (last is None or not isinstance(raised, Exception) or _is_pause(last)):
        raise raised
    if last is not None:
        if last["outcome"] != "completed":
            return StepResult(last["outcome"], last["advice"], last["id"])
        kept = result if last["effect"] == "read" else last.get("evidence")
        return StepResult("completed", None, last["id"], evidence=kept)
    state = _STATE_BY_CODE.get(result.code, "failed")
    if state == "completed":
        return await _recall(door, step) or StepResult(state, None, result.operation_id, resumed=True)
    return StepResult(state, str(result), result.operation_id, result.request_id)


def _is_pause(last: Json) -> bool:
    return any(failure["kind"] == "control" for failure in last.get("failures", ()))


def _reporting(tool: Tool, seen: list[Json | None]) -> Callable[..., Any]:
    """The tool, leaving how it ended in `seen`, since it may run in a context of its own."""
    function = tool.plainly()

    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        finally:
            seen[0] = context.last_operation()

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        try:
            return await function(*args, **kwargs)
        finally:
            seen[0] = context.last_operation()

    return call_async if tool.is_async else call


def _evidence(step: _Step, result: Any) -> Any:
    """What a step keeps of its result, with secrets masked. Past the limit it keeps nothing."""
    if step.keep is False:
        return None
    if step.keep is not True:
        fields = parsed(result)
        result = {name: fields[name] for name in step.keep if isinstance(fields, dict) and name in fields}
    try:
        kept = mask(result, step.tool.declared.get("secret", ()))
        return kept if len(canonical(kept).encode()) <= MAX_EVIDENCE_BYTES else None
    except ValueError:  # NaN, or a lone surrogate
        return None
