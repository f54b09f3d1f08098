"""Starting a project's programs so that none outlives its run, and following the events that they write."""

from __future__ import annotations

import itertools
import json
import os
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from stayhand.verify import git
from stayhand.verify.run import keeper
from stayhand.verify.run.messages import Event
from stayhand.verify.run.runner import Clock, Died

_LOG_TAIL = 2_000


def environment(*withheld: str) -> dict[str, str]:
    """Ours, without the variables that begin like these, nor Stayhand's own, which hold secrets."""
    starts = ("STAYHAND_", *withheld)
    return {name: value for name, value in git.environment().items() if not name.startswith(starts)}


def pauses() -> Iterator[float]:
    """Short at first, since most jobs end within milliseconds."""
    return (min(0.002 * 1.1 ** min(turn, 30), 0.02) for turn in itertools.count())


def tail(log: str, tree: str) -> str:
    """The end of a log, with its paths counted from the tree."""
    with open(log, "rb") as file:
        file.seek(max(0, os.path.getsize(log) - _LOG_TAIL))
        said = file.read().decode(errors="replace").strip()
    return said.replace(tree + os.sep, "") if tree else said


class Command:
    """A program under a keeper. To confine it, begin `argv` with `Sandbox.command`."""

    def __init__(
        self,
        argv: Sequence[str],
        *,
        cwd: str,
        env: Mapping[str, str],
        log: str,
        workspace: str,
        stdout: str | None = None,
        piped: bool = False,
    ) -> None:
        """`stdout` is a file to take that stream from `log`. `workspace` is removed if Stayhand is killed."""
        given, kept = os.pipe() if piped else (None, None)
        self._input = None if kept is None else os.fdopen(kept, "wb")
        script = [sys.executable, "-I", "-S", keeper.__file__, workspace, "" if given is None else str(given)]
        try:
            with open(log, "ab") as errors, open(stdout or log, "ab") as output:
                self._keeper = subprocess.Popen(
                    [*script, *argv],
                    bufsize=0,
                    cwd=cwd,
                    env={**env, "PWD": cwd},
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=errors,
                    pass_fds=() if given is None else (given,),
                    start_new_session=True,
                )
        finally:
            if given is not None:
                os.close(given)

    @property
    def status(self) -> int | None:
        """None until it and all its descendants have ended."""
        return self._keeper.poll()

    def send(self, data: bytes) -> None:
        """To its standard input, if it is `piped`."""
        assert self._input
        try:
            self._input.write(data)
            self._input.flush()
        except (OSError, ValueError):
            raise Died("the process that runs the tests was ended") from None

    def kill(self) -> None:
        """Returns once nothing of it is left. Call it for one that has ended too, to close its pipes."""
        assert self._keeper.stdin
        with suppress(OSError, ValueError), self._keeper.stdin as lifeline:
            lifeline.write(b"\n")
        self._keeper.wait()
        if self._input:
            with suppress(OSError):
                self._input.close()


class Reporter(ABC):
    """A job that appends one event a line to `path`.events, and prints to `path`.log.

    So one that is killed, or that tests have taken the standard streams from, still leaves all that it found.
    """

    def __init__(self, path: str, tree: str, clock: Clock) -> None:
        self.path, self.tree, self.clock = path, tree, clock
        self.exited = False
        self._offset = 0
        for suffix in (".events", ".log"):
            open(path + suffix, "ab").close()

    def news(self) -> list[Event]:
        if os.path.getsize(self.path + ".events") == self._offset:
            return []
        with open(self.path + ".events", "rb") as file:
            file.seek(self._offset)
            whole = file.read().rpartition(b"\n")[0]
        self._offset += len(whole) + bool(whole)
        try:
            events: list[Event] = json.loads(b"[" + whole.replace(b"\n", b",") + b"]")
        except ValueError:
            raise Died("a test wrote into the report of its run") from None
        self.exited |= any(event["event"] == "exited" for event in events)
        return events

    def follow(self) -> Iterator[list[Event]]:
        for pause in pauses():
            yield self.news()
            if self.exited:
                return
            self.clock.check()
            self.check()
            time.sleep(pause)

    def check(self) -> None:  # noqa: B027
        """Raises `Died` if its end will never be told."""

    @abstractmethod
    def kill(self) -> None: ...

    def output(self) -> str:
        return tail(self.path + ".log", self.tree)


class CommandJob(Reporter):
    """The events of a command whose log is `path`.log. It ends with an `exited` event, or with the command."""

    def __init__(self, command: Command, path: str, tree: str, clock: Clock) -> None:
        super().__init__(path, tree, clock)
        self.command = command

    def news(self) -> list[Event]:
        ended = self.command.status is not None  # Asked first, so that no last event is missed.
        events = super().news()
        if ended:
            self.exited = True
            self.kill()
        return events

    def kill(self) -> None:
        self.command.kill()
