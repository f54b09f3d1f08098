"""What each coding agent is. To add one, give it a file with a `Host` record, and name that here."""

from stayhand.hosts.claude import CLAUDE, CLAUDE_DESKTOP
from stayhand.hosts.codex import CODEX
from stayhand.hosts.copilot import COPILOT
from stayhand.hosts.cursor import CURSOR
from stayhand.hosts.gemini import GEMINI
from stayhand.hosts.host import ToolKind

HOSTS = {host.name: host for host in (CLAUDE, CODEX, CURSOR, GEMINI, COPILOT, CLAUDE_DESKTOP)}
HOOKS = {name: host.hooks for name, host in HOSTS.items() if host.hooks}
PROGRAMS = tuple(host.program for host in HOSTS.values() if host.program)
SETTINGS_FILES = tuple(dict.fromkeys(file for host in HOSTS.values() for file in host.settings))
CREDENTIALS = tuple(file for host in HOSTS.values() for file in host.credentials)
AGENT_SHELLS = {host.shell_mark: name for name, host in HOSTS.items() if host.shell_mark}


def tool_kind(tool: str) -> ToolKind | None:
    """Whichever host has a tool of that name: hosts run each other's hooks, and take up each other's tools."""
    tables = (host.tools.items() for host in HOSTS.values())
    return next((kind for table in tables for kind, names in table if tool in names.split()), None)
