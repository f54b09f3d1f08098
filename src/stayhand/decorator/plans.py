"""Plans: named steps with dependencies, which can be run again until they are all done.

A plan keeps no state of its own. Each write has an operation key made of the plan's id and the step's name,
and its evidence is saved with its receipt, so there is no moment at which a step is done but not known to be.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from stayhand.core import settings
from stayhand.core.errors import InputError
from stayhand.core.text import nearest
from stayhand.core.values import Json, canonical, check_name
from stayhand.decorator.blocking import BLOCKING, Driver, drive
from stayhand.decorator.decorator import Tool
from stayhand.decorator.steps import Step, StepResult, advance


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
            results[name] = await advance(driver, self._steps[name], results)
        report = Report()
        for name in self._steps:
            getattr(report, results[name].state)[name] = results[name]
        return report
