"""Checking a whole set-up. It leaves everything as it was."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress

from stayhand.core import places
from stayhand.core.config import FILE_NAME
from stayhand.core.errors import InputError, StayhandError
from stayhand.doors.install import client_checks, store_checks
from stayhand.doors.install.findings import Finding, fault, fault_from, ok, warning
from stayhand.doors.install.plan import Plan
from stayhand.hosts import HOOKS, HOSTS
from stayhand.project import Project


def examine(project: Project, root: str) -> list[Finding]:
    """`root` is the folder that holds the clients' settings."""
    clients = {name: client_checks.check(client, root) for name, client in HOSTS.items()}
    hooked = [name for name, found in clients.items() if found and name in HOOKS]
    desktop = any(found and name not in HOOKS for name, found in clients.items())
    findings = _guarded("config", lambda: _config(project, desktop_only=desktop and not hooked))
    if url := project.server_url:
        findings += _guarded("server", lambda: store_checks.server(url))
    else:
        findings += _guarded("store", lambda: store_checks.store(project))
        if findings[-1]["status"] != "fault":
            findings += _guarded(
                "keys", lambda: store_checks.keys(project, list(_hooked_agents(root, hooked)))
            )
            findings += _guarded("inbox", lambda: store_checks.inbox(project))
        findings += store_checks.permissions(project)
    findings += _git(root)
    findings += [each for found in clients.values() for each in found] or [
        warning(
            "clients", "No client has Stayhand in its settings.", "If you use one: stayhand install CLIENT"
        )
    ]
    return findings


def _guarded(name: str, check: Callable[[], Iterator[Finding]]) -> list[Finding]:
    try:
        return list(check())
    except StayhandError as error:
        return [fault_from(name, error)]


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


def _hooked_agents(root: str, hooked: list[str]) -> Iterator[str]:
    for client in hooked:
        with suppress(InputError):  # a broken settings file has its own finding
            yield Plan(HOSTS[client], root).shell_agent or client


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
