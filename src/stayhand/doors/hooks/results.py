"""What a host reports of a call, as the outcome that the gate stores."""

from __future__ import annotations

from stayhand.hosts.event import Event, strings
from stayhand.recovery.outcome import NOT_STARTED, Outcome

ABANDONED: Outcome = {
    "outcome": "unknown",
    "transport": "lost",
    "failures": [{"kind": "abandoned"}],
    "uncertain": True,
}


def of_builtin(event: Event, *, labelled: bool) -> Outcome:
    """Its result is free text: `stdout` is the host's wrapping, and no field that could vouch for a value."""
    outcome: Outcome = {"outcome": "failed" if event.error else "completed"}
    if event.error == "declined":
        return NOT_STARTED
    if event.error:  # a command that fails has still run, and still counts against a cap
        outcome |= {"failures": [{"kind": "error"}], "uncertain": True}
    if labelled and (text := "\n".join(strings(event.result))):
        outcome["result"] = text
    return outcome


def of_server(event: Event) -> Outcome:
    """An MCP tool's. The gate makes a failure of an unknown outcome that was only a read's."""
    from stayhand.doors.mcp.proxy.results import readable
    from stayhand.recovery import failures

    result = event.result
    blocks = isinstance(result, list) and all(isinstance(each, dict) and "type" in each for each in result)
    result = {"content": result} if blocks else result
    whole = isinstance(result, dict) and isinstance(result.get("content"), list)
    shown = readable({"result": result}) if whole else result
    if event.error == "declined" or not (event.error or (whole and result.get("isError"))):
        return {**of_builtin(event, labelled=False), "result": shown}
    text = "\n".join(strings(shown))
    fault = failures.Fault("interrupted") if event.error == "lost" else failures.from_text(text, event.args)
    return {
        "outcome": "failed" if fault.definite else "unknown",
        "failures": [fault.to_json()],
        "uncertain": fault.partial,
        "result": text,
    }
