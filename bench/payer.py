"""The agent of the fault benchmark. Each job runs in a forked process, which may be killed at a chosen point.

It reads one job a line, and each process writes one line on how its call ended.
"""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import traceback
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any, Self

import stayhand

STEPS = ("a", "b", "c")
# The calls by which a process changes the world, or hears from it. Between two of them, every instant of
# death leaves the same state behind, so dying before and after each covers them all.
_OUTWARD = frozenset(
    {
        "execute",
        "executemany",
        "executescript",
        "commit",
        "open",
        "write",
        "fsync",
        "rename",
        "replace",
        "link",
    }
    | {"unlink", "connect", "sendall", "recv_into"}
)
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Payer:
    """Starts the forking process, and hands it jobs."""

    def __enter__(self) -> Self:
        path = os.pathsep.join(
            filter(None, [str(Path(__file__).parent.parent), os.environ.get("PYTHONPATH")])
        )
        self._process = subprocess.Popen(
            [sys.executable, "-m", "bench.payer"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, "PYTHONPATH": path},
        )
        return self

    def __exit__(self, *exception: Any) -> None:
        self._process.__exit__(*exception)

    def start(self, job: dict[str, Any], copies: int = 1) -> None:
        print(json.dumps([job, copies]), file=self._process.stdin, flush=True)

    def answer(self) -> dict[str, Any]:
        """From the next process to end: its `code`, and how many `points` it passed."""
        assert self._process.stdout is not None
        return dict(json.loads(self._process.stdout.readline()))

    def run(self, job: dict[str, Any]) -> dict[str, Any]:
        self.start(job)
        return self.answer()


def _action(project: stayhand.Project, job: dict[str, Any]) -> Callable[[], Any]:
    def request(method: str, ref: str, query: str, timeout: float) -> Any:
        asked = urllib.request.Request(f"{job['url']}/payments/{ref}?{query}", method=method)
        with _OPENER.open(asked, timeout=timeout) as reply:
            return json.load(reply)

    def pay(to: str, key: str = "") -> Any:
        query = f"key={key or os.urandom(8).hex()}{'&once' * (job['tool'] == 'idempotent')}"
        return request("POST", to, query, job.get("timeout", 60))

    def find(to: str, key: str) -> Any:
        try:
            return request("GET", to, f"key={key}", 60)
        except urllib.error.HTTPError as error:
            if error.code != 404:
                raise
            return None

    if job["tool"] == "unguarded":
        return lambda: pay(job["ref"])
    guarded = project.tool(
        pay,
        effect="idempotent" if job["tool"] == "idempotent" else "write",
        key_argument="key",
        lookup=None if job["tool"] == "plain" else find,
        lookup_final=True,
        operation_key=lambda to: to if job.get("keyed") else None,
        wait=False,
    )
    if job["tool"] != "plan":
        return lambda: guarded(job["ref"])
    plan = project.plan(job["ref"])
    for place, step in enumerate(STEPS):
        plan.step(step, guarded, {"to": job["ref"] + step}, after=STEPS[:place])
    return lambda: plan.run().done or stayhand.Refusal("", "UNFINISHED")


def _work(job: dict[str, Any]) -> dict[str, Any]:
    points = 0

    def count(frame: FrameType, event: str, function: Any) -> None:
        nonlocal points
        if (function.__name__ if event.startswith("c_") else frame.f_code.co_name) in _OUTWARD:
            if points == job.get("kill_at"):
                os.kill(os.getpid(), signal.SIGKILL)
            points += 1

    project = stayhand.Project()
    action = _action(project, job)
    with project.run(agent="payer", id=job.get("run"), subject=job["ref"], prompt=f"Pay {job['ref']}"):
        sys.setprofile(count if "kill_at" in job else None)
        try:
            code = getattr(action(), "code", "OK")
        except Exception:
            code = "FAILED"
        sys.setprofile(None)
    return {"code": code, "points": points}


def _say(answer: dict[str, Any]) -> None:
    os.write(1, f"{json.dumps(answer)}\n".encode())


def main() -> None:
    # One call in memory loads every module, so that no job pays for imports. It opens no store to inherit.
    warm = stayhand.Project.in_memory()
    with warm.run(prompt="Warm up"):
        warm.plan("warm").step("up", warm.tool(lambda to: to), {"to": "a"}).run()
    if os.environ.get("STAYHAND_DB"):
        __import__("psycopg")
    for line in sys.stdin:
        job, copies = json.loads(line)
        for _ in range(copies):
            if os.fork() == 0:
                try:
                    _say(_work(job))
                    os._exit(0)
                except BaseException:
                    traceback.print_exc()
                    os._exit(1)
        for _ in range(copies):
            if status := os.wait()[1]:
                _say({"code": "KILLED" if os.WIFSIGNALED(status) else "CRASHED"})


if __name__ == "__main__":
    main()
