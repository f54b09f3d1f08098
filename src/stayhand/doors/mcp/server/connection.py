"""One client's connection: who it acts as, which projects it works in, and the run that it opens."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit
from urllib.request import url2pathname

import anyio
from mcp.server.mcpserver import Context, ListRoots
from mcp.shared.exceptions import MCPDeprecationWarning, MCPError
from mcp_types import ListRootsResult
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from stayhand.core import places
from stayhand.core.errors import StayhandError
from stayhand.core.ids import ordered_id
from stayhand.project import Project
from stayhand.record.actors import Actor, agent_name

MAX_ROOTS = 100
_ROOTS_SECONDS = 5


class Connection:
    def __init__(self, folders: Sequence[str] = (), which: str | None = None) -> None:
        """With no `folders` the workspace is the client's roots, and with no `which` the client names the agent."""
        self._folders = [os.path.abspath(folder) for folder in folders]
        self._which = which
        self._lock = threading.Lock()
        self._projects: dict[str | None, Project] = {}
        self._actors: dict[str, Actor] = {}

    def actor(self, ctx: Context) -> Actor:
        """Always an agent: nothing that comes over MCP is a person's word."""
        name = self._which
        if name is None:
            client = ctx.session.client_params
            name = agent_name(client.client_info.name if client else "")
        return self._actors.setdefault(name, Actor(name, run=ordered_id("run")))

    async def roots(self, ctx: Context) -> ListRoots | ListRootsResult:
        """The client's roots or, on a protocol where the server cannot send requests, the question for them."""
        if not self._folders and ctx.client_capabilities and ctx.client_capabilities.roots is not None:
            if ctx.protocol_version in MODERN_PROTOCOL_VERSIONS:
                return ListRoots()
            # Some clients declare roots and never answer. The current folder then serves.
            with anyio.move_on_after(_ROOTS_SECONDS), suppress(MCPError, ValidationError):
                listed: ListRootsResult = await ctx.session.list_roots()
                return listed
        return ListRootsResult(roots=[])

    def workspace(self, roots: ListRootsResult) -> list[Project]:
        """New tasks go to the first: the project of the current folder, if it has one."""
        folders: Sequence[str | None] = self._folders
        if not folders:
            named = (url2pathname(urlsplit(str(root.uri)).path) for root in roots.roots[:MAX_ROOTS])
            here = [os.getcwd(), *filter(os.path.isdir, named)]
            folders = [folder for folder in here if places.find_root(folder)] or [None]
        found: dict[str, Project] = {}
        with self._lock:
            for folder in folders:
                if folder not in self._projects:
                    self._projects[folder] = Project(folder)
                found.setdefault(self._projects[folder].root, self._projects[folder])
        return list(found.values())

    def close(self) -> None:
        for project in self._projects.values():
            for actor in self._actors.values():
                with suppress(StayhandError):  # the work is recorded, and `run end` can still close the run
                    project.tasks.end_run(actor=actor)
            project.close()


# Roots are deprecated on the newer protocol, and still the only way to learn them on the older one.
warnings.filterwarnings("ignore", category=MCPDeprecationWarning, module=__name__)
