"""Interpreters of other languages. Their code is not parsed: only its string literals and verbs are read."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from stayhand.shell.effects import UNKNOWN, Use
from stayhand.shell.expansion import home
from stayhand.shell.launchers import program_text
from stayhand.shell.options import Options

if TYPE_CHECKING:
    from stayhand.shell.walk import Shell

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
_SPAWNS = r"system\b|subprocess|popen|spawn|exec|child_process"
_PERSONS_API = (
    r"\.(?:approvals\s*\.\s*(?:approve|deny|answer)|grants\s*\.\s*revoke|operations\s*\.\s*resolve)"
    r"|stayhand\.(?:doors|inbox|record|store)\b|STAYHAND_AGENT"
)


def interpreter(shell: Shell, name: str, args: list[str], stdin: str) -> str | None:
    python = name in ("python", "pypy")
    inline_options = "-c" if python else "-e -E -c -r -Command" if name[0] in "pl" else "-e -p --eval --print"
    if python and (module := _module(args)):
        program = module[0].partition(".")[0] if module[0].startswith(("stayhand", "pip.")) else module[0]
        known = program in ("stayhand", "pip", "pipx", "easy_install", "uv", "twine", "json.tool")
        return shell.run([program if known else f"-m {program}", *module[1:]], stdin)
    if name == "ruby":
        inline_options = "-e"
    options = Options(args, f"{inline_options} -W -X -I -M --require --import", leading=True)
    if options.has(inline_options):
        if name in ("perl", "ruby") and options.has("-i"):
            shell.effects.writes += shell.paths(options.operands)
        elif python or not options.has("-n -p"):
            shell.effects.given += shell.paths(options.operands)
        inline(shell, "\n".join(options.values(inline_options)), stdin)
    elif options.first.endswith("stayhand"):
        shell.run(options.operands, stdin)
    elif not options.has("-V -v --version -h --help"):
        shell.effects.given += shell.paths(options.operands[1:])
        inline(shell, program_text(shell, options.first, stdin), "")
    return None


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
        shell.effects.concerns.add("persons-command")
    literals = _literals(code)
    if re.search(_NETWORK, code):
        _contact(shell, code, literals)
    shell.effects.reads += _paths(shell, code)
    shell.effects.deletes += _paths(shell, _lines_that(_DELETES, code))
    shell.effects.writes += _paths(shell, _lines_that(_WRITES, re.sub(_WRITTEN_TEXT, ".write()", code)))
    if re.search(_SPAWNS, code):
        for command in [each for each in literals if " " in each]:
            shell.maybe_source(command)
        for listed in re.findall(r"[\[(]([^\[\]()]{1,500}(?:\[[^\[\]]{0,500})?)", code):
            if len(words := _literals(listed)) > 1:
                shell.run(["python", *words] if words[0] == "-m" else words, "")


def _contact(shell: Shell, code: str, literals: list[str]) -> None:
    addresses = [each for each in literals if re.fullmatch(r"(?:https?|ftp|wss?)://\S+", each)]
    addresses += re.findall(r"""(?:connect\w*\(\(|Connection\()\s?['"]([\w.-]{1,253})['"]""", code)
    use: Use = "run" if re.search(_EVALUATES, code) else "send" if re.search(_SENDS, code) else "read"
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


def _paths(shell: Shell, code: str) -> list[str]:
    names = [each for each in _literals(code) if " " not in each and "://" not in each and each.strip("./*")]
    if re.search(r"home(?:dir)?\(\)|HOME\b|['\"]~['\"]", code):  # and they may be joined to it
        names += [f"~/{name.lstrip('/')}" for name in names if re.match(r"/?\.\w", name)]
    return shell.paths([home(shell, name) for name in dict.fromkeys(names)])
