"""Which MCP server a host means, so that a call has one name at the hook and at the proxy."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from stayhand.core.errors import InputError
from stayhand.doors.install.clients import OWN_SERVER, command_words, own_arguments, proxy_options
from stayhand.doors.install.files import SettingsFile
from stayhand.hosts import HOSTS


def identify(host: str, called: str, folders: list[str]) -> tuple[str, str]:
    """The server's name, and its route: "proxied", Stayhand's "own", or "" for a direct or unknown one.

    `called` is the host's name for it or, from an older Cursor, its command or URL.
    """
    for key, entry in _entries(host, folders):
        words = command_words(entry)
        if _plain(called) in (_plain(key), _plain(" ".join(words)), _plain(str(entry.get("url")))):
            return _route(key, own_arguments(words))
    if " " not in called and "/" not in called:
        return called, "own" if called == OWN_SERVER else ""
    name = _derived(called.split(), called if called.startswith(("http://", "https://")) else "")
    return _route(name, own_arguments(called.split()))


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


def _entries(host: str, folders: list[str]) -> Iterator[tuple[str, dict[str, object]]]:
    """The project's servers, and then the user's."""
    client = HOSTS[host]
    paths = [os.path.join(folder, client.servers) for folder in dict.fromkeys(folders)]
    for path in [*paths, os.path.join(os.path.expanduser("~"), client.user_servers or client.servers)]:
        with suppress(InputError):  # the host cannot have read it either
            if isinstance(servers := SettingsFile(path).get(client.servers_key), dict):
                yield from ((key, entry) for key, entry in servers.items() if isinstance(entry, dict))
