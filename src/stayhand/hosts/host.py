"""The record of one host: its files, its events and its tools."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Literal, dataclass_transform

from stayhand.hosts.event import Event, Kind

# A "foreign-shell" is not POSIX's, and "keys" are typed into a running program. "output" is the result of a
# process or a subagent, whose own calls cross the hook. An "outward" tool acts beyond this machine, whatever its
# arguments look like.
ToolKind = Literal[
    "shell", "foreign-shell", "keys", "read", "write", "patch", "delete", "fetch", "search", "output",
    "bookkeeping", "outward",
]  # fmt: skip
# What a host does not tell a hook.
BlindSpot = Literal[
    "search",  # its web search fires none
    "folder",  # the folder in which a command runs
    "keys",  # what is typed into a running program fires none
    "failures",  # a call may have run, and failed, with no report
    "powershell",  # on Windows its shell tool, under the same name, is PowerShell
]


@dataclass_transform(kw_only_default=True, frozen_default=True)
class _Record:
    """Checked by mypy as a dataclass is. Making a real one, or a NamedTuple, would slow every hook."""

    def __init__(self, **fields: object) -> None:
        vars(self).update(fields)


class Hooks(_Record):
    """How a coding agent runs hooks."""

    file: str  # where `install` lists them, from the project's root
    read: Callable[[Mapping[str, object]], Event]
    refuse: Callable[[Kind, str], dict[str, object]]
    gates: tuple[str, ...]  # the events that can stop a call
    reports: tuple[str, ...]  # the others that Stayhand needs
    recent: tuple[str, ...] = ()  # those of either that an earlier release did not install
    matchers: Mapping[str, str] = {}  # for each event that takes one, the tools that Stayhand listens to
    grouped: bool = True  # an event lists groups of handlers, and not the handlers themselves
    handler: Mapping[str, str] = {
        "type": "command"
    }  # what each handler holds besides its command and timeout
    on_failure: Mapping[str, object] = {}  # and what makes one that gates block when it fails
    needs_answer: bool = False  # it then takes silence for a failure
    per_second: int = 1  # the units of a handler's timeout
    default_seconds: int = 60  # with none
    strips_variables: bool = False  # a hook may get only those that its handler's `env` names
    shared: bool = False  # other hosts run the hooks in its file too
    known_by: str = ""  # for one of those others: a field that its events have, and the file's owner's lack
    # Settings that turn every hook off, in a project or a home: the file, the keys, and the value that does it.
    switches: tuple[tuple[str, str, bool], ...] = ()


class Host(_Record):
    """One with no hooks is a desktop program, which works in no folder and has one list of servers."""

    name: str
    title: str
    last_step: str  # what a person does after `install`
    servers: str  # the file that lists its MCP servers, from the project's root
    servers_key: str = "mcpServers"
    other_servers: tuple[str, ...] = ()  # other lists that it reads, and prefers
    user_servers: str = ""  # the user's own list, from their home, where it has another name
    # If a server does not inherit every variable: the key of its entry by which one is passed on.
    passes_variables: Literal["", "env", "env_vars"] = ""
    hooks: Hooks | None = None
    other_settings: tuple[
        str, ...
    ] = ()  # more files that can switch a hook off, or take a server from the proxy
    credentials: tuple[str, ...] = ()  # from the user's home
    program: str = ""  # its command
    shell_variables: tuple[str, ...] = ()  # the file, then the keys, of the variables for the agent's shell
    shell_mark: str = ""  # with no such setting: the variable that it sets to 1 there
    tools: Mapping[ToolKind, str] = {}  # the names of its built-in tools
    unshown: str = ""  # those whose results it reports without their content
    blind_spots: frozenset[BlindSpot] = frozenset()

    @property
    def settings(self) -> tuple[str, ...]:
        """Every file that only a person may change, in a project or a home."""
        hooks = (self.hooks.file, *(file for file, _, _ in self.hooks.switches)) if self.hooks else ()
        servers = (self.servers, *self.other_servers, self.user_servers)
        return tuple(filter(None, (*hooks, *servers, *self.other_settings)))
