"""The shell's own commands, and small programs whose output can be foreseen."""

from __future__ import annotations

import os
import re

from stayhand.shell.effects import FRESH_PATH, UNKNOWN, is_known
from stayhand.shell.programs import Invocation, Row
from stayhand.shell.state import Shell
from stayhand.shell.words import unescape


def set_options(shell: Shell, call: Invocation) -> str:
    if call.args[:1] == ["--"]:
        shell.arguments = ["", *call.args[1:]]
    else:
        flags = {arg[0] for arg in call.args if arg[:1] in ("-", "+") and "e" in arg}
        stops = shell.stops_on_error or bool(flags) or "errexit" in call.args
        shell.stops_on_error = stops and "+" not in flags
    return ""


def shift(shell: Shell, call: Invocation) -> str:
    shell.arguments = shell.arguments[:1] + shell.arguments[2:]
    return ""


def change_folder(shell: Shell, call: Invocation) -> str:
    target = call.first or shell.variable("HOME")
    if call.name == "popd" or target == "-":
        target = shell.variable("OLDPWD")
    shell.variables["OLDPWD"] = shell.folder
    shell.enter(target)
    return ""


def declare(shell: Shell, call: Invocation) -> str:
    drops = call.name == "unset" or "+x" in call.args or (call.name == "export" and call.has("-n"))
    for arg in call.operands:
        variable, equals, value = arg.partition("=")
        if call.name == "alias":
            shell.maybe_source(f'{variable}() {{ {value} "$@"\n}}')
        elif drops or equals:
            shell.assign(variable, "" if drops else value)
    return ""


def read(shell: Shell, call: Invocation) -> str:
    for variable in call.operands or ["REPLY"]:
        shell.assign(variable, call.stdin.strip() if call.stdin and len(call.operands) < 2 else UNKNOWN)
    return ""


def echo(shell: Shell, call: Invocation) -> str:
    flag = call.args[0] if call.args[:1] in (["-n"], ["-e"], ["-ne"], ["-en"]) else ""
    said = " ".join(call.args[1:] if flag else call.args)
    # Without -e, bash leaves escapes alone and other shells read them, so both may be printed.
    readings = [unescape(said)] if "e" in flag else [said, unescape(said)]
    return "".join(f"{reading}\n" for reading in dict.fromkeys(readings))


def printf(shell: Shell, call: Invocation) -> str:
    values, output = call.operands[:0:-1], []
    pieces = re.split(r"%[-.\d]{0,9}[a-z]", unescape(call.first))
    while True:  # the format is used again until the values run out
        shell.spend(len(pieces) + len(call.first) // 100)
        output += [piece + (values.pop() if values else "") for piece in pieces[:-1]] + pieces[-1:]
        if not values or len(pieces) == 1:
            break
    for variable in call.values("-v"):
        shell.assign(variable, "".join(output))
    return "".join(output)


def name_path(shell: Shell, call: Invocation) -> str | None:
    if not call.first or not is_known(call.first):
        return None
    if call.name in ("realpath", "readlink"):
        return shell.path(call.first)
    return (os.path.dirname(call.first) or ".") if call.name == "dirname" else os.path.basename(call.first)


def ls(shell: Shell, call: Invocation) -> str:
    return "\n".join(each if "*" in each else f"{each}/{UNKNOWN}" for each in call.operands or ["."])


TABLE = (
    Row(":|[|test|true|false|sleep|exit", lambda shell, call: "", yes="rm a$(true) => delete a"),
    Row("return|break|continue|wait|shopt|umask|ulimit|type|hash|jobs|kill|ps|pgrep|lsof|date|id|whoami|uname|nproc"
        "|seq|df|du|stat|file|tree|wc|man|help|shasum|sha256sum|md5sum|printenv", lambda shell, call: None,
        yes="rm a$(date) => delete a?", no="man rm a"),
    Row("set", set_options, yes="set -- a; rm $1 => delete a"),
    Row("shift", shift, yes="set -- a b; shift; rm $1 => delete b"),
    Row("cd|pushd|popd", change_folder, yes="cd a; cd ..; cd -; rm b => delete a/b"),
    Row("export|declare|local|readonly|typeset|unset|alias", declare, yes="export A=a; rm $A => delete a"),
    Row("read|mapfile|readarray", read, "-d -n -N -p -t -u", yes="read -p x A <<< a; rm $A => delete a"),
    Row("echo", echo, yes="rm $(echo -n a) => delete a", no="echo rm a"),
    Row("printf", printf, "-v", leading=True, yes="printf -v A %s.txt a; rm $A => delete a.txt"),
    Row("pwd", lambda shell, call: shell.folder, yes="rm $(pwd)/a => delete a"),
    Row("mktemp", lambda shell, call: FRESH_PATH, yes="rm $(mktemp) => delete /dev/mktemp"),
    Row("which|dirname|basename|realpath|readlink", name_path, yes="rm $(dirname a/b) => delete a"),
    Row("ls", ls, yes="rm $(ls *.o) => delete *.o"),
    Row("eval", lambda shell, call: shell.source(" ".join(call.args), call.stdin), yes="eval rm a => delete a"),
    Row("trap", lambda shell, call: shell.source(call.first, call.stdin), leading=True,
        yes="trap 'rm a' EXIT => delete a", no="trap - EXIT"),
)  # fmt: skip
