"""Walking a parsed command as the shell would, and noting effects in place of having them.

Every branch is taken. Variables, the folder, functions, and files that the command itself writes are
followed, so that `S=stayhand; $S ...` and `curl -o x ... && sh x` read as what they are.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from stayhand.core.errors import InputError
from stayhand.hosts import AGENT_SHELLS
from stayhand.shell import catalog, expansion
from stayhand.shell.effects import (
    EARLIER_STRANGER,
    FETCHED,
    UNKNOWN,
    Disk,
    Effects,
    Place,
    Use,
    derived,
    is_known,
)
from stayhand.shell.folders import Branches
from stayhand.shell.parser import parse
from stayhand.shell.syntax import Command, Script, Word, check_nesting, malformed, too_large

MAX_STEPS = 50_000
_MAX_PATH = 4096
_MAX_DETOURS = 16
# The variables from which the command line learns who acts, and on which store.
_IDENTITY = ("STAYHAND_", *AGENT_SHELLS)


def effects_of(source: str, folder: str, variables: Mapping[str, str], disk: Disk) -> Effects:
    """Raises `InputError` for what cannot be parsed, or is past a limit."""
    if UNKNOWN in source:
        raise malformed("it holds a NUL character")
    shell = Shell(folder, variables, disk)
    shell.script(parse(source), "")
    # Some hosts keep one shell open, where a later command may call these.
    for name in sorted(shell.functions.keys() - shell.called):
        shell.run([name], "")
    shell.effects.texts = shell.files
    for paths in (shell.effects.writes, shell.effects.deletes):
        paths += [other for path in set(paths) for other in shell.aliases.get(path, ())]
    return shell.effects


def _inside(folder: str, name: str) -> str:
    path = name if name.startswith("/") or not is_known(name[:1]) else f"{folder}/{name}"
    return path if len(path) <= _MAX_PATH else UNKNOWN


class Shell:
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
        self.disguised = False  # Stayhand's own variables were changed or dropped
        self._sinks: dict[str, Script] = {}
        self._fetches: list[Place] = []
        self._depth = 0
        self._steps = 0

    # What the programs' handlers use.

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

    def variable(self, name: str) -> str:
        if name.isdecimal() and len(name) < 4:
            return self.arguments[int(name)] if int(name) < len(self.arguments) else UNKNOWN
        return self.folder if name == "PWD" else self.variables.get(name, UNKNOWN)

    def assign(self, name: str, value: str) -> None:
        if name.startswith(_IDENTITY) and value != self.variables.get(name):
            self.disguised = True
            if name == "STAYHAND_AGENT" and not (value.strip() and is_known(value)):
                self.effects.concerns.add("disguise")
        if name.upper().endswith(("INDEX_URL", "_INDEX", "FIND_LINKS", "_REGISTRY", "GOPROXY")):
            self.effects.places += [
                Place(url, "install") for url in value.replace(",", " ").split() if "://" in url
            ]
        self.variables[name] = value

    def content(self, name: str) -> str:
        """What reading a file would give, as far as this command decided it."""
        self.effects.reads.append(path := self.path(name))
        if (path := os.path.normpath(path)) in self.files:
            return self.files[path]
        return self.contact(EARLIER_STRANGER, "read") if self.disk.is_foreign(path) else UNKNOWN

    def write(self, name: str, content: str = UNKNOWN, *, append: bool = False) -> None:
        if name in self._sinks:
            self.subshell(self._sinks[name], content)
            return
        self.effects.writes.append(path := self.path(name))
        path = os.path.normpath(path)
        self.files[path] = self.files.get(path, "") + content if append else content
        self.spend(len(self.files[path]) // 100)
        if FETCHED in content:
            self.effects.runs += [path] * os.path.dirname(path).endswith("/bin")  # it can now be run by name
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
            self.effects.concerns.add("hidden-code")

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

    def run(self, argv: list[str], stdin: str) -> str:
        """Run one program or function, and give what it would print."""
        self.spend(1 + len(argv) // 10)
        if not argv:
            return ""
        with self._deeper():
            if argv[0] not in self.functions or argv[0] in self.arguments[:1]:
                return self._program(argv, stdin)
            self.called.add(argv[0])
            saved, self.arguments = self.arguments, argv
            output = self.script(self.functions[argv[0]], stdin)
            self.arguments = saved
            # A definition in a branch not taken leaves the program of that name in force.
            return output + self._program(argv, stdin) if catalog.knows(argv[0]) else output

    def run_elsewhere(self, argv: list[str], stdin: str) -> None:
        """Run a program in a container, whose files are not this machine's."""
        effects = self.effects
        lists = (effects.reads, effects.writes, effects.deletes, effects.given)
        lengths = [len(paths) for paths in lists]
        with self.child():
            self.run(argv, stdin)
        for paths, length in zip(lists, lengths, strict=True):
            del paths[length:]

    def _program(self, argv: list[str], stdin: str) -> str:
        places, reads = len(self.effects.places), len(self.effects.reads)
        output = catalog.run(self, argv, stdin)
        if len(self.effects.reads) > reads or not is_known(stdin + "".join(argv)):
            for place in self.effects.places[places:]:
                place.unseen = True
        return output

    # The walk itself.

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

    def script(self, script: Script, stdin: str) -> str:
        outputs, branches = [], Branches(self)
        with self._deeper():
            for pipeline in script:
                branches.before(pipeline)
                stream = stdin
                for command in pipeline:
                    if len(pipeline) == 1:
                        stream = self._command(command, stream)
                    else:
                        with self.child():
                            stream = self._command(command, stream)
                    self.spend(1 + len(stream) // 100)
                outputs.append(stream)
                branches.after(pipeline)
        branches.end()
        return "".join(outputs)

    @contextmanager
    def _deeper(self) -> Iterator[None]:
        self._depth += 1
        try:
            check_nesting(self._depth)
            yield
        finally:
            self._depth -= 1

    def _command(self, command: Command, stdin: str) -> str:
        targets = []
        for operator, word in command.redirects:
            target = expansion.text(self, word, stdin)
            if operator == "<<<":
                stdin = target
            elif target.startswith(("/dev/tcp/", "/dev/udp/")):
                stdin = self.contact(target.split("/")[3], "send")
            elif operator == "<":
                stdin = self.content(expansion.home(self, target))
            elif not (operator.endswith("&") and (target.isdecimal() or target == "-")):
                names = expansion.fields(self, word, stdin) if word[0][0] == "text" else [target]
                # Opened before the command runs, which may change the folder.
                targets += [(self.path(name), operator.endswith(">>")) for name in names]
        entry = {self.folder, *self.detours}
        output = (
            self._simple(command.words, stdin) if command.kind == "simple" else self._compound(command, stdin)
        )
        if command.kind in ("choice", "while"):  # its body may not run at all
            self.may_be_in(entry)
        for path, append in targets:
            self.write(path, output, append=append)
        return output

    def _simple(self, words: list[Word], stdin: str) -> str:
        settings: list[tuple[str, str]] = []
        argv: list[str] = []
        for word in words:
            name, equals, _ = word[0][1].partition("=") if word[0][0] == "text" else ("", "", "")
            if not (equals and not word[0][2] and name.removesuffix("+").isidentifier()):
                argv += expansion.fields(self, word, stdin)
                continue
            value = expansion.home(self, expansion.text(self, word, stdin).partition("=")[2])
            if argv:
                argv.append(f"{name}={value}")
            elif name.endswith("+"):
                settings.append((name[:-1], self.variable(name[:-1]) + value))
            else:
                settings.append((name, value))
        before = {name: self.variable(name) for name, _ in settings} if argv else {}
        for name, value in settings:
            self.assign(name, value)
        output = self.run(argv, stdin)
        self.variables |= before
        return output

    def _compound(self, command: Command, stdin: str) -> str:
        values = [field for word in command.words for field in expansion.fields(self, word, stdin)]
        if command.kind == "function":
            self.functions[command.name] = command.body
            return ""
        if command.kind == "subshell":
            return self.subshell(command.body, stdin)
        if command.kind == "while":
            lines = dict.fromkeys(stdin.splitlines() or [stdin])
            return "".join(self.script(command.body, line) for line in lines)
        if command.kind != "for":
            return self.script(command.body, stdin)
        outputs = []
        for value in dict.fromkeys(values or [UNKNOWN]):
            self.variables[command.name] = value
            outputs.append(self.script(command.body, stdin))
        return "".join(outputs)
