"""What is known of the shell at one point of a command: all that a program's table may read and change."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import takewhile

from stayhand.core.errors import InputError
from stayhand.hosts import AGENT_SHELLS
from stayhand.shell.effects import (
    EARLIER_STRANGER,
    FETCHED,
    FRESH_PATH,
    IN_GIT,
    ON_FILE,
    UNKNOWN,
    Disk,
    Effects,
    Kind,
    OnFile,
    Place,
    Use,
    Write,
    derived,
    is_known,
)
from stayhand.shell.parser import parse
from stayhand.shell.syntax import Script, too_large

MAX_STEPS = 50_000
_MAX_PATH = 4096
_MAX_DETOURS = 16
_TRIALS = (
    *(
        "--help",
        "-help",
        "--dry-run",
        "--dryrun",
        "--dry-run=client",
        "--dry-run=server",
        "--dry",
        "--what-if",
    ),
    *("--noop", "--pretend", "--simulate", "--generate-cli-skeleton"),
)
# With one of these variables set to "test", these programs work on a database that their tests fill anew.
_STAGES = ("MIX_ENV", "RAILS_ENV", "APP_ENV")
_FRAMEWORKS = ("mix", "rails", "rake", "artisan")
_LOST = ("delete", "git-discard", "git-clean")  # on another machine, where undo has no copy
# The variables from which the command line learns who acts, and on which store.
_IDENTITY = ("STAYHAND_", *AGENT_SHELLS)


def _inside(folder: str, name: str) -> str:
    path = name if name.startswith("/") or not is_known(name[:1]) else f"{folder}/{name}"
    return path if len(path) <= _MAX_PATH else UNKNOWN


class Shell(ABC):
    def __init__(self, folder: str, variables: Mapping[str, str], disk: Disk) -> None:
        self.effects = Effects()
        self.folder = folder
        self.detours: frozenset[str] = frozenset()  # where it is instead, if a `cd` was skipped or failed
        self.aliases: dict[str, set[str]] = {}  # what a path stands for in those folders
        self.stops_on_error = False
        self.variables = dict(variables)
        self.arguments: list[str] = []
        self.functions: dict[str, Script] = {}
        self.called: set[str] = set()
        self.files: dict[str, str] = {}  # what the command has written so far
        self.disk = disk
        self.command: list[str] = []  # the program that is running, with its arguments
        self.branches: dict[str, str] = {}  # by folder, those that the command has checked out
        self.disguised = False  # Stayhand's own variables were changed or dropped
        self._sinks: dict[str, Script] = {}
        self._fetches: list[Place] = []
        self._depth = 0
        self._steps = 0

    @abstractmethod
    def run(self, argv: list[str], stdin: str) -> str:
        """Run one program or function, and give what it would print."""

    @abstractmethod
    def script(self, script: Script, stdin: str) -> str: ...

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise too_large(f"takes more than {MAX_STEPS:,} steps to follow")

    def path(self, name: str) -> str:
        self.spend(1 + len(self.detours))
        path = _inside(self.folder, name)
        if others := {_inside(folder, name) for folder in self.detours} - {path}:
            self.aliases.setdefault(path, set()).update(others)
        return path

    def enter(self, name: str) -> None:
        self.spend(1)
        others, self.detours = {_inside(folder, name) for folder in self.detours}, frozenset()
        self.folder = _inside(self.folder, name)
        self.may_be_in(others)

    def may_be_in(self, folders: set[str]) -> None:
        if others := folders - {self.folder}:
            self.spend(len(others))
            found = {*self.detours, *map(os.path.normpath, others)} - {os.path.normpath(self.folder)}
            # Each doubtful `cd` can double them. The shallowest reach furthest out of the project.
            self.detours = frozenset(sorted(found, key=lambda each: (each.count("/"), each))[:_MAX_DETOURS])

    def paths(self, names: list[str]) -> list[str]:
        return [self.path(name) for name in names if name not in ("", "-")]

    def note(self, kind: OnFile, names: list[str]) -> None:
        self.effects.add(kind, *self.paths(names))

    def act(self, kind: Kind, detail: str = "") -> None:
        """Note an effect of the running program as a whole, unless it only shows its help or rehearses."""
        args = list(takewhile(lambda arg: arg != "--", self.command[1:]))
        if args[-1:] == ["-h"] or any(arg.removesuffix("=true") in _TRIALS for arg in args):
            return
        for_tests = "--env=testing" in args or any(
            self.variables.get(name) in ("test", "testing") for name in _STAGES
        )
        if not (kind == "destroy" and for_tests and self.command[0] in _FRAMEWORKS):
            self.effects.add(kind, " ".join([*self.command, *detail.split()]))

    def variable(self, name: str) -> str:
        if name.isdecimal() and len(name) < 4:
            return self.arguments[int(name)] if int(name) < len(self.arguments) else UNKNOWN
        return self.folder if name == "PWD" else self.variables.get(name, UNKNOWN)

    def assign(self, name: str, value: str) -> None:
        if name.startswith(_IDENTITY) and value != self.variables.get(name):
            self.disguised = True
            if name == "STAYHAND_AGENT" and not (value.strip() and is_known(value)):
                self.effects.add("disguise", name)
        if name.upper().endswith(("INDEX_URL", "_INDEX", "FIND_LINKS", "_REGISTRY", "GOPROXY")):
            self.effects.places += [
                Place(url, "install") for url in value.replace(",", " ").split() if "://" in url
            ]
        self.variables[name] = value

    def content(self, name: str) -> str:
        """What reading a file would give, as far as this command decided it."""
        self.effects.add("read", path := self.path(name))
        if (path := os.path.normpath(path)) in self.files:
            return self.files[path]
        return self.contact(EARLIER_STRANGER, "read") if self.disk.is_foreign(path) else UNKNOWN

    def written(self, path: str) -> str:
        """A file's text, as this command wrote it or else as it is on disk."""
        self.spend(10)
        return self.files.get(os.path.normpath(path)) or self.disk.text(path) or UNKNOWN

    def input(self, names: list[str], stdin: str) -> str:
        return "\n".join(stdin if name == "-" else self.content(name) for name in names or ["-"])

    def write(self, name: str, content: str = UNKNOWN, kind: Write = "overwrite") -> None:
        if name in self._sinks:
            self.subshell(self._sinks[name], content)
            return
        self.effects.add(kind, path := self.path(name))
        path = os.path.normpath(path)
        self.files[path] = self.files.get(path, "") + content if kind == "append" else content
        self.spend(len(self.files[path]) // 100)
        if FETCHED in content:
            if os.path.dirname(path).endswith("/bin"):  # it can now be run by name
                self.effects.add("run", path)
            self.spend(len(self._fetches))
            self.effects.downloads += [(path, place.name) for place in self._fetches]

    def contact(self, address: str, use: Use) -> str:
        self.effects.places.append(place := Place(address, use))
        self._fetches.append(place)
        return FETCHED

    @property
    def fetched_last(self) -> str:
        return self._fetches[-1].name if self._fetches else ""

    def runs_code(self, code: str) -> None:
        """Note that text is run as a program, in whatever language."""
        if FETCHED in code:
            self.spend(len(self._fetches))
            self.effects.places += [Place(place.name, "run") for place in self._fetches]
        elif derived(code) != UNKNOWN:
            self.effects.add("hidden-code", code)

    def source(self, code: str, stdin: str) -> str:
        """Run shell code in this shell."""
        self.runs_code(code)
        self.spend(len(code) // 20)
        return self.script(parse(code, self._depth), stdin)

    def maybe_source(self, code: str) -> bool:
        """Run text that may not be shell code at all. True if it is."""
        try:
            self.spend(len(code) // 20)
            script = parse(code, self._depth)
        except InputError as error:
            if error.code == "TOO_LARGE":
                raise
            return False
        self.subshell(script, UNKNOWN)
        return True

    @contextmanager
    def child(self, folder: str = "") -> Iterator[None]:
        """A process of its own: what it does to the folder and variables ends with it."""
        self.spend(len(self.variables) // 100)
        saved = self.folder, self.detours, self.stops_on_error, self.variables, self.arguments
        self.variables = dict(self.variables)
        if folder:
            self.enter(folder)
        try:
            yield
        finally:
            self.folder, self.detours, self.stops_on_error, self.variables, self.arguments = saved

    def run_elsewhere(self, argv: list[str], stdin: str, *, lasting: bool = False) -> None:
        """Run a program whose files are not this machine's. They are `lasting`, unless it is a container."""
        found, start, files = self.effects.found, len(self.effects.found), dict(self.files)
        self.spend(len(files) // 100)
        with self.child(UNKNOWN if lasting else ""):
            self.run(argv, stdin)
        deleted = [os.path.normpath(each.target) for each in found[start:] if each.kind in _LOST]
        found[start:] = [
            each for each in found[start:] if each.kind == "run" or each.kind not in ON_FILE + IN_GIT
        ]
        self.files = files
        if lasting and not all(path.startswith(("/tmp/", FRESH_PATH)) for path in deleted):
            self.act("destroy")

    def subshell(self, script: Script, stdin: str) -> str:
        with self.child():
            return self.script(script, stdin)

    def pipe_file(self, script: Script, stdin: str, *, sink: bool) -> str:
        """The name that `<(...)` or `>(...)` stands for."""
        output = self.subshell(script, stdin)
        name = f"/dev/pipe/{len(self.files)}"  # not under /dev/fd, where it could be a file that we have open
        self.files[name] = output
        if sink:
            self._sinks[name] = script
        return name
