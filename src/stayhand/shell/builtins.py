"""The shell's own commands, and small programs whose output can be foreseen."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from stayhand.shell.effects import FRESH_PATH, UNKNOWN, is_known
from stayhand.shell.options import Options
from stayhand.shell.words import unescape

if TYPE_CHECKING:
    from stayhand.shell.walk import Shell


def inert(shell: Shell, name: str, args: list[str], stdin: str) -> str | None:
    if name == "set" and args[:1] == ["--"]:
        shell.arguments = ["", *args[1:]]
    elif name == "set":
        flags = {arg[0] for arg in args if arg[:1] in ("-", "+") and "e" in arg}
        shell.stops_on_error = "+" not in flags and (shell.stops_on_error or bool(flags) or "errexit" in args)
    elif name == "shift":
        shell.arguments = shell.arguments[:1] + shell.arguments[2:]
    return "" if name in (":", "[", "test", "true", "false", "set", "shift", "sleep", "exit") else None


def change_folder(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    target = Options(args).first or shell.variable("HOME")
    if name == "popd" or target == "-":
        target = shell.variable("OLDPWD")
    shell.variables["OLDPWD"] = shell.folder
    shell.enter(target)
    return ""


def declare(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    drops = name == "unset" or "+x" in args or (name == "export" and "-n" in args)
    for arg in Options(args).operands:
        variable, equals, value = arg.partition("=")
        if name == "alias":
            shell.maybe_source(f'{variable}() {{ {value} "$@"\n}}')
        elif drops:
            shell.assign(variable, "")
        elif equals:
            shell.assign(variable, value)
    return ""


def read(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    names = Options(args, "-d -n -N -p -t -u").operands or ["REPLY"]
    for variable in names:
        shell.assign(variable, stdin.strip() if stdin and len(names) == 1 else UNKNOWN)
    return ""


def echo(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    if name == "echo":
        flags = 1 if args[:1] in (["-n"], ["-e"], ["-ne"], ["-en"]) else 0
        said = " ".join(args[flags:])
        # Without -e, bash leaves escapes alone and other shells read them, so both may be printed.
        readings = [unescape(said)] if "e" in "".join(args[:flags]) else [said, unescape(said)]
        return "".join(f"{reading}\n" for reading in dict.fromkeys(readings))
    options = Options(args, "-v", leading=True)
    values, output = options.operands[:0:-1], []
    pieces = re.split(r"%[-.\d]{0,9}[a-z]", unescape(options.first))
    while True:  # the format is used again until the values run out
        shell.spend(len(pieces) + len(options.first) // 100)
        output += [piece + (values.pop() if values else "") for piece in pieces[:-1]] + pieces[-1:]
        if not values or len(pieces) == 1:
            break
    for variable in options.values("-v"):
        shell.assign(variable, "".join(output))
    return "".join(output)


def name_path(shell: Shell, name: str, args: list[str], stdin: str) -> str | None:
    operands = Options(args).operands
    if name == "pwd":
        return shell.folder
    if name == "mktemp":
        return FRESH_PATH
    if name == "ls":
        return "\n".join(each if "*" in each else f"{each}/{UNKNOWN}" for each in operands or ["."])
    if not operands or not is_known(operands[0]):
        return None
    if name in ("realpath", "readlink"):
        return shell.path(operands[0])
    return (os.path.dirname(operands[0]) or ".") if name == "dirname" else os.path.basename(operands[0])


def evaluate(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    return shell.source(" ".join(args) if name == "eval" else Options(args, leading=True).first, stdin)
