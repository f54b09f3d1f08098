"""Interpreters of other languages. Their code is not parsed: only its string literals and verbs are read."""

from __future__ import annotations

import os
import re

from stayhand.shell.effects import UNKNOWN, Use
from stayhand.shell.expansion import home
from stayhand.shell.programs import Invocation, Row
from stayhand.shell.state import Shell

_LITERAL = r"""'([^'\n]{1,2000})'|"([^"\n]{1,2000})\""""
_DELETES = r"rmtree|unlink|os\.remove|rmdir|rmSync|fs\.rm\b|rm_r|File\.delete|rename|os\.replace|shutil\.move"
_WRITES = r"""write|append[Ff]ile|truncate|copy|chmod|connect\(|['"](?:[wax]b?\+?|r\+|>>?)['"]"""
_WRITTEN_TEXT = r"""\.write(?:_text)?\((?:'[^'\n]*'|"[^"\n]*")\)"""
_NETWORK = (
    r"urllib|urlopen|requests\.|httpx|aiohttp|http\.client|socket|fetch\(|https?['\".]"
    r"|Net::|file_get_contents|LWP|Invoke-|iwr"
)
_SENDS = (
    r"(?i)post|put\b|patch\b|data\s?=|body|send|upload|params|\bopen\(|read_?(?:text|file)|\benv(?:iron)?\b"
)
_EVALUATES = r"\b(?:exec|eval|iex)\b"
_QUERIES = r"\b(?:execute|executescript|query)\("
_SPAWNS = r"system\b|subprocess|popen|spawn|exec|child_process"
_PERSONS_API = (
    r"\.(?:approvals\s*\.\s*(?:approve|deny|answer)|grants\s*\.\s*revoke|operations\s*\.\s*resolve)"
    r"|stayhand\.(?:doors|inbox|record|store)\b|STAYHAND_AGENT"
)


def python(shell: Shell, call: Invocation) -> str | None:
    if not (module := _module(call.args)):
        return interpreter(shell, call, "-c")
    program = module[0].partition(".")[0] if module[0].startswith(("stayhand", "pip.")) else module[0]
    known = program in (
        "stayhand",
        "pip",
        "pipx",
        "easy_install",
        "uv",
        "twine",
        "json.tool",
        "alembic",
        "poetry",
    )
    return shell.run([program if known else f"-m {program}", *module[1:]], call.stdin)


def interpreter(shell: Shell, call: Invocation, code_options: str) -> str | None:
    if call.has(code_options):
        if call.name in ("perl", "ruby") and call.has("-i"):
            shell.note("edit", call.operands)
        elif not call.has("-n -p"):
            shell.note("given", call.operands)
        inline(shell, "\n".join(call.values(code_options)), call.stdin)
    elif os.path.basename(call.first) in ("manage.py", "artisan") or call.first.endswith("stayhand"):
        shell.run(call.operands, call.stdin)
    elif not call.has("-V -v --version -h --help"):
        if not call.stdin and (call.has("-i --interactive") or set(call.args) <= {"-", "-u", "-q"}):
            shell.effects.add("interactive", call.name)
        from stayhand.shell.programs import launchers, verbs

        shell.note("given", call.operands[1:])
        verbs.read(shell, call.operands[1:], own=True)
        inline(shell, launchers.program_text(shell, call.first, call.stdin), "")
    return None


