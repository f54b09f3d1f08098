"""What follows each attempt at a call. It does no I/O, so every door drives the same rules:

    attempts = Attempts(ruling["spec"])
    while fault := run_the_tool():
        if (pause := attempts.failed(fault)) is None:
            break
        sleep(pause)
    else:
        attempts.succeeded()
    gate.after(call, attempts.outcome(result))

An unknown outcome is recorded first, and only then looked up, so a crash in the lookup loses nothing.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import Literal

from stayhand.core.text import visible
from stayhand.core.tools import ToolSpec
from stayhand.core.values import MISSING
from stayhand.recovery.failures import TRANSIENT, Fault
from stayhand.recovery.outcome import UNCLEAR, Outcome
from stayhand.recovery.retries import DEFAULT_DEADLINE, MAX_ATTEMPTS, backoff

_LATER = "Try again later."
# For each kind of failure: what happened, and what to do about it.
_WORDS = {
    "timeout": ("it timed out", _LATER),
    "connection": ("the connection failed", _LATER),
    "server": ("the server had an error", _LATER),
    "rate_limit": ("it met a rate limit", _LATER),
    "too_large": ("its reply was too large", "Ask for less."),
    "not_sent": ("the request was not sent", _LATER),
    "auth": ("authentication failed", "Ask the user to sign in again or renew the tool's credentials."),
    "permission": ("permission was denied", "Ask the user to grant access. Do not try other credentials."),
    "payment": ("payment was declined or is due", "Tell the user. Do not try another amount or account."),
    "input": ("the input was invalid", "Correct the arguments before calling again."),
    "not_found": ("what it names was not found", "Check the arguments before calling again."),
    "conflict": ("it conflicts with the current state", "Read the current state before calling again."),
    "schema": ("the reply broke its schema", "Ask the user to check the tool and the service behind it."),
    "application": ("the reply reports an error", "Read the error before calling again."),
    "declared": ("the tool reports that it had no effect", "Read the error before calling again."),
    "refused": ("a call that it made was stopped", "Read that refusal before calling again."),
    "control": ("the tool handed control back", "Call it again when it can go on."),
    "interrupted": ("it was interrupted", _LATER),
    UNCLEAR: ("the reply reports an error", "Read the error before calling again."),
    "error": ("the tool raised an error", "Tell the user if it happens again."),
}


def _chance() -> float:
    return os.urandom(1)[0] / 255


class Attempts:
    """The attempts at one operation. `keyed` says whether the tool receives the same key each time."""

    __slots__ = ("_chance", "_clock", "_ends", "_left", "_out_of_time", "_spec", "_succeeded", "faults")

    def __init__(
        self,
        spec: ToolSpec,
        *,
        keyed: bool = False,
        clock: Callable[[], float] = time.monotonic,
        chance: Callable[[], float] = _chance,
    ) -> None:
        repeatable = spec["effect"] == "read" or (spec["effect"] == "idempotent" and keyed)
        self._spec, self._clock, self._chance = spec, clock, chance
        self._left = min(spec.get("attempts", MAX_ATTEMPTS), MAX_ATTEMPTS) if repeatable else 1
        self._ends = clock() + spec.get("deadline", DEFAULT_DEADLINE)
        self._succeeded = self._out_of_time = False
        self.faults: list[Fault] = []

    def failed(self, fault: Fault) -> float | None:
        """Note a failed attempt. Returns the seconds to wait before the next, or None if it was the last."""
        self.faults.append(fault)
        self._left -= 1
        if self._left <= 0 or fault.kind not in TRANSIENT:
            return None
        pause = backoff(len(self.faults), fault.wait, self._chance())
        self._out_of_time = self._clock() + pause > self._ends
        return None if self._out_of_time else pause

    def succeeded(self) -> None:
        self._succeeded = True

    @property
    def state(self) -> Literal["completed", "failed", "unknown"]:
        if self._succeeded:
            return "completed"
        # A definite failure speaks for its own attempt, and not for an earlier one that may have landed.
        proven = bool(self.faults) and all(fault.definite for fault in self.faults)
        return "failed" if proven or self._spec["effect"] == "read" else "unknown"

    def outcome(self, result: object = None) -> Outcome:
        """What to tell the gate. `result` is what the model will read, or `MISSING` if that is unreadable."""
        outcome: Outcome = {"outcome": self.state}
        if result is MISSING:
            outcome["unseen"] = True
        elif result is not None:
            outcome["result"] = result
        last = self.faults[-1] if self.faults else None
        if self._succeeded or (last and _replied(last)):
            outcome["transport"] = "replied"
        elif last and last.kind in ("not_sent", "timeout", "connection", "interrupted"):
            outcome["transport"] = "not_sent" if last.kind == "not_sent" else "lost"
        if last:
            outcome["failures"] = [fault.to_json() for fault in self.faults]
            if self.state == "failed" and any(fault.partial for fault in self.faults):
                outcome["uncertain"] = True
        return outcome

    def words(self, op: str) -> str:
        """For the agent, when the call did not complete: what happened and what to do. It quotes nothing."""
        tool, last = visible(self._spec["name"]), self.faults[-1]
        if self.state == "unknown":
            doubt = next(fault for fault in self.faults if not fault.definite)
            return (
                f"OUTCOME_UNKNOWN: Stayhand cannot tell whether `{tool}` took effect: "
                f"{_cause(doubt)}. It may have happened, "
                "so it was not repeated. Do not call it again, even reworded. Tell the user to check, and to "
                f"run `stayhand operations resolve {op} --happened` or `--did-not-happen`."
            )
        count = f" after {len(self.faults)} attempts" if len(self.faults) > 1 else ""
        advice = _WORDS.get(last.kind, _WORDS["error"])[1]
        if last.kind in TRANSIENT and last.wait:
            advice = f"Try again in {min(last.wait, 10**9):,.0f} seconds or later."
        late = " Waiting to retry would have passed its deadline." if self._out_of_time else ""
        return f"FAILED: `{tool}` failed{count}: {_cause(last)}.{late} {advice}"


def _replied(fault: Fault) -> bool:
    by_contract = (fault.error or "").startswith("contract:")
    return by_contract or fault.status is not None or fault.kind in ("application", "schema", UNCLEAR)


def _cause(fault: Fault) -> str:
    status = f" (HTTP {fault.status})" if fault.status and fault.status > 0 else ""
    return _WORDS.get(fault.kind, _WORDS["error"])[0] + status


def settled_words(tool: str, happened: bool) -> str:
    """For the agent, when the tool's lookup has settled the call that it just made."""
    if happened:
        return (
            f"ALREADY_DONE: `{visible(tool)}` took effect. Its reply was lost, but its lookup found it. "
            "Do not call it again; go on with the next step."
        )
    return f"FAILED: `{visible(tool)}` did not take effect, as its lookup confirms. It is safe to call again."
