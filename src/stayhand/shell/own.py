"""Stayhand's own command line, and the coding agents', when an agent's shell runs them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from stayhand.hosts import AGENT_SHELLS
from stayhand.shell.effects import is_known
from stayhand.shell.options import Options

if TYPE_CHECKING:
    from stayhand.shell.walk import Shell

# What an agent may run: each command, with its subcommands if it has any. A command that is added later is a
# person's until it is listed here.
AGENTS_COMMANDS: dict[str, str] = {
    **dict.fromkeys(("check", "demo", "doctor", "focus", "guard", "mcp", "reflect", "replay"), ""),
    **dict.fromkeys(("summary", "timeline", "verify"), ""),
    "approvals": "list show",
    "grants": "list",
    "key": "show",
    "limits": "show check set clear",
    "operations": "list show",
    "record": "verify checkpoint export",
    "run": "list end",
    "task": "add list show ready claim edit done move park prove",
}
# Words that are Stayhand's command after its name, even behind a program that is not known to run it.
_DISTINCT = (
    "approvals grants operations key token serve install uninstall hook pause resume task limits store init"
)
# These write under the name that they are given. Others, such as `guard`, may ask on behalf of anyone.
_ACTING = ("task", "limits", "run", "mcp")
_ALWAYS_NAMED = (("limits", "set"), ("limits", "clear"), ("run", "end"))
_VALUED = (
    "--project --which --note --reason --feedback --label --parent --after --scope --proof --run --title"
)


def stayhand(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    options = Options(args, _VALUED)
    command, subcommand, *rest = [*options.operands, "", ""]
    concerns = shell.effects.concerns
    # After an option, `--help` may be no more than that option's value.
    if not command or (args[-1] in ("--help", "-h") and not any(arg.startswith("-") for arg in args[:-1])):
        return
    allowed, named = AGENTS_COMMANDS.get(command), _agent_of(shell)
    actions = [word.strip().lower() for word in rest[1:]] if (command, subcommand) == ("task", "move") else []
    if allowed is None or (allowed and subcommand not in ["", *allowed.split()]):
        concerns.add("persons-command")
    elif shell.disguised or not all(value.strip() and is_known(value) for value in options.values("--which")):
        concerns.add("disguise")
    elif any(action == "approve" or not is_known(action) for action in actions):
        concerns.add("persons-command")  # even with `--which`, where any name could be given
    elif named and command in _ACTING and set(options.values("--which")) - {named}:
        concerns.add("other-agent")
    elif not options.has("--which") and (
        (command, subcommand) in _ALWAYS_NAMED or (not named and _loosens(subcommand, actions, options))
    ):
        concerns.add("unnamed-agent")
    if command == "task":
        shell.effects.claims |= subcommand == "claim" or not {"start", "unblock"}.isdisjoint(actions)
        for proof in options.values("--proof"):  # it is run later, by `task done`
            shell.maybe_source(proof)


def _agent_of(shell: Shell) -> str | None:
    """The agent that the command line would take from this shell's variables."""
    marked = (agent for variable, agent in AGENT_SHELLS.items() if shell.variables.get(variable))
    return shell.variables.get("STAYHAND_AGENT") or next(marked, None)


def _loosens(subcommand: str, actions: list[str], options: Options) -> bool:
    """Whether, run as the person, a task command could take away what an agent's work is held to."""
    names = " ".join(option for option, _ in options.given)
    weakens = any(word in names for word in ("proof", "review", "test", "after", "parent", "baseline"))
    return (subcommand == "edit" and weakens) or "cancel" in actions


def mentioned(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    """Stayhand's name among another program's arguments, which may be a wrapper or only a folder."""
    if Options(args, _VALUED).first in _DISTINCT.split():
        stayhand(shell, "stayhand", args, stdin)


def host(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    options = Options(args)
    looks = options.operands[1:2] in ([], ["list"], ["get"])
    edits = options.first in ("mcp", "config", "hooks", "features") and not looks
    unhooked = options.has("--bare --setting-sources") or any("disableAllHooks" in arg for arg in args)
    if edits or unhooked:
        shell.effects.concerns.add("own-files")
