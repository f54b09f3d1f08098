"""Reporting to Stayhand, and serving its jobs by forking."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

from . import boot

if TYPE_CHECKING:
    from .jobs import Job


class Events:
    """A job's report: one JSON object a line, written at once so that a killed process loses nothing."""

    def __init__(self, path: str) -> None:
        self._descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        # Bound now, because tests patch `os` and `json`.
        self._write, self._encode = os.write, json.JSONEncoder().encode

    def send(self, event: str, /, **fields: object) -> None:
        self._write(self._descriptor, (self._encode({"event": event, **fields}) + "\n").encode())

    def close(self) -> None:
        os.close(self._descriptor)


def tell(job: Job, event: str, **fields: object) -> None:
    with contextlib.suppress(OSError), contextlib.closing(Events(job["path"] + ".events")) as events:
        events.send(event, **fields)


def own_pid(job: Job) -> int:
    """As Stayhand knows it: a sandbox numbers its processes afresh."""
    return int(os.readlink(job["outer_proc"] + "/self")) if job["sandboxed"] else os.getpid()


def can_fork() -> bool:
    """Other threads do not survive a fork, and the system libraries of macOS do not allow one."""
    if not hasattr(os, "fork") or sys.platform == "darwin" or threading.active_count() > 1:
        return False
    return not os.path.isdir("/proc/self/task") or len(os.listdir("/proc/self/task")) == 1


def requests(descriptor: int) -> Iterator[Job]:
    """The jobs that Stayhand names on a pipe, until it closes the pipe or dies."""
    pending = b""
    while chunk := os.read(descriptor, 65536):
        *paths, pending = (pending + chunk).split(b"\0")
        for path in paths:
            yield boot.load(os.fsdecode(path))


def serve(descriptor: int) -> Job | None:
    """Fork for each job. Returns the job in the child, and None in the parent when there are no more."""
    running: dict[int, Job] = {}

    def reap(*_: object) -> None:
        with contextlib.suppress(ChildProcessError):
            while pid := os.waitpid(-1, os.WNOHANG)[0]:
                if pid in running:
                    with contextlib.suppress(OSError):
                        os.killpg(pid, signal.SIGKILL)
                    tell(running.pop(pid), "exited")

    previous = signal.signal(signal.SIGCHLD, reap)
    for job in requests(descriptor):
        # Held back until the child is listed, or a quick one would end unnoticed.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        pid = os.fork()
        if pid == 0:
            signal.signal(signal.SIGCHLD, previous)
        running[pid] = job
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        if pid == 0:
            os.close(descriptor)
            os.setsid()
            tell(job, "started", pid=own_pid(job))
            return job
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    return None


def leave_template(job: Job) -> Job | None:
    """Leave a dormant copy of this process to serve later jobs. Returns such a job in each of its forks."""
    middle = os.fork()
    if middle:
        os.waitpid(middle, 0)
        return None
    # Orphaned at once, so that tests that wait for their children do not meet it.
    os.setsid()
    descriptor = os.open(job["path"] + ".pipe", os.O_RDONLY)
    waiting, told = os.pipe()
    if os.fork():
        os.close(told)
        os.read(waiting, 1)
        os._exit(0)
    tell(job, "kept", pid=own_pid(job))
    os.close(told)
    os.close(waiting)
    served = serve(descriptor)
    if served is None:
        os._exit(0)
    return served
