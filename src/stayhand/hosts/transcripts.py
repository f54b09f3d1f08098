"""The files in which hosts keep their sessions, read as the events that a hook would have been given."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from stayhand.core.errors import InputError
from stayhand.core.text import unreadable
from stayhand.hosts.event import Event, Kind, arguments, split_mcp_name, strings, text

MAX_LINE = 64 * 1024 * 1024
Line = Mapping[str, object]


class Recorded(NamedTuple):
    line: int
    id: str  # the same wherever a host repeats the event, as a resumed session's file does
    event: Event
    branch: str


class Transcript:
    """Once its events have been read, `problems` says what could not be."""

    def __init__(self, host: str, path: str) -> None:
        self._host, self._path, self._read_line = host, path, READERS[host]
        self.session, self.folder, self.branch = "", "", ""
        self.problems: list[str] = []
        self._calls: dict[str, Event] = {}

    def events(self) -> Iterator[Recorded]:
        unknown: list[int] = []
        known, cut = False, False
        for number, line in self._lines():
            try:
                found = list(self._read_line(self, _fields(json.loads(line))))
            except (ValueError, LookupError, RecursionError, InputError) as error:
                unknown.append(number)
                cut = isinstance(error, json.JSONDecodeError) and not line.endswith("\n")
                continue
            known, cut = True, False
            yield from (Recorded(number, id, event, self.branch) for id, event in found)
        if unknown and not known:
            raise InputError(
                "BAD_INPUT", f"{self._path} is no transcript of {self._host}'s. Check --host and the file."
            )
        if not known:
            self.problems.append("It is empty.")
        if cut:
            self.problems.append(f"It is cut short in line {unknown.pop()}.")
        if unknown:
            self.problems.append(f"Unknown lines were skipped: {len(unknown):,}, from line {unknown[0]} on.")

    def _lines(self) -> Iterator[tuple[int, str]]:
        try:
            with open(self._path, encoding="utf-8-sig", errors="replace") as file:
                for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), ""), 1):
                    if len(line) == MAX_LINE:
                        raise InputError(
                            "TOO_LARGE", f"Line {number} of {self._path} is over 64 MiB. Remove it."
                        )
                    if line.strip():
                        yield number, line
        except OSError as error:
            raise unreadable(self._path, error) from None

    def _event(self, kind: Kind) -> Event:
        return Event(kind, self.session or self._path[-100:], self.folder)

    def prompt(self, id: str, words: str) -> Iterator[tuple[str, Event]]:
        event = self._event("prompt")
        event.prompt = words
        yield id, event

    def call(self, id: str, tool: str, args: object) -> Iterator[tuple[str, Event]]:
        event = self._calls[id] = self._event("before")
        event.tool, event.args = tool, arguments(args)
        split_mcp_name(event, "mcp__", "__")
        yield id, event

    def result(self, id: str, content: object, *, failed: bool = False) -> Iterator[tuple[str, Event]]:
        if call := self._calls.pop(id, None):
            event = self._event("after")
            event.tool, event.server, event.args, event.folder = (
                call.tool,
                call.server,
                call.args,
                call.folder,
            )
            event.result, event.error = content, "error" if failed else ""
            yield id, event


def _fields(value: object) -> Line:
    if not isinstance(value, dict):
        raise ValueError("not an object")
    return value


def _blocks(content: object) -> list[Line]:
    return list(map(_fields, content)) if isinstance(content, list) else [{"type": "text", "text": content}]


# Lines that hold no prompt, call or result.
_CLAUDES_OTHERS = (
    "system summary file-history-snapshot queue-operation attachment custom-title ai-title tag agent-name last-prompt"
    " permission-mode pr-link"
)
_CODEXS_OTHERS = "reasoning compacted compaction event_msg ghost_snapshot web_search_call"


def _claude(transcript: Transcript, line: Line) -> Iterator[tuple[str, Event]]:
    transcript.session = text(line, "sessionId") or transcript.session
    transcript.folder = text(line, "cwd") or transcript.folder
    transcript.branch = text(line, "gitBranch") or transcript.branch
    if line["type"] == "progress":  # a subagent's own lines are repeated in these
        data = _fields(line["data"])
        if data.get("type") == "agent_progress":
            yield from _claude(transcript, {**_fields(data["message"]), "isSidechain": True})
    elif line["type"] in ("user", "assistant"):
        typed = line["type"] == "user" and not any(
            map(line.get, ("isSidechain", "isMeta", "isCompactSummary"))
        )
        blocks = _blocks(_fields(line["message"])["content"])
        if typed and (words := "\n".join(text(block, "text") for block in blocks).strip()):
            yield from transcript.prompt(text(line, "uuid"), words)
        for block in blocks:
            if block.get("type") == "tool_use":
                yield from transcript.call(
                    text(block, "id"), text(block, "name", required=True), block["input"]
                )
            elif block.get("type") == "tool_result":
                failed = bool(block.get("is_error"))
                yield from transcript.result(text(block, "tool_use_id"), block.get("content"), failed=failed)
    elif line["type"] not in _CLAUDES_OTHERS.split():
        raise LookupError(line["type"])


def _codex(transcript: Transcript, line: Line) -> Iterator[tuple[str, Event]]:
    item = _fields(line.get("payload", line))
    kind, id = item["type"] if line["type"] == "response_item" else line["type"], text(item, "call_id")
    if kind in ("session_meta", "turn_context"):
        transcript.session = transcript.session or text(item, "id")
        transcript.folder = text(item, "cwd") or transcript.folder
        transcript.branch = text(_fields(item.get("git") or {}), "branch") or transcript.branch
    elif kind == "event_msg" and item.get("type") == "user_message":
        yield from transcript.prompt("", text(item, "message"))
    elif kind == "message":
        words = "\n".join(strings([block.get("text") for block in _blocks(item["content"])]))
        # Codex hands the model its settings and AGENTS.md as the user's words too.
        if item.get("role") == "user" and not words.lstrip().startswith(("<", "# AGENTS.md")):
            yield from transcript.prompt("", words)
    elif kind in ("function_call", "custom_tool_call"):
        server = text(item, "namespace").removesuffix("__")
        name = (f"{server}__" if server.startswith("mcp__") else "") + text(item, "name", required=True)
        yield from transcript.call(id, name, item.get("arguments", item.get("input")))
    elif kind == "local_shell_call":
        yield from transcript.call(id, "local_shell", item["action"])
    elif kind in ("function_call_output", "custom_tool_call_output"):
        yield from transcript.result(id, item.get("output"))
    elif kind not in _CODEXS_OTHERS.split():
        raise LookupError(kind)


READERS: dict[str, Callable[[Transcript, Line], Iterator[tuple[str, Event]]]] = {
    "claude": _claude,
    "codex": _codex,
}
