"""Where else the shell may be, since a `cd` can be skipped or can fail.

The walk takes every `cd`. This keeps the folders that it would be in otherwise, so that what
`test -d src && cd src; rm -rf ../x` deletes is judged in both.
"""

from __future__ import annotations

import os

from stayhand.shell.effects import FRESH_PATH, WRITES, is_known
from stayhand.shell.state import Shell
from stayhand.shell.syntax import Command, Pipeline

_SURE = ("mkdir", "echo", "true", ":")
_MOVING = ("cd", "pushd")
_LEAVING = ("exit", "return", "continue", "break")


class Branches:
    """Follows one list of pipelines, and adds to the shell's `detours` where its paths meet again."""

    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._entry = self._before = self._now()
        self._failed: set[str] = set()  # where an earlier part of this `&&` chain leaves it by failing
        self._last_failed: set[str] = set()  # and where the latest part does
        self._passed_over: set[str] = set()  # where the branches before an `else` end
        self._guarded = False  # past a condition, which is most often that the folder exists

    def _now(self) -> set[str]:
        return {self._shell.folder, *self._shell.detours}

    def before(self, pipeline: Pipeline) -> None:
        joint = pipeline[0].joint
        if joint == "||" and _program(pipeline[-1]) in _LEAVING:
            self._failed = set()
        elif joint == "then":
            self._failed, self._guarded = set(), True
        elif joint == "&&":
            self._failed |= self._last_failed
        elif joint == "||":
            self._meet(self._last_failed)
        else:
            self._end_chain()
        if joint == "else":
            self._passed_over |= self._now()
            self._meet(self._entry)
        self._before = self._now()

    def after(self, pipeline: Pipeline) -> None:
        shell = self._shell
        if _program(pipeline[-1]) in _SURE + _LEAVING:
            self._last_failed = set()
        elif _program(pipeline[-1]) not in _MOVING:
            self._last_failed = self._now()
        else:
            self._last_failed = set() if self._guarded or _is_there(shell) else self._before
        if pipeline[0].joint == "||":  # it may have been skipped
            shell.may_be_in(self._before)

    def end(self) -> None:
        self._end_chain()
        self._meet(self._passed_over)

    def _end_chain(self) -> None:
        self._meet(set() if self._shell.stops_on_error else self._last_failed)

    def _meet(self, folders: set[str]) -> None:
        self._shell.may_be_in(self._failed | folders)
        self._failed = set()


def _is_there(shell: Shell) -> bool:
    """Whether the folder that a `cd` led to exists by then. One that is computed is given the benefit."""
    folder = os.path.normpath(shell.folder)
    if not is_known(folder) or folder == FRESH_PATH or os.path.isdir(folder):
        return True
    shell.spend(len(shell.effects.found) // 10)
    written = shell.effects.targets(*WRITES)
    return any(f"{os.path.normpath(path)}/".startswith(f"{folder}/") for path in written)


def _program(command: Command) -> str:
    """The name of a simple command, or of the last one in braces."""
    if command.kind == "group" and command.body:
        return _program(command.body[-1][-1])
    kind, name, _ = command.words[0][0] if command.kind == "simple" and command.words else ("", "", False)
    return str(name) if kind == "text" else ""
