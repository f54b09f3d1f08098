"""Matching a rule's `runs` against the programs in a shell command."""

import shlex
from itertools import pairwise

from stayhand.calls.protocol import Call
from stayhand.core.errors import InputError
from stayhand.shell.catalog import program_name
from stayhand.shell.effects import UNKNOWN, is_known
from stayhand.shell.options import Options, after_subcommands
from stayhand.shell.walk import effects_of


class _NoDisk:
    def text(self, path: str) -> None:
        return None

    def branch(self, folder: str) -> str:
        return UNKNOWN

    def is_foreign(self, path: str) -> bool:
        return False

    is_agents = is_foreign


def matches(patterns: list[str], call: Call, *, allows: bool) -> bool | None:
    """None where it cannot be told, as for `kubectl $VERB`.

    A rule that allows answers every question about the call, so each of those must be about what it names.
    """
    try:
        commands = call["commands"] if call.get("commands") else _parsed(call)
    except InputError:
        return None if any(pattern.split()[0] in str(call["args"]) for pattern in patterns) else False
    truths = {_fits(pattern, command) for pattern in patterns for command in commands}
    if True not in truths:
        return None if None in truths else False
    if not allows:
        return True
    if "defaults" in call and "atStake" in call:
        asked_about = [target.split() for targets in call["atStake"].values() for target in targets]
    elif ">" in str(call["args"].get("command")):
        return None
    else:  # no hook has read it, so the questions are about all of it
        asked_about = commands
    return all(any(_surely_fits(pattern, words) for pattern in patterns) for words in asked_about) or None


def _parsed(call: Call) -> list[list[str]]:
    """For a tool that no hook has read: its `command` argument."""
    command = call["args"].get("command")
    if isinstance(command, list) and all(isinstance(word, str) for word in command):
        command = shlex.join(command)
    return effects_of(command, UNKNOWN, {}, _NoDisk()).commands if isinstance(command, str) else []


def _fits(pattern: str, command: list[str]) -> bool | None:
    program, *rest = pattern.split()
    name, *args = command or [""]
    if not is_known(name):  # it may be any program, and only its subcommands tell
        return None if rest and _fits(pattern, [program_name(program), *args]) else False
    if name != program_name(program):
        return False
    wanted, given = Options(rest), Options(args)
    has_options = all(value in given.values(option) for option, value in wanted.given)
    if has_options and after_subcommands(" ".join(wanted.operands), args) is not None:
        return True
    # An unknown word may be the next subcommand.
    words = _operands(args)
    differing = next((word for word, wish in zip(words, wanted.operands, strict=False) if word != wish), "")
    return False if is_known(differing) else None


def _surely_fits(pattern: str, command: list[str]) -> bool:
    """Even if each of its options takes a value, as in `kubectl -n get delete`."""
    wanted = Options(pattern.split()[1:]).operands
    return bool(_fits(pattern, command)) and _operands(command[1:])[: len(wanted)] == wanted


def _operands(args: list[str]) -> list[str]:
    """Without the options, and whatever may be their values."""
    pairs = pairwise(["", *args])
    return [arg for before, arg in pairs if not arg.startswith("-") and (before[:1] != "-" or "=" in before)]
