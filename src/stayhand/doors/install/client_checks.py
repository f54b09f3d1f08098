"""Checking a client's settings. Nothing that they name is run: they may have come with a stranger's repository."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator

from stayhand.core import places
from stayhand.core.errors import InputError, StayhandError
from stayhand.doors.install import hooks
from stayhand.doors.install.clients import command_words, own_arguments, proxy_options
from stayhand.doors.install.files import SettingsFile
from stayhand.doors.install.findings import Finding, fault, ok, warning
from stayhand.doors.install.plan import Plan
from stayhand.hosts.command import GRACE_SECONDS, HookOptions, split_line
from stayhand.hosts.event import text
from stayhand.hosts.host import Hooks, Host


def check(client: Host, root: str) -> list[Finding]:
    """Nothing, for a client that Stayhand is not installed in."""
    try:
        plan = Plan(client, root)
        serves = any(own_arguments(command_words(entry)) for entry in plan.entries().values())
        if not serves and not any(hooks.installed(plan.hooks)):
            return []
        found = [*(_hooks(plan, client.hooks) if client.hooks else ()), *_servers(plan)]
    except StayhandError as error:
        return [fault(client.name, error.message, f"Mend the file, then run: stayhand install {client.name}")]
    unique = list({each["message"]: each for each in found}.values())
    if any(each["status"] == "fault" for each in unique):
        return unique
    return [ok(client.name, f"Stayhand is installed in {client.title}."), *unique]


def _again(plan: Plan) -> str:
    return f"Run: stayhand install {plan.client.name}"


def _hooks(plan: Plan, format: Hooks) -> Iterator[Finding]:
    client = plan.client
    missing = hooks.missing_events(format, plan.hooks)
    if needed := [event for event in missing if event not in format.recent]:
        yield fault(client.name, f"{format.file} lacks a hook for all of {', '.join(needed)}.", _again(plan))
    for event, _, handler, _ in hooks.installed(plan.hooks):
        for problem in _handler_problems(plan, format, event, handler):
            yield fault(client.name, problem, _again(plan))
    if not needed and (gain := next(_gains(plan, format, missing), None)):
        yield warning(client.name, f"Renew the hooks in {format.file}: {gain}", _again(plan))
    if plan.is_remote() and not os.environ.get("STAYHAND_URL"):
        message = "Its hooks are for a server, and refuse every call where STAYHAND_URL is not set, as here."
        yield warning(client.name, message, f"Set it, or for a store here: stayhand uninstall {client.name}")
    yield from _disabled(plan)
    for name, keys, off in format.switches:
        for file in _files(plan, name):
            if file.get(*keys.split(".")) is off:
                yield fault(client.name, f"{file.path} switches all hooks off.", f"Remove `{keys}` from it.")
    if plan.shell_agent is None:
        yield fault(client.name, "Its shell has no STAYHAND_AGENT, so its commands act as you.", _again(plan))


def _gains(plan: Plan, format: Hooks, missing: list[str]) -> Iterator[str]:
    """What hooks that work, as an earlier release wrote them, lack."""
    for event, _, handler, _ in hooks.installed(plan.hooks):
        words = hooks.words_of(handler)
        if os.environ.get("STAYHAND_URL") and "--remote" not in words:
            yield "if STAYHAND_URL does not reach them, they use a store on this machine."
        if format.shared and words[-3:] == ["||", "exit", "2"]:
            yield "where Cursor runs them, they may deny every call."
        if event in format.gates and not format.on_failure.items() <= handler.items():
            yield "one that times out lets its call through."
    if missing:
        yield f"they do not listen to {', '.join(missing)}."


def _disabled(plan: Plan) -> Iterator[Finding]:
    """Hooks that are switched off one by one: by name in Gemini CLI, and by their place in Codex."""
    ours = list(hooks.installed(plan.hooks))
    names = [text(each.handler, "name", "command") for each in ours]
    places = [f"{plan.hooks.path}:{each.event}:{each.place}".replace("_", "").lower() for each in ours]
    for file in _files(plan, plan.client.servers):
        listed, states = file.get("hooksConfig", "disabled"), file.get("hooks", "state")
        if isinstance(listed, list) and any(name in listed for name in names):
            fix = "Remove it from `hooksConfig.disabled`."
            yield fault(plan.client.name, f"{file.path} switches one of Stayhand's hooks off.", fix)
        for key in states if isinstance(states, dict) else ():
            if key.replace("_", "").lower() in places and file.get("hooks", "state", key, "enabled") is False:
                fix = "Switch it on under /hooks."
                yield fault(plan.client.name, f"{file.path} switches one of Stayhand's hooks off.", fix)


def _files(plan: Plan, name: str) -> Iterator[SettingsFile]:
    """The project's file of that name, and the user's."""
    folders = dict.fromkeys((plan.root, os.path.expanduser("~")))
    return (SettingsFile(os.path.join(folder, name)) for folder in folders)


def _handler_problems(plan: Plan, format: Hooks, event: str, handler: dict[str, object]) -> Iterator[str]:
    client, words = plan.client, hooks.words_of(handler)
    yield from _missing_program(words[0], plan.root)
    host, *rest = own_arguments(words)[1:] or [""]
    if host != client.name:
        yield f"A hook in {format.file} expects another host's events."
    try:
        options = HookOptions(rest)
    except InputError as error:
        yield f"A hook in {format.file} refuses every call: {error.message}"
        return
    if event not in format.gates:
        return
    timeout = handler.get("timeoutSec", handler.get("timeout"))
    seconds = timeout / format.per_second if isinstance(timeout, int | float) else format.default_seconds
    if seconds <= options.wait + GRACE_SECONDS:
        yield f"{client.title} gives up on the hook after {seconds:g} s, and then lets a waiting call through."
    if handler.get("async") or handler.get("asyncRewake"):
        yield "A hook that gates calls is `async`, so it cannot stop one."
    if format.needs_answer and not (handler.get("failClosed") and options.never_silent):
        yield "A hook that gates calls lacks `failClosed` or `--fail-closed`."


def _missing_program(program: str, root: str) -> Iterator[str]:
    program = program.strip('"')
    path = os.path.join(root, os.path.expanduser(program)) if "/" in program else program
    if "$" not in program and "=" not in program and shutil.which(path) is None:
        yield f"The program {program} is not there, or cannot be run."


def _servers(plan: Plan) -> Iterator[Finding]:
    client, commands = plan.client, []
    for name, entry in plan.entries().items():
        if not (ours := own_arguments(words := command_words(entry))):
            continue
        commands.append(ours[0])
        yield from (
            fault(client.name, problem, _again(plan))
            for problem in _missing_program(split_line(words)[0], plan.root)
        )
        if not client.hooks and not os.path.isabs(words[0]):
            yield fault(client.name, f"The server {name} needs an absolute path to stayhand.", _again(plan))
        if ours[0] != "proxy":
            continue
        options, folder = proxy_options(ours), os.path.join(plan.root, text(entry, "cwd"))
        if entry.get("cwd") and not options.has("--project") and places.is_root(plan.root):
            message = f"The proxy for {name} starts in its own `cwd`, where it may find another project."
            yield warning(client.name, message, _again(plan))
        for problem in _missing_program(split_line(options.operands)[0], folder) if options.operands else ():
            yield fault(
                client.name, problem, f"Install it, or correct the server {name} in {plan.servers.path}."
            )
        if not options.has("--name"):
            message = f"The proxy for {name} has no name, so its grants end when its command changes."
            yield warning(client.name, message, f"Add `--name {name}` in {plan.servers.path}.")
    if "mcp" not in commands:
        yield warning(
            client.name, "It does not have Stayhand's MCP server, for tasks and proofs.", _again(plan)
        )
    if names := plan.unguarded():
        message = f"These MCP servers are not behind the proxy: {', '.join(names)}."
        yield warning(client.name, message, f"{_again(plan)} --proxy")
