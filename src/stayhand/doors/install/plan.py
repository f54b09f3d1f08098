"""The changes that `install` and `uninstall` make to a client's settings."""

from __future__ import annotations

import os

from stayhand.coding.site import Site
from stayhand.core import places
from stayhand.core.errors import InputError
from stayhand.doors.install import hooks, remote_servers
from stayhand.doors.install.clients import (
    OWN_SERVER,
    command_words,
    own_arguments,
    program,
    proxy_options,
    servers_path,
)
from stayhand.doors.install.files import SettingsFile
from stayhand.doors.install.summaries import Summaries
from stayhand.hosts.event import part
from stayhand.hosts.host import Host
from stayhand.record.actors import check_agent_name

# For a client that starts a server with only the variables that it is told to pass on.
_PASSED_ON = ["STAYHAND_HOME", "STAYHAND_DB", "STAYHAND_PROJECT_KEY", "STAYHAND_URL", "STAYHAND_TOKEN"]


def settings_root(folder: str) -> str:
    """The folder in which a client is started: the project, or else the checkout."""
    folder = os.path.realpath(folder)
    return places.find_root(folder) or Site.checkout_of(folder) or folder


class Plan:
    """A client's files, changed in memory until they are saved."""

    def __init__(self, client: Host, root: str) -> None:
        self.client, self.root = client, root
        self.servers = SettingsFile(servers_path(client, root))
        self.hooks = self.servers
        if client.hooks and client.hooks.file != client.servers:
            self.hooks = SettingsFile(os.path.join(root, client.hooks.file))
        self._summaries = Summaries(root)
        self._variables = client.shell_variables[1:]
        self._variables_file = self.servers if client.servers in client.shell_variables else self.hooks

    def changed(self) -> list[SettingsFile]:
        return [
            file for file in dict.fromkeys((self.hooks, self.servers, *self._summaries.files)) if file.diff()
        ]

    def entries(self) -> dict[str, dict[str, object]]:
        listed = self.servers.get(self.client.servers_key)
        pairs = listed.items() if isinstance(listed, dict) else ()
        return {name: entry for name, entry in pairs if isinstance(entry, dict)}

    def unguarded(self) -> list[str]:
        """The servers that could be put behind the proxy."""
        return [name for name, entry in self.entries().items() if "/" not in name and _can_wrap(entry)]

    def remote(self) -> list[str]:
        """Those at a URL that could not."""
        return [
            name for name, entry in self.entries().items() if not (command_words(entry) or _can_wrap(entry))
        ]

    def proxied_urls(self) -> list[str]:
        """Of those behind the proxy that have no token of their own, and so may need a sign-in."""
        found = (proxy_options(own_arguments(command_words(entry))) for entry in self.entries().values())
        return [each.last("--url") for each in found if each.has("--url") and not each.has("--header")]

    @property
    def shell_agent(self) -> str | None:
        """The name under which Stayhand's commands act in the agent's shell."""
        if not self._variables:
            return self.client.name
        name = self._variables_file.get(*self._variables, "STAYHAND_AGENT")
        return None if name is None else check_agent_name(name)

    def install(self, *, proxy: bool) -> None:
        client = self.client
        start = program(absolute=not client.hooks)
        if not self.is_remote():  # a server has its own config
            self._summaries.turn_on()
        if client.hooks:
            remote = ["--remote"] if self.is_remote() else []
            hooks.add(client.hooks, self.hooks, [*start, "hook", client.name, *remote], self._references())
        if self._variables:
            self._variables_file.table(*self._variables).setdefault("STAYHAND_AGENT", client.name)
        servers = self.servers.table(client.servers_key)
        own = servers.setdefault(OWN_SERVER, {})
        if own != {} and not (isinstance(own, dict) and own_arguments(command_words(own))[:1] == ["mcp"]):
            raise InputError(
                "BAD_INPUT", f"{self.servers.path} has another server named {OWN_SERVER}. Rename it."
            )
        self._set(own, [*start, "mcp", *self._identity(own)])
        if not client.hooks and isinstance(variables := own.setdefault("env", {}), dict):
            variables["STAYHAND_NOTIFY_DESKTOP"] = "1"  # reviews and proofs wait for a person too
        wanted = self.unguarded() if proxy else []
        for name, entry in self.entries().items():
            if name not in wanted:
                server = self._wrapped(name, entry)
            else:
                server = ["--", *words] if (words := command_words(entry)) else remote_servers.convert(entry)
            if server:
                waits = [
                    "--wait-seconds",
                    str(hooks.WAIT_SECONDS),
                    *([] if client.hooks else ["--desktop-notices"]),
                ]
                self._set(entry, [*start, "proxy", *self._identity(entry), "--name", name, *waits, *server])

    def uninstall(self) -> None:
        self._summaries.take_back(self.client)
        hooks.remove(self.hooks)
        for name, entry in self.entries().items():
            if own_arguments(command_words(entry))[:1] == ["mcp"] and name == OWN_SERVER:
                self.servers.remove(self.client.servers_key, name)
            elif server := self._wrapped(name, entry):
                self._restore(name, entry, server)
        if self._variables and self.shell_agent == self.client.name:
            self._variables_file.remove(*self._variables, "STAYHAND_AGENT")

    def is_remote(self) -> bool:
        """Hooks that were once installed for a server stay so, until `uninstall`."""
        before = any("--remote" in hooks.words_of(each.handler) for each in hooks.installed(self.hooks))
        return before or bool(os.environ.get("STAYHAND_URL"))

    def _references(self) -> dict[str, str]:
        """The variables that say where the store is, as a client expands them. Their values stay out of files."""
        names = [name for name in _PASSED_ON if os.environ.get(name)]
        names += ["STAYHAND_URL", "STAYHAND_TOKEN"] if self.is_remote() else []
        return {name: f"${{{name}}}" for name in names}

    def _identity(self, entry: dict[str, object]) -> list[str]:
        # A desktop program starts its servers in no folder of ours, and an entry may name a folder of its own.
        elsewhere = not self.client.hooks or entry.get("cwd")
        project = ["--project", self.root] if elsewhere and places.is_root(self.root) else []
        return ["--which", self.shell_agent or self.client.name, *project]

    def _set(self, entry: dict[str, object], words: list[str]) -> None:
        entry["command"], entry["args"] = words[0], words[1:]
        passing = self.client.passes_variables
        if passing == "env_vars" and isinstance(passed := entry.setdefault(passing, []), list):
            passed += [name for name in _PASSED_ON if name not in passed]
        references = self._references() if passing == "env" else {}
        if references and isinstance(variables := entry.setdefault("env", {}), dict):
            variables |= references | variables
        homeless = not self.client.hooks and os.environ.get("STAYHAND_HOME")  # nor with the user's variables
        if homeless and isinstance(variables := entry.setdefault("env", {}), dict):
            variables["STAYHAND_HOME"] = places.home()

    def _wrapped(self, name: str, entry: dict[str, object]) -> list[str]:
        """The options that name the server, if `install` wrapped it. What a person wrapped stays theirs."""
        words = own_arguments(command_words(entry))
        start = next((place for place, word in enumerate(words) if word in ("--", "--url")), None)
        if words[:2] != ["proxy", "--which"] or start is None or start == len(words) - 1:
            return []
        ours = words[5:start] if words[3:4] == ["--project"] else words[3:start]
        by_install = words[start] == "--" or remote_servers.WAS in part(entry, "env")
        return words[start:] if by_install and ours[:3] == ["--name", name, "--wait-seconds"] else []

    def _restore(self, name: str, entry: dict[str, object], server: list[str]) -> None:
        for variable in _PASSED_ON:
            if part(entry, "env").get(variable) == f"${{{variable}}}":
                self.servers.remove(self.client.servers_key, name, "env", variable)
        if not self.client.hooks:
            self.servers.remove(self.client.servers_key, name, "env", "STAYHAND_HOME")
        if server[0] == "--url":
            remote_servers.restore(entry, server[1])
            return
        entry["command"], entry["args"] = server[1], server[2:]
        if isinstance(passed := entry.get("env_vars"), list):
            passed[:] = [each for each in passed if each not in _PASSED_ON]
        for key in ("args", "env_vars"):
            if entry.get(key) == []:
                del entry[key]


def _can_wrap(entry: dict[str, object]) -> bool:
    words = command_words(entry)
    return not own_arguments(words) if words else bool(remote_servers.url_of(entry))
