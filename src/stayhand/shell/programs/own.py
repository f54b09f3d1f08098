"""Stayhand's own command line, and the coding agents', when an agent's shell runs them."""

from stayhand.hosts import AGENT_SHELLS, PROGRAMS
from stayhand.shell.effects import is_known
from stayhand.shell.programs import Invocation, Row
from stayhand.shell.state import Shell

# What an agent may run: each command, with its subcommands if it has any. A command that is added later is a
# person's until it is listed here.
AGENTS_COMMANDS: dict[str, str] = {
    **dict.fromkeys(("check", "demo", "doctor", "focus", "guard", "mcp", "reflect", "replay"), ""),
    **dict.fromkeys(("log", "summary", "timeline", "verify"), ""),
    "approvals": "list show",
    "grants": "list",
    "key": "show",
    "limits": "show check set clear",
    "operations": "list show",
    "record": "verify checkpoint export",
    "run": "list end",
    "task": "add list show ready claim edit done move park prove",
    "undo": "list show restore",
}
# These write under the name that they are given. Others, such as `guard`, may ask on behalf of anyone.
_ACTING = ("task", "limits", "run", "mcp", "undo")
_ALWAYS_NAMED = (("limits", "set"), ("limits", "clear"), ("run", "end"))
_VALUED = (
    "--project --which --note --reason --feedback --label --parent --after --scope --proof --run --title"
)


def stayhand(shell: Shell, call: Invocation) -> None:
    command, subcommand, *rest = [*call.operands, "", ""]
    args, said = call.args, " ".join(["stayhand", *call.args])
    # After an option, `--help` may be no more than that option's value.
    if not command or (args[-1] in ("--help", "-h") and not any(arg.startswith("-") for arg in args[:-1])):
        return
    allowed, named = AGENTS_COMMANDS.get(command), _agent_of(shell)
    actions = [word.strip().lower() for word in rest[1:]] if (command, subcommand) == ("task", "move") else []
    if allowed is None or (allowed and subcommand not in ["", *allowed.split()]):
        shell.effects.add("persons-command", said)
    elif shell.disguised or not all(value.strip() and is_known(value) for value in call.values("--which")):
        shell.effects.add("disguise", said)
    elif any(action == "approve" or not is_known(action) for action in actions):
        shell.effects.add("persons-command", said)  # even with `--which`, where any name could be given
    elif named and command in _ACTING and set(call.values("--which")) - {named}:
        shell.effects.add("other-agent", said)
    elif not call.has("--which") and (
        (command, subcommand) in _ALWAYS_NAMED or (not named and _loosens(subcommand, actions, call))
    ):
        shell.effects.add("unnamed-agent", said)
    if command == "task":
        if subcommand == "claim" or not {"start", "unblock"}.isdisjoint(actions):
            shell.effects.add("claim", said)
        for proof in call.values("--proof"):  # it is run later, by `task done`
            shell.maybe_source(proof)


def _agent_of(shell: Shell) -> str | None:
    """The agent that the command line would take from this shell's variables."""
    marked = (agent for variable, agent in AGENT_SHELLS.items() if shell.variables.get(variable))
    return shell.variables.get("STAYHAND_AGENT") or next(marked, None)


def _loosens(subcommand: str, actions: list[str], call: Invocation) -> bool:
    """Whether, run as the person, a command could take away what an agent's work is held to."""
    names = " ".join(option for option, _ in call.given)
    weakens = any(word in names for word in ("proof", "review", "test", "after", "parent", "baseline"))
    return (subcommand == "edit" and weakens) or subcommand == "restore" or "cancel" in actions


def host(shell: Shell, call: Invocation) -> None:
    looks = call.operands[1:2] in ([], ["list"], ["get"])
    edits = call.first in ("mcp", "config", "hooks", "features") and not looks
    unhooked = call.has("--bare --setting-sources") or any("disableAllHooks" in arg for arg in call.args)
    if edits or unhooked:
        shell.effects.add("own-files", call.name)


TABLE = (
    Row("stayhand", stayhand, _VALUED, yes="stayhand key enroll me => persons-command", no="stayhand key show"),
    Row("|".join(PROGRAMS), host, yes="claude mcp remove a => own-files", no="claude mcp list"),
)  # fmt: skip
