"""Checks that a user writes as Python functions."""

from __future__ import annotations

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

from stayhand.calls.protocol import Call
from stayhand.core import settings
from stayhand.core.errors import ConfigError
from stayhand.core.values import Json
from stayhand.core.verdicts import Check
from stayhand.decorator.blocking import Driver
from stayhand.decorator.values import copied

_SAID = {"ask": "asks a person about this call", "block": "forbids this call"}


class CallView:
    """What a check is shown. Its `args` are a copy, so a check cannot change what runs."""

    __slots__ = ("agent", "args", "run", "subject", "tool")

    def __init__(self, call: Call) -> None:
        self.tool, self.agent, self.run = call["tool"], call["agent"], call["run"]
        self.subject = call.get("subject")
        self.args: Json = copied(call["args"])


class PythonCheck:
    def __init__(self, function: Callable[[CallView], Any], name: str | None = None, tool: Any = "*") -> None:
        if not callable(function):
            raise ConfigError("A check must be a function that takes the call. Use @project.check on one.")
        self.function = function
        self.name = settings.text(name or getattr(function, "__name__", "check"), "a check's name")
        self._tools = settings.texts(tool, "a check's tool")

    def applies(self, tool: str) -> bool:
        return any(fnmatchcase(tool, pattern) for pattern in self._tools)

    def judge(self, answer: Any, error: BaseException | None, place: int) -> list[Check]:
        """A check can only object. Anything but a plain answer blocks, as an error is never a yes."""
        decision: Any
        decision, message = answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, None)
        if error is not None:
            decision = "block"
            message = f"The check `{self.name}` raised {type(error).__name__}. Fix the check."
        elif decision is None or decision is True or (isinstance(decision, str) and decision == "allow"):
            return []
        elif decision is False:
            decision = "block"
        elif not isinstance(decision, str) or decision not in _SAID:
            decision = "block"
            message = f'The check `{self.name}` must return None, "allow", "ask" or "block". Fix the check.'
        said = str(message) if message else f"The check `{self.name}` {_SAID[decision]}."
        # Two checks may share a name, as lambdas do, and an approval of one must not cover the other.
        return [
            {"rule": self.name, "decision": decision, "message": said, "id": f"python:{self.name}:{place}"}
        ]


async def run_checks(driver: Driver, checks: list[PythonCheck], call: Call) -> list[Check]:
    said = []
    for place, check in enumerate(checks):
        if check.applies(call["tool"]):
            namesakes = sum(other.name == check.name for other in checks[:place])
            answer, error = await driver.call_aside(check.function, (CallView(call),), {})
            if error is not None and not isinstance(error, Exception):
                raise error
            said += check.judge(answer, error, namesakes)
    return said
