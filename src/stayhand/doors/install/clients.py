"""How Stayhand's command lines in a client's settings are written and recognised."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence

from stayhand.hosts.command import split_line
from stayhand.hosts.host import Host
from stayhand.shell.options import Options

OWN_SERVER = "stayhand"
_PROXY_VALUED = "--which --name --url --header --project --wait-seconds --call-seconds"


def servers_path(client: Host, root: str) -> str:
    if client.hooks:
        return os.path.join(root, client.servers)
    from platformdirs import user_config_dir

    return os.path.join(user_config_dir("Claude", appauthor=False, roaming=True), client.servers)


def command_words(entry: Mapping[str, object]) -> list[str]:
    """The command line of an MCP server's entry. It is empty for one that is reached by URL."""
    command, args = entry.get("command"), entry.get("args", [])
    return [command, *map(str, args)] if isinstance(command, str) and isinstance(args, list) else []


def own_arguments(words: Sequence[str]) -> list[str]:
    """What follows Stayhand's name in a command line that runs it, directly or through a launcher."""
    words = split_line(words)
    for place, word in enumerate(words[:8]):
        named = word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe") == "stayhand"
        if named and words[place + 1 : place + 2] in (["hook"], ["mcp"], ["proxy"]):
            return list(words[place + 1 :])
    return []


def proxy_options(arguments: list[str]) -> Options:
    return Options(arguments[1:], _PROXY_VALUED, leading=True)


def program(*, absolute: bool) -> list[str]:
    """How a client should start Stayhand: by name only where that will not depend on an active virtualenv."""
    import shutil
    import sysconfig

    script = shutil.which("stayhand", path=sysconfig.get_path("scripts"))
    found = shutil.which("stayhand")
    if script is None:
        return [sys.executable, "-P", "-m", "stayhand"]  # -P: never a `stayhand.py` in the project
    in_virtualenv = sys.prefix != sys.base_prefix and found == script
    portable = found is not None and os.path.samefile(found, script) and not in_virtualenv
    return ["stayhand" if portable and not absolute else script]
