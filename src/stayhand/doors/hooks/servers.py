"""Which MCP server a host means, so that a call has one name at the hook and at the proxy."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from stayhand.core.errors import InputError
from stayhand.doors.install.clients import OWN_SERVER, command_words, own_arguments, proxy_options
from stayhand.doors.install.files import SettingsFile
from stayhand.hosts import HOSTS


def identify(host: str, called: str, folders: list[str], scope: str = "") -> tuple[str, str]:
    """The server's name, and its route: "proxied", Stayhand's "own", or "" for a direct or unknown one.

    `called` is the host's name for it or, from an older Cursor, its command or URL. `scope` is where the host
    says that it was configured: a plugin or a command line may bring a server of any name.
    """
    for key, entry in _entries(host, folders, scope):
        words = command_words(entry)
        if _plain(called) in (_plain(key), _plain(" ".join(words)), _plain(str(entry.get("url")))):
            return _route(key, own_arguments(words))
    if scope:
        return called, ""
    if " " not in called and "/" not in called:
        return called, "own" if called == OWN_SERVER else ""
    name = _derived(called.split(), called if called.startswith(("http://", "https://")) else "")
    return _route(name, own_arguments(called.split()))


def part_name(host: str, joined: str, folders: list[str]) -> tuple[str, str] | None:
    """The server and the tool, where a configured server's name is at the start of the two joined."""
    keys = (key for key, _ in _entries(host, folders, "") if _plain(joined).startswith(f"{_plain(key)}_"))
    key = max(keys, key=len, default=None)
    return None if key is None else (joined[: len(key)], joined[len(key) + 1 :])


def _route(key: str, arguments: list[str]) -> tuple[str, str]:
    if arguments[:1] != ["proxy"]:
        return key, "own" if arguments[:1] == ["mcp"] else ""
    options = proxy_options(arguments)
    return options.last("--name").strip() or _derived(options.operands, options.last("--url")), "proxied"


def _derived(command: list[str], url: str) -> str:
    from stayhand.doors.mcp.proxy.identity import name_for_command, name_for_url

    return name_for_url(url) if url else name_for_command(command or [""])


def _plain(name: str) -> str:
    """Hosts put an underscore for what a tool's name may not hold, and do not agree on what that is."""
    return "".join(char if char.isalnum() else "_" for char in name)


def _entries(host: str, folders: list[str], scope: str) -> Iterator[tuple[str, dict[str, object]]]:
    """Those of one scope, or else the project's and then the user's."""
    client, folders = HOSTS[host], list(dict.fromkeys(folders))
    users, key = (
        os.path.join(os.path.expanduser("~"), client.user_servers or client.servers),
        client.servers_key,
    )
    files = [
        os.path.join(folder, name) for folder in folders for name in (*client.other_servers, client.servers)
    ]
    lists: dict[str, list[tuple[str, ...]]] = {
        "local": [(users, "projects", folder, key) for folder in folders],
        "project": [(file, "servers" if ".vscode" in file else key) for file in files],
        "user": [(users, key)],
    }
    for path, *keys in lists.get(scope, []) if scope else lists["project"] + lists["user"]:
        with suppress(InputError):  # the host cannot have read it either
            if isinstance(servers := SettingsFile(path).get(*keys), dict):
                yield from ((key, entry) for key, entry in servers.items() if isinstance(entry, dict))
