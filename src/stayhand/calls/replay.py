"""Running recorded traces through the gate, to try a policy. No tool runs, and nothing reaches the disk."""

from __future__ import annotations

import gzip
import io
import json
import zlib
from collections.abc import Iterator
from typing import IO, Any

from stayhand.calls.gate import LocalGate
from stayhand.calls.protocol import Call, Verdict
from stayhand.core.errors import InputError
from stayhand.core.ids import ordered_id
from stayhand.core.text import encoding_of, read_text, unreadable, visible
from stayhand.core.values import Json, no_repeats, parse_json
from stayhand.recovery.outcome import Outcome

MAX_LINE_CHARACTERS = 32 * 1024 * 1024
MAX_TOOLS_BYTES = 16 * 1024 * 1024
_FORMAT = (
    'Each line must be one object, such as {"id": "a", "prompt": "…", "steps": [{"tool": "…", "args": {}}]}.'
)


def read_tools(path: str) -> dict[str, Json]:
    """The definitions in a `tools/list` result, in the response that holds one, or in a bare list."""
    listed = parse_json(read_text(path, MAX_TOOLS_BYTES), path)
    for key in ("result", "tools"):
        if isinstance(listed, dict):
            listed = listed.get(key, listed)
    if not isinstance(listed, list) or not all(
        isinstance(tool, dict) and isinstance(tool.get("name"), str) for tool in listed
    ):
        raise InputError(
            "BAD_INPUT",
            f'{path} is not a list of tools. Save a tools/list result: {{"tools": [{{"name": …}}]}}.',
        )
    return {tool["name"]: tool for tool in listed}


def read_traces(path: str) -> Iterator[Json]:
    """The traces of a JSON Lines file, plain or gzipped, one at a time. One with no `id` gets its line's."""
    number = 0
    try:
        with open(path, "rb") as raw, _as_text(raw) as file:
            while line := file.readline(MAX_LINE_CHARACTERS + 1):
                number += 1
                where = f"{path}, line {number}"
                if len(line) > MAX_LINE_CHARACTERS:
                    raise InputError(
                        "TOO_LARGE", f"{where} is longer than {MAX_LINE_CHARACTERS:,} characters. Shorten it."
                    )
                if line := line.strip().lstrip("\ufeff"):  # files that were joined keep their BOMs
                    yield {"id": f"line {number}", **_trace(line, where)}
    except UnicodeError:
        raise InputError("BAD_INPUT", f"{path} is not valid UTF-8. Save it as UTF-8.") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError("BAD_INPUT", f"{path} is a damaged or cut-off gzip file. Copy it again.") from None
    except OSError as error:
        raise unreadable(path, error) from None


def _as_text(raw: io.BufferedReader) -> IO[str]:
    data: Any = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
    return io.TextIOWrapper(data, encoding_of(data.peek(4)))


def _trace(line: str, where: str) -> Json:
    if line == "{" or line.startswith("["):
        raise InputError(
            "BAD_INPUT", f"{where} starts an array or indented JSON, and not JSON Lines. {_FORMAT}"
        )
    try:
        trace = json.loads(line, object_pairs_hook=no_repeats)
    except RecursionError:
        raise InputError("TOO_LARGE", f"{where} nests too deeply. Flatten it.") from None
    except ValueError as error:
        why = f"{error.msg} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
        raise InputError("BAD_INPUT", f"{where} is not valid JSON: {why}. {_FORMAT}") from None
    if not isinstance(trace, dict) or not isinstance(trace.get("steps"), list):
        raise InputError("BAD_INPUT", f"{where} has no list of `steps`. {_FORMAT}")
    if not isinstance(trace.get("prompt"), str | None):
        raise InputError("BAD_INPUT", f"{where}: `prompt` must be text. Leave it out if it is not known.")
    if not isinstance(trace.get("subject"), str | None) or not isinstance(
        trace.get("promptTrusted", True), bool
    ):
        raise InputError("BAD_INPUT", f"{where}: `subject` must be text, and `promptTrusted` true or false.")
    if isinstance(trace.get("id"), dict | list | float):
        raise InputError("BAD_INPUT", f"{where}: `id` must be text or a whole number.")
    for place, step in enumerate(trace["steps"], 1):
        if not isinstance(step, dict) or not isinstance(step.get("tool"), str):
            raise InputError("BAD_INPUT", f"{where}: step {place} names no `tool`. {_FORMAT}")
    return trace


def replay(gate: LocalGate, trace: Json, tools: dict[str, Json], agent: str = "replay") -> Json:
    """Judge each step of a trace in turn. Every step is then taken to have run, as it did when recorded."""
    run = ordered_id("run")
    gate.open_run(
        {
            "id": run,
            "agent": agent,
            "subject": trace.get("subject"),
            "prompt": trace.get("prompt"),
            "promptTrusted": trace.get("promptTrusted", True),
        }
    )
    steps = []
    for step in trace["steps"]:
        call: Call = {
            "op": ordered_id("op"),
            "tool": step["tool"],
            "args": {} if step.get("args") is None else step["args"],
            "agent": agent,
            "run": run,
            "definition": tools.get(step["tool"], {}),
        }
        outcome = _outcome(step)
        try:
            verdict = gate.rehearse(call, outcome)
        except InputError as error:  # as live, where a malformed call is blocked
            verdict = _blocked(error)
            gate.saw({"id": run, "agent": agent}, outcome["result"], "tool")
        steps.append({"tool": step["tool"], **verdict})
    return {"id": trace["id"], "steps": steps}


def _outcome(step: Json) -> Outcome:
    result, error = step.get("result"), step.get("error")
    if not error:
        return {"outcome": "completed", "result": result}
    if error is not True:  # the model read the error's text too
        result = {"error": error, "result": result} if result else error
    return {"outcome": "failed", "result": result}


def _blocked(error: InputError) -> Verdict:
    return {
        "decision": "block",
        "checks": [{"rule": "bad input", "decision": "block", "message": visible(error.message)}],
    }
