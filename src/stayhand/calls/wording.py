"""What an agent reads when its call does not run: what was stopped, why, and what to do next.

It is made of our own words, the config's and a person's. It never quotes an argument or a result, which a
stranger may have written.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from stayhand.core.errors import StayhandError
from stayhand.core.verdicts import Check

if TYPE_CHECKING:
    from stayhand.calls.protocol import Call, Ruling

_NEXT = {
    "DENIED": "Do not retry it or reach the same end another way. Tell the user, and go on with other work.",
    "BLOCKED": "Do not try to get round this. Correct the call if it was mistaken; otherwise tell the user.",
    "PENDING": "Once a person has answered, call again with the same arguments. Meanwhile, do other work.",
    "DUPLICATE_CALL": "Use that call's result, and do not repeat it.",
    "ALREADY_DONE": "Treat it as done, and go on.",
    "OUTCOME_UNKNOWN": "Do not repeat or reword it. Tell the user: a person must check, then run "
    "`stayhand operations resolve {op} --happened` or `--did-not-happen`.",
}


def reasons(checks: list[Check], decision: str) -> str:
    return " ".join(dict.fromkeys(check["message"] for check in checks if check["decision"] == decision))


def refusal(code: str, tool: object, why: str, op: str | None = None) -> str:
    return f"{code}: Stayhand stopped {_name(tool)}, and it did not run. {why} {_NEXT[code].format(op=op)}"


def fault(call: Call, error: Exception) -> Ruling:
    """The ruling on a call that could not be judged. An unexpected error's text may hold arguments."""
    why = f"Stayhand could not check it ({type(error).__name__})."
    if isinstance(error, StayhandError):
        why = f"{error.message} [{error.code}]"
    message = refusal("BLOCKED", call.get("tool"), why)
    return {"status": "refuse", "op": call.get("op", ""), "code": "BLOCKED", "message": message}


def pending(tool: str, request: str, why: str) -> str:
    return (
        f"PENDING: Stayhand is holding {_name(tool)} for a person's approval (request {request}), "
        f"and it did not run. {why + ' ' if why else ''}{_NEXT['PENDING']}"
    )


def _name(tool: object) -> str:
    """A server chooses its tools' names, so only one that cannot carry a sentence is repeated."""
    plain = isinstance(tool, str) and len(tool) <= 128 and all(c.isalnum() or c in "_-./:" for c in tool)
    return f"the call to `{tool}`" if plain else "this call"