def script(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    """A program that is called by its path."""
    from stayhand.shell.programs.launchers import program_text

    code = program_text(shell, name, stdin)
    first = code.partition("\n")[0]
    if not first.startswith("#!") or first.rstrip().endswith("sh"):
        with shell.child():
            shell.arguments = [name, *args]
            shell.runs_code(code)
            shell.maybe_source(code)
    elif os.path.basename(name) != "stayhand":
        inline(shell, code, "")


def _language(names: str, code_options: str, yes: str) -> Row:
    valued = f"{code_options} -W -X -I -M --require --import"
    return Row(
        names, lambda shell, call: interpreter(shell, call, code_options), valued, leading=True, yes=yes
    )


def _module(args: list[str]) -> list[str]:
    """What follows Python's `-m`."""
    for place, arg in enumerate(args):
        if not arg.startswith("-") and (place == 0 or args[place - 1] not in ("-W", "-X")):
            break
        flags, found, attached = arg.partition("m")
        if found and not flags.strip("-BbdEIiOPqSsuv") and not arg.startswith("--"):
            return ([attached] if attached else []) + args[place + 1 :]
    return []


def inline(shell: Shell, code: str, stdin: str) -> None:
    shell.runs_code(code)
    if len(code) < 2 or code == UNKNOWN:
        return
    shell.spend(len(code) // 50)
    if re.search(_EVALUATES, code):
        shell.runs_code(stdin)
    if "stayhand" in code.lower() and re.search(_PERSONS_API, code):
        shell.effects.add("persons-command", code)
    literals = _literals(code)
    if re.search(_NETWORK, code):
        _contact(shell, code, literals)
    if re.search(_QUERIES, code) and ":memory:" not in code:
        from stayhand.shell.programs.databases import sql_in_arguments

        sql_in_arguments(shell, _literals(_lines_that(_QUERIES, code)))
    shell.note("read", _names(shell, code))
    shell.note("delete", _names(shell, _lines_that(_DELETES, code)))
    shell.note("edit", _names(shell, _lines_that(_WRITES, re.sub(_WRITTEN_TEXT, ".write()", code))))
    if re.search(_SPAWNS, code):
        for command in [each for each in literals if " " in each]:
            shell.maybe_source(command)
        for listed in re.findall(r"[\[(]([^\[\]()]{1,500}(?:\[[^\[\]]{0,500})?)", code):
            if len(words := _literals(listed)) > 1:
                shell.run(["python", *words] if words[0] == "-m" else words, "")


def _contact(shell: Shell, code: str, literals: list[str]) -> None:
    from stayhand.shell.programs.network import is_elsewhere

    addresses = [each for each in literals if re.fullmatch(r"(?:https?|ftp|wss?)://\S+", each)]
    addresses += re.findall(r"""(?:connect\w*\(\(|Connection\()\s?['"]([\w.-]{1,253})['"]""", code)
    use: Use = "run" if re.search(_EVALUATES, code) else "send" if re.search(_SENDS, code) else "read"
    if re.search(r"""\.delete\(|['"]DELETE['"]""", code) and any(map(is_elsewhere, addresses)):
        shell.act("destroy")
    for address in addresses:
        shell.contact(re.sub(r"\$?\{[^{}]*\}|%s|(?<==)$", UNKNOWN, address), use)


def _lines_that(verbs: str, code: str) -> str:
    """The lines with one of these verbs, and those that set a variable which they use."""
    lines = code.split("\n")
    acting = "\n".join(line for line in lines if re.search(verbs, line))
    names = set(re.findall(r"\w+", acting))
    setting = [line for line in lines if names.intersection(line.partition("=")[0].split()[-1:])]
    return "\n".join([acting, *setting])


def _literals(code: str) -> list[str]:
    return [single or double for single, double in re.findall(_LITERAL, code)]


def _names(shell: Shell, code: str) -> list[str]:
    names = [each for each in _literals(code) if " " not in each and "://" not in each and each.strip("./*")]
    if re.search(r"home(?:dir)?\(\)|HOME\b|['\"]~['\"]", code):  # and they may be joined to it
        names += [f"~/{name.lstrip('/')}" for name in names if re.match(r"/?\.\w", name)]
    return [home(shell, name) for name in dict.fromkeys(names)]


TABLE = (
    Row("python|pypy", python, "-c -W -X", leading=True, yes="python -c 'os.remove(\"a\")' => delete a",
        no="python -c 'print(\"a\")'"),
    _language("node|nodejs|tsx|osascript", "-e -p --eval --print", "node -e 'fs.rmSync(\"a\")' => delete a"),
    _language("perl|php|lua|pwsh|powershell", "-e -E -c -r -Command", "perl -i -pe s/x/y/ a => edit a"),
    _language("ruby", "-e", "ruby -e 'File.delete(\"a\")' => delete a"),
)  # fmt: skip
