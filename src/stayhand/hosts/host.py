"""The record of one host: its files, its events and its tools."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from stayhand.hosts.event import Event, Kind

# A "foreign-shell" is not POSIX's, and "keys" are typed into a running program. "output" is the result of a
# process or a subagent, whose own calls cross the hook.
ToolKind = Literal[
    "shell", "foreign-shell", "keys", "read", "write", "patch", "delete", "fetch", "search", "output", "bookkeeping"
]  # fmt: skip


class Hooks(NamedTuple):
    """How a coding agent runs hooks."""

    file: str  # where `install` lists them, from the project's root
    read: Callable[[Mapping[str, object]], Event]
    refuse: Callable[[Kind, str], dict[str, object]]
    gates: tuple[str, ...]  # the events that can stop a call
    reports: tuple[str, ...]  # the others that Stayhand needs
    matchers: Mapping[str, str]  # for each event that takes one, the tools that Stayhand listens to
    grouped: bool = True  # an event lists groups of handlers, and not the handlers themselves
    fail_closed: bool = False  # a handler has an option of that name
    per_second: int = 1  # the units of a handler's timeout
    # Settings that switch every hook off: the file, the keys, and the value that does it.
    switches: tuple[tuple[str, str, bool], ...] = ()


class Host(NamedTuple):
    """One with no hooks is a desktop program, which works in no folder and has one list of servers."""

    name: str
    title: str
    last_step: str  # what a person does after `install`
    servers: str  # the file that lists its MCP servers, from the project's root
    servers_key: str = "mcpServers"
    user_servers: str = ""  # the user's own list, from their home, where it has another name
    strips_servers: bool = False  # a server gets only the variables that its entry's `env_vars` names
    hooks: Hooks | None = None
    other_settings: tuple[str, ...] = ()  # files that can switch a hook off, or take a server from the proxy
    credentials: tuple[str, ...] = ()  # from the user's home
    program: str = ""  # its command
    shell_variables: tuple[str, ...] = ()  # the file, then the keys, of the variables for the agent's shell
    shell_mark: str = ""  # with no such setting: the variable that it sets to 1 there
    tools: Mapping[ToolKind, str] = {}  # the names of its built-in tools

    @property
    def settings(self) -> tuple[str, ...]:
        """Every file that only a person may change, in a project or a home."""
        named = (self.hooks and self.hooks.file, self.servers, self.user_servers, *self.other_settings)
        return tuple(filter(None, named))
