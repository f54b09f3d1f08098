"""The processes in the project's interpreter. One supervisor starts them all, and outlives them all.

A job is a file that names what to do; its process answers by appending events to another file.
"""

from __future__ import annotations

import itertools
import marshal
import os
import shutil
import subprocess
import time
from typing import NamedTuple

from stayhand.core.errors import InputError
from stayhand.core.text import visible
from stayhand.verify.run import keeper
from stayhand.verify.run.command import Reporter, pauses
from stayhand.verify.run.messages import Event
from stayhand.verify.run.runner import Clock, Died
from stayhand.verify.runners.pytest import guest, interpreter
from stayhand.verify.runners.pytest.guest.jobs import Job

_GUEST = "_stayhand_guest"
_NUMBERS = itertools.count()


class Server(NamedTuple):
    """A process that forks for each job named on its pipe."""

    pipe: int
    pid: int


class Process(Reporter):
    def __init__(self, supervisor: Supervisor, path: str, tree: str) -> None:
        super().__init__(path, tree, supervisor.clock)
        self.supervisor = supervisor
        self.pid: int | None = None
        self.server: Server | None = None
        self.template: Server | None = None  # The one that it left behind.
        self.pipe = -1

    def news(self) -> list[Event]:
        events = super().news()
        for event in events:
            if event["event"] == "started":
                self.pid = event["pid"]
            elif event["event"] == "kept":
                self.template = Server(self.pipe, event["pid"])
        return events

    def check(self) -> None:
        if self.supervisor.has_ended or (self.server and not _is_alive(self.server.pid)):
            self.kill()
            raise Died("the process that starts the tests was ended")

    def kill(self) -> None:
        if self.pid and not self.exited:
            keeper.kill_group(self.pid)


class Supervisor:
    def __init__(self, python: str, workspace: str, clock: Clock, shared: Job, sandbox: list[str]) -> None:
        """Starts it, within `sandbox` if that is a command. It loads pytest meanwhile. Every job gets `shared`."""
        self.python, self.workspace, self.clock = python, workspace, clock
        self.shared = shared | {"sandboxed": bool(sandbox)}
        self.about: dict[str, str | None] = {}
        self._pipes: list[int] = []
        home = os.path.join(workspace, "guest")
        if not os.path.exists(home):
            shutil.copytree(guest.__path__[0], os.path.join(home, _GUEST))
            shutil.copy(keeper.__file__, os.path.join(home, _GUEST))
            with open(os.path.join(home, "sitecustomize.py"), "w") as file:
                file.write(f"from {_GUEST}.boot import start\n\nstart()\n")
            for name in ("jobs", "code"):
                os.mkdir(os.path.join(workspace, name))
        self._own = self._write({"kind": "supervise"})
        command = [*sandbox, python, "-c", f"from {_GUEST}.supervisor import main; main()", self._own.path]
        try:
            with open(self._own.path + ".log", "ab") as log:
                self._process = subprocess.Popen(
                    command,
                    cwd=home,
                    env=interpreter.environment(python, home),
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
        except OSError as error:
            raise InputError(
                "NO_PYTHON", f"Cannot run {visible(python)}: {error.strerror}. Give another."
            ) from None
        assert self._process.stdin
        self._supervisor = Server(self._process.stdin.fileno(), self._process.pid)

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def wait_until_ready(self) -> None:
        name = visible(self.python)
        for pause in pauses():
            ended = self.has_ended
            if ready := self._own.news():
                self.about = ready[0]["about"]
                break
            if ended:
                said = visible(self._own.output().rpartition("\n")[2])
                raise InputError(
                    "NO_PYTHON", f"{name} did not start as Python 3.8 or later ({said}). Give another."
                )
            self.clock.check()
            time.sleep(pause)
        version = self.about["pytest"] or ""
        major = version.partition(".")[0]
        if not version or (major.isdigit() and int(major) < 7):
            found = f"pytest {version}" if version else f"no pytest ({self.about['error']})"
            raise InputError(
                "NO_PYTEST",
                f"{name} has {visible(found)}. Install pytest 7 or later there, or name the project's "
                f"interpreter with --python or {interpreter.VARIABLE}.",
            )

    def _write(self, fields: Job) -> Process:
        number = next(_NUMBERS)
        path = os.path.join(self.workspace, "jobs", str(number))
        job = self.shared | fields | {"path": path, "temp": os.path.join(self.workspace, str(number))}
        process = Process(self, path, job.get("tree", ""))
        if job.get("keep") and hasattr(os, "mkfifo"):
            # Its template reads jobs from this.
            os.mkfifo(path + ".pipe")
            process.pipe = os.open(path + ".pipe", os.O_RDWR)
            self._pipes.append(process.pipe)
        with open(path, "wb") as file:
            # The oldest format that holds these values, since the reader may be another version of Python.
            marshal.dump(job, file, 2)  # type: ignore[arg-type]
        return process

    def start(self, fields: Job, server: Server | None = None) -> Process:
        job = self._write(fields)
        job.server = server
        try:
            os.write((server or self._supervisor).pipe, os.fsencode(job.path) + b"\0")
        except OSError:
            if not self.about:
                self.wait_until_ready()  # It never started, and this says why.
            raise Died("the process that starts the tests was ended") from None
        return job

    def close(self) -> None:
        """The supervisor ends every process that is left when its input closes."""
        assert self._process.stdin
        for pipe in self._pipes:
            os.close(pipe)
        self._process.stdin.close()
        try:
            self._process.wait(30 if self.about else 0)
        except subprocess.TimeoutExpired:
            keeper.kill_group(self._process.pid)
            self._process.wait()


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True
