"""Checking a whole set-up. It writes nothing."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Iterator

from stayhand.core import places
from stayhand.core.config import FILE_NAME
from stayhand.core.errors import StayhandError
from stayhand.doors.install import client_checks
from stayhand.doors.install.findings import Finding, fault, ok, warning
from stayhand.doors.install.plan import Plan
from stayhand.hosts import HOOKS, HOSTS
from stayhand.project import Project
from stayhand.record.actors import Actor

MAX_VERIFIED_EVENTS = 50_000


def examine(project: Project, root: str) -> list[Finding]:
    """`root` is the folder that holds the clients' settings."""
    clients = {name: client_checks.check(client, root) for name, client in HOSTS.items()}
    hooked = [name for name, found in clients.items() if found and name in HOOKS]
    desktop = any(found and name not in HOOKS for name, found in clients.items())
    findings = _guarded("config", lambda: _config(project, desktop_only=desktop and not hooked))
    if project.server_url:
        findings += _guarded("server", lambda: _server(project))
    else:
        findings += _guarded("store", lambda: _store(project))
        if findings[-1]["status"] != "fault":
            findings += _guarded("keys", lambda: _keys(project, root, hooked))
        findings += _permissions(project)
    findings += _git(root)
    findings += [each for found in clients.values() for each in found] or [
        warning(
            "clients", "No client has Stayhand in its settings.", "If you use one: stayhand install CLIENT"
        )
    ]
    return findings


def _guarded(name: str, check: Callable[[], Iterator[Finding]]) -> list[Finding]:
    """An error's last sentence is its fix."""
    try:
        return list(check())
    except StayhandError as error:
        cause, stop, fix = error.message.rpartition(". ")
        return [fault(name, f"{cause or fix}{stop.strip()} [{error.code}]", fix if stop else "Correct that.")]


def _config(project: Project, *, desktop_only: bool) -> Iterator[Finding]:
    """A desktop client works in no folder, so the default project suits it, and `install` turns its notices on."""
    config = project.config()
    if is_default := project.root == places.default_root():
        path = os.path.join(project.root, FILE_NAME)
        message = f"This folder is in no project, so your default one serves. Its rules go in {path}."
        yield ok("config", message) if desktop_only else warning("config", message, "Run: stayhand init")
    else:
        yield ok(
            "config",
            f"{project.root} is a project with {len(config.rules)} rules and {len(config.caps)} caps.",
        )
    notifies = (desktop_only and is_default) or any(
        config.notify.get(key) for key in ("desktop", "command", "webhook")
    )
    if not project.server_url and not notifies:
        fix = f"Keep `stayhand serve` open, or put `desktop = true` under [notify] in {FILE_NAME}."
        yield warning("notices", "Nothing tells you when a call waits.", fix)


def _server(project: Project) -> Iterator[Finding]:
    project.gate.trace("doctor", {})
    yield ok("server", "The server in STAYHAND_URL answers, and accepts STAYHAND_TOKEN.")


def _store(project: Project) -> Iterator[Finding]:
    with project.store.read() as tx:
        events = tx.head.seq
    if events > MAX_VERIFIED_EVENTS:
        yield ok("store", f"It holds {events:,} events. To check them all: stayhand record verify")
    elif (report := project.record.verify())["ok"]:
        yield ok("store", f"Its record of {events:,} events is whole.")
    else:
        yield fault(
            "store", f"The record is damaged. {report['error']['message']}", "Restore it from a backup."
        )


def _keys(project: Project, root: str, hooked: list[str]) -> Iterator[Finding]:
    state = project.keys.show()
    if state["publicKey"] is None:
        yield ok("keys", f"There is no key for {state['who']} yet. The first write makes it.")
    elif state["protected"] or not hooked:
        yield ok("keys", f"The key of {state['who']} is in {state['path']}.")
    else:
        message = "Your key has no passphrase, so an agent that gets round the hook could answer for you."
        yield warning("keys", message, "Run: stayhand key protect")
    for client in hooked:
        agent = client
        try:
            agent = Plan(HOSTS[client], root).shell_agent or client
            with project.store.read() as tx:
                project.ledger.vet(tx, Actor(agent))
        except StayhandError as error:
            if error.code != "BAD_INPUT":  # a broken settings file has its own finding
                message = f"Every call of {agent} is refused: {error.message} [{error.code}]"
                yield fault("keys", message, f"Run: stayhand key enroll {agent}")


def _permissions(project: Project) -> Iterator[Finding]:
    for folder in (project.store_folder, os.path.join(places.home(), "keys")):
        if not os.path.isdir(folder):
            continue
        if not os.access(folder, os.R_OK | os.W_OK):
            yield fault("permissions", f"You cannot write to {folder}.", "Make it yours, on a writable disk.")
        elif os.name == "posix" and os.stat(folder).st_mode & 0o077:
            yield fault("permissions", f"Other users can open {folder}.", f"Run: chmod -R go-rwx {folder}")


def _git(root: str) -> Iterator[Finding]:
    def listed(*args: str) -> list[str]:
        command = ["git", "-c", "core.fsmonitor=false", "-C", root, "ls-files", *args]
        try:
            return subprocess.run(command, capture_output=True, text=True, timeout=20).stdout.splitlines()
        except (OSError, subprocess.TimeoutExpired):  # without git there is nothing to commit to
            return []

    if listed("--", places.STORE_FOLDER):
        fix = f"Run: git rm -r --cached {places.STORE_FOLDER}"
        yield fault("git", "The store, with its hashing key, is committed.", fix)
    # Not a list of servers, which often holds tokens.
    hook_files = [hooks.file for name, hooks in HOOKS.items() if hooks.file != HOSTS[name].servers]
    if loose := listed("--others", "--exclude-standard", "--", FILE_NAME, *hook_files):
        message = "Some settings are not in git, so `git clean` removes them and worktrees lack them."
        yield warning("git", message, f"Run: git add {' '.join(loose)}")
