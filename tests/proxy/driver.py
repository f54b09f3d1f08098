"""A client that writes raw JSON-RPC to a real proxy process, for what an SDK would not send or show."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import PATIENCE, STAYHAND, until

SERVERS = Path(__file__).parent / "servers"
BROWSER = f"{sys.executable} -IS {Path(__file__).parent / 'conformance/browser.py'} %s"
STATELESS = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": {"name": "Test Client", "version": "1"},
}

BOTH_ENGINES = pytest.mark.parametrize("engine", ["sqlite", "postgres"], indirect=True)

ALLOW = '[[rule]]\ndecision = "allow"\n'
PAYMENT = {"to": "ann", "amount": 5}


def request_in(project, status="alive"):
    """The one open request, once it has this status."""
    (request,) = until(lambda: [each for each in project.approvals.list() if each["status"] == status])
    return request


def outcomes(project, tool="pay"):
    """Oldest first."""
    return [each["outcome"] for each in reversed(project.operations.list()) if each["tool"] == tool]


def official(*command, proxy=None, **options):
    """The official client, on a server or, given the proxy's options, on the proxy in front of it."""
    from mcp import Client, StdioServerParameters

    if proxy is not None:
        command = (STAYHAND, "proxy", *proxy, *(("--", *command) if command else ()))
    program, *args = map(str, command)
    return Client(StdioServerParameters(command=program, args=args, env=dict(os.environ)), **options)


async def elicit(context, params):
    from mcp.types import ElicitResult

    return ElicitResult(action="accept", content={"reason": "moving"})


def lines_of(path):
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def code(reply):
    return reply.get("result", {}).get("_meta", {}).get("stayhand/code")


def text(reply):
    return "\n".join(block["text"] for block in reply["result"]["content"])


def said(value, **more):
    """A tool's result."""
    return {"content": [{"type": "text", "text": value}], **more}


class Scripted:
    """The files by which `servers/scripted.py` is steered and watched."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.command = [sys.executable, "-IS", str(SERVERS / "scripted.py"), str(folder)]

    def script(self, *calls):
        (self.folder / "script.new").write_text(json.dumps(calls))
        (self.folder / "script.new").replace(self.folder / "script.json")

    def define(self, *tools):
        (self.folder / "tools.json").write_text(json.dumps(tools))

    def release(self, name):
        (self.folder / name).touch()

    def marked(self):
        return (self.folder / "mark").exists()

    def forget(self):
        for path in self.folder.iterdir():
            path.unlink()

    def effects(self):
        return lines_of(self.folder / "effects.jsonl")

    def received(self, method=None):
        messages = lines_of(self.folder / "received.jsonl")
        return [message for message in messages if method in (None, message.get("method"))]


class Proxy:
    def __init__(self, *args, version="2025-11-25", program=(STAYHAND,), **options):
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [*program, "proxy", *map(str, args)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            **options,
        )
        self.heard = []
        self._ended = False
        self._news = threading.Condition()
        self._ids = itertools.count(1)
        self._meta = STATELESS if version == "2026-07-28" else {}
        threading.Thread(target=self._read, daemon=True).start()
        if version and not self._meta:
            client = {"name": "Test Client", "version": "1"}
            self.ask("initialize", protocolVersion=version, capabilities={}, clientInfo=client)
            self.send(method="notifications/initialized")

    def _read(self):
        with self.process.stdout as output:
            for line in output:
                with self._news:
                    if line.endswith(b"\n"):
                        self.heard.append(json.loads(line))
                    self._news.notify_all()
        with self._news:
            self._ended = True
            self._news.notify_all()

    def write(self, line):
        self.process.stdin.write((line if isinstance(line, bytes) else line.encode()) + b"\n")
        self.process.stdin.flush()

    def send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}))

    def request(self, method, /, **params):
        if meta := {**self._meta, **params.get("_meta", {})}:
            params["_meta"] = meta
        self.send(id=(request_id := next(self._ids)), method=method, params=params)
        return request_id

    def take(self, matches):
        """The first message that matches and has not been taken, or None once the proxy has gone."""

        def found():
            return next((message for message in self.heard if matches(message)), None)

        with self._news:
            assert self._news.wait_for(lambda: found() or self._ended, PATIENCE), (self.heard, self.log())
            if message := found():
                self.heard.remove(message)
            return message

    def reply(self, request_id):
        return self.take(lambda each: "id" in each and "method" not in each and each["id"] == request_id)

    def notice(self, method):
        return self.take(lambda message: message.get("method") == method)

    def ask(self, method, /, **params):
        return self.reply(self.request(method, **params))

    def start(self, tool, arguments=None, **params):
        return self.request("tools/call", name=tool, arguments=arguments or {}, **params)

    def call(self, tool, arguments=None, **params):
        return self.reply(self.start(tool, arguments, **params))

    def cancel(self, request_id, reason="gave up"):
        self.send(method="notifications/cancelled", params={"requestId": request_id, "reason": reason})

    def log(self):
        return os.pread(self._log.fileno(), 1 << 20, 0).decode()

    def leave(self):
        """Close its input, as a client does, and return its exit status."""
        self.process.stdin.close()
        return self.process.wait(PATIENCE)

    def kill(self):
        self.process.kill()
        self.process.wait()
        with suppress(OSError):
            self.process.stdin.close()

    def close(self):
        self.kill()
        log = self.log()
        self._log.close()
        assert "Traceback" not in log and "failed with" not in log and "failed in the proxy" not in log, log
