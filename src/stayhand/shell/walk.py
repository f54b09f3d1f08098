"""Walking a parsed command as the shell would, and noting effects in place of having them.

Every branch is taken. Variables, the folder, functions, and files that the command itself writes are
followed, so that `S=stayhand; $S ...` and `curl -o x ... && sh x` read as what they are.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from stayhand.shell import catalog, expansion
from stayhand.shell.effects import DELETES, IN_GIT, UNKNOWN, WRITES, Disk, Effects, is_known
from stayhand.shell.folders import Branches
from stayhand.shell.parser import parse
from stayhand.shell.state import Shell
from stayhand.shell.syntax import Command, Script, Word, check_nesting, malformed

_LOSING = (*WRITES, *DELETES, *IN_GIT)  # these count in every folder that the shell may be in


def effects_of(source: str, folder: str, variables: Mapping[str, str], disk: Disk) -> Effects:
    """Raises `InputError` for what cannot be parsed, or is past a limit."""
    if UNKNOWN in source:
        raise malformed("it holds a NUL character")
    shell = _Walk(folder, variables, disk)
    shell.script(parse(source), "")
    # Some hosts keep one shell open, where a later command may call these.
    for name in sorted(shell.functions.keys() - shell.called):
        shell.run([name], "")
    shell.effects.texts = shell.files
    shell.effects.found = [
        effect._replace(target=target)
        for effect in shell.effects.found
        for target in (
            effect.target,
            *(shell.aliases.get(effect.target, ()) if effect.kind in _LOSING else ()),
        )
    ]
    return shell.effects


class _Walk(Shell):
    def run(self, argv: list[str], stdin: str) -> str:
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
            return output + self._program(argv, stdin) if argv[0] in catalog.PROGRAMS else output

    def _program(self, argv: list[str], stdin: str) -> str:
        places, start = len(self.effects.places), len(self.effects.found)
        output = catalog.run(self, argv, stdin)
        reads = any(effect.kind == "read" for effect in self.effects.found[start:])
        if reads or not is_known(stdin + "".join(argv)):
            for place in self.effects.places[places:]:
                place.unseen = True
        return output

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
            self.write(path, output, "append" if append else "overwrite")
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
