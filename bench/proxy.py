"""What the proxy costs: a read of 250 bytes through it, against the same call made directly.

    python -m bench.proxy [--peers PYTHON] [--released VENV]

The client and the server are the official SDK's, over stdio, and everything is switched on. fastmcp's proxy,
which guards nothing, is measured beside it if this Python, or the one given with --peers, has fastmcp. So is the
release that is installed in VENV, in a project of its own.
"""

from __future__ import annotations

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, StdioServerParameters

from bench.report import STAYHAND, Figure, ratio, scratch, show
from stayhand import Project

ROUNDS, BATCH = 30, 40
ANSWERS = 30
TARGET = 1.8

# No two results are alike, so that each one has to be indexed.
SERVER = """
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("notes", log_level="CRITICAL")

@server.tool(annotations=ToolAnnotations(read_only_hint=True))
async def read_note(number: int) -> str:
    return (
        f"Note {number}: the supplier moved the delivery of order A-{number * 7919} to Thursday, since the "
        f"depot is closed for stocktaking. Questions go to desk{number}@example.com, and the revised "
        f"schedule is at https://example.com/orders/{number}. The invoice is unchanged."
    ).ljust(250)[:250]

@server.tool()
async def send_note(number: int) -> str:
    return "sent"

server.run()
"""
FASTMCP = """
import sys
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy

create_proxy(StdioTransport(sys.argv[1], sys.argv[2:])).run(show_banner=False, log_level="CRITICAL")
"""


def _has_fastmcp(python: str) -> bool:
    return subprocess.run([python, "-c", "import fastmcp"], capture_output=True).returncode == 0


async def _read_times(client: Client, numbers: Iterator[int]) -> list[float]:
    times = []
    for number in itertools.islice(numbers, BATCH):
        start = time.perf_counter()
        result = await client.call_tool("read_note", {"number": number})
        times.append(time.perf_counter() - start)
        assert not result.is_error, result
    return times


def _reads(portal: BlockingPortal, clients: list[Client]) -> list[float]:
    """Each client's median. They take turns, and are timed inside the loop, whose hand-over is not theirs."""
    numbers = itertools.count()
    turns = [[portal.call(_read_times, client, numbers) for client in clients] for _ in range(ROUNDS + 1)]
    return [statistics.median(itertools.chain(*batches)) for batches in zip(*turns[1:], strict=True)]


def _resumption(portal: BlockingPortal, client: Client, project: Project, number: int) -> float:
    """From a person's answer until the client has the result."""
    call = portal.start_task_soon(client.call_tool, "send_note", {"number": number})
    while not (requests := project.approvals.list()):
        assert not call.done(), call.result()
        time.sleep(0.01)
    time.sleep(0.1 + number % 10 / 100)  # the answer meets the waiter at any point of its sleep
    project.approvals.approve(requests[0]["id"])
    start = time.perf_counter()
    assert not call.result().is_error
    return time.perf_counter() - start


def figures(peers: str = sys.executable, released: str | None = None) -> Iterator[Figure]:
    config = '[[rule]]\ntool = "send_note"\ndecision = "ask"\n'
    with scratch(config) as folder, start_blocking_portal() as portal, ExitStack() as stack:
        (folder / "server.py").write_text(SERVER)
        server = [sys.executable, str(folder / "server.py")]
        (old := folder.with_name("released")).mkdir()
        (old / "stayhand.toml").write_text(config)

        def connect(mode: str, program: str, *args: str, cwd: Path = folder) -> Client:
            parameters = StdioServerParameters(command=program, args=[*args], env=dict(os.environ), cwd=cwd)
            return stack.enter_context(portal.wrap_async_context_manager(Client(parameters, mode=mode)))

        for mode, generation in (("legacy", "handshake"), ("2026-07-28", "stateless")):
            clients = [connect(mode, *server), connect(mode, STAYHAND, "proxy", "--", *server)]
            others = {}
            if released:
                program = os.path.join(released, "bin", "stayhand")
                others["the release"] = connect(mode, program, "proxy", "--", *server, cwd=old)
            if _has_fastmcp(peers):
                others["fastmcp's proxy, with no guard"] = connect(mode, peers, "-c", FASTMCP, *server)
            direct, proxied, *times = _reads(portal, [*clients, *others.values()])
            yield ratio(f"Proxied read of 250 bytes / direct call ({generation})", proxied, direct, TARGET)
            for other, seconds in zip(others, times, strict=True):
                yield ratio(f"  {other} ({generation})", seconds, direct)

        answer: Callable[[int], float] = partial(
            _resumption, portal, clients[1], stack.enter_context(Project())
        )
        waits = [answer(number) * 1000 for number in range(ANSWERS)]
        detail = f"median {statistics.median(waits):.1f} ms"
        yield Figure(
            f"Answer to a proxied call's result, slowest of {ANSWERS}", max(waits), "ms", detail, 100
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=os.path.abspath, default=sys.executable, metavar="PYTHON")
    parser.add_argument("--released", type=os.path.abspath, metavar="VENV")
    show(figures(**vars(parser.parse_args())))
