"""The Python door: tools, runs, checks and plans. The machinery loads on first use, as hooks need none."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

if TYPE_CHECKING:
    from stayhand.calls.protocol import Call, Gate
    from stayhand.core.values import Json
    from stayhand.decorator.checks import PythonCheck
    from stayhand.decorator.context import Run
    from stayhand.decorator.plans import Plan

F = TypeVar("F", bound=Callable[..., Any])


class Toolbox:
    def __init__(self, gate_factory: Callable[[], Gate]) -> None:
        self._get_gate = gate_factory
        self._guarded: dict[str, Any] = {}
        self._python_checks: list[PythonCheck] = []

    @overload
    def tool(self, function: F, /, **options: Any) -> F: ...
    @overload
    def tool(self, /, **options: Any) -> Callable[[F], F]: ...
    def tool(self, function: Any = None, /, **options: Any) -> Any:
        """Guard a function. A call returns its result, or a `Refusal` if it was stopped.

        The options are the keys of `[tools.NAME]` (`effect`, `ask`, `origin`, `trusted`, `wait`, `lookup`
        and so on), and `name`, `raises`, `on_refusal`, `on_failure`, `definite`, `context`, `instance` and
        `operation_key`.
        """
        if function is None:
            return lambda function: self.tool(function, **options)
        from stayhand.decorator.call import guarded
        from stayhand.decorator.tool import Tool

        tool = Tool(function, options, self._get_gate, self._python_checks, self._guarded)
        self._guarded[tool.name] = wrapped = guarded(tool)
        return wrapped

    def run(
        self,
        agent: str | None = None,
        prompt: str | None = None,
        *,
        id: str | None = None,
        subject: str | None = None,
        prompt_trusted: bool = True,
        wait: bool | float | None = None,
        parent: str | bool = True,
    ) -> Run:
        """A run, for `with` or `async with`. An `id` carries one on; `wait` limits its calls' waiting.

        Inside another run it is that run's sub-agent, unless `parent` is False or the id of a different run.
        """
        from stayhand.decorator.context import Run

        return Run(self._get_gate, agent, prompt, id, subject, prompt_trusted, wait, parent)

    @overload
    def check(self, name: str, args: Json | None = None, /, **where: str | None) -> Json: ...
    @overload
    def check(self, function: F, /, *, tool: str | list[str] = "*", name: str | None = None) -> F: ...
    @overload
    def check(self, /, *, tool: str | list[str] = "*", name: str | None = None) -> Callable[[F], F]: ...
    def check(self, what: Any = None, args: Json | None = None, /, **options: Any) -> Any:
        """With a function, add it as a check on calls. With a tool's name, the same as `dry_run`.

        A check takes the call (`tool`, `args`, `agent`, `run`, `subject`) and returns None, "ask" or
        "block", or one of those and a message. One that raises blocks.
        """
        if what is None:
            return lambda function: self.check(function, **options)
        if isinstance(what, str):
            return self.dry_run(what, args, **options)
        from stayhand.decorator.checks import PythonCheck

        self._python_checks.append(PythonCheck(what, **options))
        return what

    def dry_run(
        self,
        tool: str,
        args: Json | None = None,
        *,
        run: str | None = None,
        agent: str | None = None,
        subject: str | None = None,
        key: str | None = None,
    ) -> Json:
        """What would be decided of a call now, as `{decision, checks}`. It runs and writes nothing."""
        call = self._rehearse(tool, args, run=run, agent=agent, subject=subject, key=key)
        return dict(self._get_gate().check(call))

    def request(self, tool: str, args: Json | None = None, *, key: str | None = None) -> str | None:
        """If a call would wait for a person, put it in the inbox and return the request's id. It never runs.

        None means that there is nothing to wait for: the call would run, or be refused, at once.
        """
        gate, call = self._get_gate(), self._rehearse(tool, args, key=key)
        if gate.check(call)["decision"] != "ask":
            return None
        ruling = gate.before(call)
        gate.stop(call)
        return ruling["requestId"] if ruling["status"] == "wait" else None

    def plan(self, id: str) -> Plan:
        """Named steps with dependencies. Running a plan of the same id again, anywhere, resumes it."""
        from stayhand.decorator.plans import Plan

        return Plan(id)

    def _rehearse(self, name: str, args: Json | None, **instead: str | None) -> Call:
        from stayhand.decorator.call import rehearse

        tool = self._guarded[name].__stayhand__ if name in self._guarded else None
        given = {field: value for field, value in instead.items() if value is not None}
        return rehearse(tool or name, {} if args is None else args, self._python_checks, cast("Call", given))
