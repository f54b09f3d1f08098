"""Settling an unknown write by asking another tool of the same server."""

from __future__ import annotations

from stayhand.calls.attempts import Attempts
from stayhand.calls.protocol import Call
from stayhand.core.errors import StayhandError
from stayhand.core.tools import ToolSpec
from stayhand.core.values import Json
from stayhand.doors.mcp.proxy import results, wire
from stayhand.doors.mcp.proxy.arguments import with_key
from stayhand.doors.mcp.proxy.catalog import envelope
from stayhand.doors.mcp.proxy.session import Session
from stayhand.doors.mcp.proxy.workers import log
from stayhand.recovery import lookups
from stayhand.recovery.failures import Fault

LOOKUP_SECONDS = 10


def settle(session: Session, request: Json, call: Call, spec: ToolSpec, op: str) -> bool | None:
    """Whether the operation happened, as now recorded; or None, which leaves it to a person."""
    if "lookup" not in spec or session.upstream.gone:
        return None
    if "key_argument" not in spec:
        log(f"The lookup of {call['tool']} needs a key_argument to find a call by. Add one to the config.")
        return None
    key = with_key(call["args"], spec, op)[spec["key_argument"]]
    try:
        query = session.new_call(spec["lookup"], {}, request)
        query["args"] = {_parameter(query["definition"], spec["key_argument"]): key}
        if (result := _run(session, request, query)) is None:
            return None
        answer = results.body(result)
        happened = lookups.happened(answer, key, final=spec.get("lookup_final", False), foreign=True)
        if happened is not None:
            session.gate.settle(call, op, happened)
    except StayhandError as error:
        log(f"The lookup did not settle {op}. {error.message}")
        return None
    return happened


def _parameter(definition: Json, usual: str) -> str:
    """The lookup takes the key under the write's name for it, or as its only parameter."""
    names = list(wire.part(definition.get("inputSchema"), "properties"))
    return names[0] if len(names) == 1 else usual


def _run(session: Session, request: Json, query: Call) -> Json | None:
    """A lookup is a call like any other, but nobody is asked about it and the model never reads it."""
    gate = session.gate
    ruling = gate.before(query) if gate.check(query)["decision"] == "allow" else None
    if ruling is None or ruling["status"] != "run":
        gate.stop(query)
        log(f"The lookup {query['tool']} is not allowed to run unasked. Name a tool that only reads.")
        return None
    query["op"], spec = ruling["op"], ruling["spec"]
    attempts = Attempts(spec)
    result = None
    if spec["effect"] != "read":
        log(f'The lookup {query["tool"]} is not a read. If it only reads, give it effect = "read".')
        attempts.failed(Fault("not_sent", definite=True))
    else:
        params = {**envelope(request), "name": query["tool"], "arguments": query["args"]}
        reply = session.upstream.ask(wire.CALL, params, LOOKUP_SECONDS, spec["input_schema"])
        if fault := results.fault_in(reply, spec, query["args"]):
            attempts.failed(fault)
        else:
            attempts.succeeded()
            result = reply.message["result"]
    gate.after(query, attempts.outcome())
    return result
