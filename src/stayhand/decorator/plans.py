"""Plans: named steps with dependencies, which can be run again until they are all done.

A plan keeps no state of its own. Each write has an operation key made of the plan's id and the step's name,
and its evidence is saved with its receipt, so there is no moment at which a step is done but not known to be.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from stayhand.calls.flow import drive
from stayhand.calls.python.refusal import Refusal
from stayhand.core import settings
from stayhand.core.errors import InputError, StayhandError
from stayhand.core.masking import mask
from stayhand.core.text import nearest
from stayhand.core.values import Json, canonical, check_name
from stayhand.decorator.blocking import BLOCKING, Driver
from stayhand.decorator.call import GuardedCall
from stayhand.decorator.tool import Tool
from stayhand.recovery.contracts import parsed
from stayhand.recovery.exceptions import passes_through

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
class Step:
    key: str
    tool: Tool
    owner: tuple[Any, ...]  # the `self` of a method
    args: Json | Callable[[Json], Json]
    after: list[str]
    requires: Callable[[Json], Any] | None
    keep: bool | list[str]

    def evidence(self, result: object) -> object:
        """What it keeps of its result, with secrets masked. Past the limit it keeps nothing."""
        if self.keep is False:
            return None
        if self.keep is not True:
            fields = parsed(result)
            result = {name: fields[name] for name in self.keep if isinstance(fields, dict) and name in fields}
        try:
            kept = mask(result, self.tool.declared.get("secret", ()))
            return kept if len(canonical(kept).encode()) <= MAX_EVIDENCE_BYTES else None
        except ValueError:  # NaN, or a lone surrogate
            return None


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


class Plan:
    def __init__(self, id: str) -> None:
        self.id = check_name(id, "plan's id")
        self._steps: dict[str, Step] = {}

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
        self._steps[name] = Step(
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
        return drive(self._run(BLOCKING))

    async def run_async(self) -> Report:
        from stayhand.decorator.awaiting import AWAITING

        return await self._run(AWAITING)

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

    async def _run(self, driver: Driver) -> Report:
        results: dict[str, StepResult] = {}
        for name in self._order():
            results[name] = await _advance(driver, self._steps[name], results)
        report = Report()
        for name in self._steps:
            getattr(report, results[name].state)[name] = results[name]
        return report


async def _advance(driver: Driver, step: Step, results: dict[str, StepResult]) -> StepResult:
    """`results` are those of the steps before it, in this run of the plan."""
    earlier = await _recall(driver, step)
    if earlier and (earlier.state != "unknown" or earlier.operation_id is None):
        return earlier
    for name in step.after:
        if results[name].state != "completed":
            said = f"It waits for `{name}`, which is {results[name].state.replace('_', ' ')}."
            return earlier or StepResult("not_started", said)
    # An unknown step is called again only so that its lookup can settle it; the gate will not repeat it.
    result = await _prepare_and_call(driver, step, {name: results[name].evidence for name in step.after})
    if result.resumed or (result.state != "completed" and result.operation_id is None):
        return await _recall(driver, step) or result
    return result


async def _recall(driver: Driver, step: Step) -> StepResult | None:
    """What another run of the plan did with this step, unless it is free to run."""
    # Arguments made from evidence may rightly differ from run to run, so only fixed ones are compared.
    fixed = None if callable(step.args) else step.args
    call = GuardedCall(step.tool, step.owner, fixed or {}, step.key).call
    call["key"] = step.key
    try:
        earlier = await driver.do(step.tool.gate().recall, call)
    except StayhandError as error:
        state: State = "failed" if error.code in ("BAD_INPUT", "TOO_LARGE") else "unknown"
        return StepResult(state, f"Its checkpoint cannot be read. {error}")
    if earlier is None or earlier["outcome"] == "failed":
        return None
    op = earlier["op"]
    if earlier["outcome"] == "running":
        return StepResult("unknown", "It is running elsewhere.", op)
    if earlier["outcome"] != "completed":
        return StepResult("unknown", f"Its outcome is unknown: see `stayhand operations resolve {op}`.", op)
    if fixed is not None and not earlier["identical"]:
        return StepResult("failed", "It was completed with other arguments. Give this plan its own id.", op)
    return StepResult("completed", None, op, evidence=earlier.get("evidence"), resumed=True)


async def _own_code(driver: Driver, function: Callable[[Json], Any], evidence: Json) -> Any:
    answer, error = await driver.call_aside(function, (evidence,), {})
    if error is not None:
        raise error
    return answer


async def _prepare_and_call(driver: Driver, step: Step, evidence: Json) -> StepResult:
    try:
        if step.requires:
            holds = await _own_code(driver, step.requires, evidence)
            if not holds or isinstance(holds, Refusal):
                return StepResult("failed", "Its prerequisite does not hold, so it did not run.")
        args = dict(await _own_code(driver, step.args, evidence) if callable(step.args) else step.args)
    except Exception as error:
        if passes_through(error):
            raise
        said = f"Its `requires` or `args` raised {type(error).__name__}, so it did not run."
        return StepResult("failed", said)

    path = GuardedCall(step.tool, step.owner, args, step.key, evidence=step.evidence)
    result, raised = await path.follow_from(driver)
    ended = path.summary
    if raised is not None and (ended is None or passes_through(raised)):
        raise raised
    if ended is None:
        assert isinstance(result, Refusal)
        state = _STATE_BY_CODE.get(result.code, "failed")
        if state == "completed":
            return StepResult(state, None, result.operation_id, resumed=True)
        return StepResult(state, str(result), result.operation_id, result.request_id)
    if ended["outcome"] != "completed":
        return StepResult(ended["outcome"], ended.get("advice"), ended["id"])
    kept = result if ended["effect"] == "read" else ended.get("evidence")
    return StepResult("completed", None, ended["id"], evidence=kept)
