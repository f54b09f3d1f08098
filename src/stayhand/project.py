"""`Project` finds the config and the store, and wires the parts together.

Each part is imported when it is first used, because a hook starts a process for every tool call.
"""

from __future__ import annotations

import _thread
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from stayhand.core import places
from stayhand.core.config import FILE_NAME, Config
from stayhand.core.config_file import ConfigFile
from stayhand.core.errors import RefusedError
from stayhand.decorator.toolbox import Toolbox
from stayhand.record.actors import Actor, local_actor, refuse_agent

if TYPE_CHECKING:
    from stayhand.calls.approvals import Approvals
    from stayhand.calls.gate import LocalGate
    from stayhand.calls.grants import Grants
    from stayhand.calls.log import Log
    from stayhand.calls.pledge import Pledge
    from stayhand.calls.protocol import Gate
    from stayhand.calls.pruning import Pruned
    from stayhand.calls.receipts import Operations
    from stayhand.calls.unseen import Marks
    from stayhand.coding.undo.copies import Copies
    from stayhand.inbox.presence import Presence
    from stayhand.inbox.requests import Inbox
    from stayhand.inbox.views import RequestView
    from stayhand.record.audit import Auditor, Record
    from stayhand.record.feed import Feed
    from stayhand.record.ledger import Ledger
    from stayhand.record.members import Members
    from stayhand.record.runs import Runs
    from stayhand.record.storage import Storage
    from stayhand.record.tokens import Tokens
    from stayhand.remote.client import Client
    from stayhand.store.base import Store, Tx
    from stayhand.tasks.board import Board
    from stayhand.tasks.context import BoardContext
    from stayhand.tasks.limits.book import Limits
    from stayhand.tasks.local import Tasks

T = TypeVar("T")


class _Part(Generic[T]):
    """A property that is built once, even when threads race for it."""

    def __init__(self, build: Callable[[Any], T]) -> None:
        self._build = build
        self.__doc__ = build.__doc__

    def __get__(self, project: Any, owner: type | None = None) -> T:
        if project is None:
            return self  # type: ignore[return-value]
        name = self._build.__name__
        with project._wiring.setdefault(os.getpid(), _thread.RLock()):
            if name not in project.__dict__:
                project.__dict__[name] = self._build(project)
            part: T = project.__dict__[name]
            return part


class Project(Toolbox):
    """The nearest project at or above `path`.

    With no path the search starts in the current folder, and the user's default project serves if it finds
    none. A path that is in no project becomes one on the first write. Opening a project writes nothing.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, *, local: bool = False) -> None:
        """`local` uses the store itself even if `STAYHAND_URL` names a server, as that server must."""
        super().__init__(lambda: self.gate)
        found = places.find_root(os.getcwd() if path is None else path)
        self.root = found or (places.default_root() if path is None else os.path.realpath(path))
        self.config: Callable[[], Config] = ConfigFile(os.path.join(self.root, FILE_NAME))
        self.server_url = None if local else os.environ.get("STAYHAND_URL") or None
        self._database = os.environ.get("STAYHAND_DB") or None
        self._project_key = os.environ.get("STAYHAND_PROJECT_KEY") or None
        self._home: str | None = places.home()
        self._opened_at = None if path is None else os.path.abspath(path)
        self._wiring: dict[int, _thread.RLock] = {}  # by process, as a fork may find it taken
        if self.server_url:
            from stayhand.remote.parts import RemoteConfig

            self._token = os.environ.get("STAYHAND_TOKEN")
            self.config = RemoteConfig(lambda: self._client)

    @classmethod
    def in_memory(cls, config: Config | None = None) -> Project:
        """A project whose store and key exist only in memory, to try a policy on."""
        project = cls(local=True)
        fixed = config or Config()
        project.config, project._home = lambda: fixed, None
        return project

    def __enter__(self) -> Project:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close idle connections to the store. The project may still be used afterwards."""
        if "store" in self.__dict__:
            self.store.close()
        if "_client" in self.__dict__:
            self._client.close()

    def over(self, store: Store) -> Project:
        """This project with another view of its store, as when `serve` does a request in one transaction."""
        twin = object.__new__(Project)
        settings = {name: value for name, value in vars(self).copy().items() if not hasattr(Project, name)}
        vars(twin).update(settings, store=store, ledger=self.ledger, presence=self.presence, feed=self.feed)
        return twin

    def leave(self) -> None:
        """A quicker `close`, for a brief process that is about to end."""
        if "store" in self.__dict__:
            self.store.leave()

    def actor(self, which: str | None = None) -> Actor:
        """Who acts here: the named agent, the one whose tool is running, `STAYHAND_AGENT`, or the person."""
        from stayhand.decorator.context import acting_agent

        return local_actor(acting_agent() if which is None else which)

    def prune(self, *, days: int | None = None, actor: Actor | None = None) -> Pruned:
        """Give space back. Runs that have been idle for `days` (30) lose the fingerprints of what they read."""
        from stayhand.calls.pruning import prune

        refuse_agent(actor or self.actor(), "prune the store")
        return prune(self.store, self.config(), days, lambda: self.undo.prune()["copies"])

    @property
    def store_folder(self) -> str:
        return os.path.join(self.root, places.STORE_FOLDER)

    # The parts that users call

    @_Part
    def gate(self) -> Gate:
        if self.server_url:
            from stayhand.remote.gate import RemoteGate

            return RemoteGate(self._client, self._home or places.home(), self._marks)
        return self.local_gate()

    @_Part
    def approvals(self) -> Approvals:
        from stayhand.calls.approvals import Approvals

        return Approvals(self.store, self.ledger, self.inbox, self.presence, self.actor, self._on_decided)

    @_Part
    def grants(self) -> Grants:
        from stayhand.calls.grants import Grants

        return Grants(self.store, self.ledger, self.actor)

    @_Part
    def operations(self) -> Operations:
        from stayhand.calls.receipts import Operations

        return Operations(self.store, self.ledger, self.inbox, self.presence, self.actor, self.pledge)

    @_Part
    def log(self) -> Log:
        if self.server_url:
            from stayhand.remote.log import RemoteLog

            return cast("Log", RemoteLog(self._client, self.actor, lambda: self.store))
        from stayhand.calls.log import Log

        return Log(self.store, self.config, self.presence, self.actor, self.pledge)

    @_Part
    def tasks(self) -> Tasks:
        from stayhand.tasks.local import Tasks

        return Tasks(self.board, self.root, self._opened_at)

    @_Part
    def limits(self) -> Limits:
        if self.server_url:
            return cast("Limits", self._remote("limits"))
        from stayhand.tasks.limits.book import Limits

        return Limits(self._board_context)

    @_Part
    def undo(self) -> Copies:
        from stayhand.coding.undo.copies import Copies

        return Copies(self.root, self.config, self.actor)

    @_Part
    def runs(self) -> Runs:
        from stayhand.record.runs import Runs

        return Runs(self.store, self.ledger, self.actor)

    @_Part
    def keys(self) -> Members:
        from stayhand.record.members import Members

        return Members(self.store, self.ledger, self.actor)

    @_Part
    def tokens(self) -> Tokens:
        from stayhand.record.tokens import Tokens

        return Tokens(self.store, self.ledger, self.actor)

    @_Part
    def record(self) -> Record:
        from stayhand.record.audit import Record

        return Record(self.store, self._auditors)

    @_Part
    def storage(self) -> Storage:
        from stayhand.record.storage import Storage

        return Storage(self.root, self._database, lambda: self.store, self.actor, self._auditors)

    # What those stand on

    def local_gate(self, who: str | None = None, store: Store | None = None) -> LocalGate:
        """A gate over this project's store. `serve` makes one for each request, over its view of the store."""
        from stayhand.calls.gate import LocalGate

        parts = self.config, self.ledger, self.presence, self.feed, self._marks, self.pledge
        return LocalGate(store or self.store, *parts, who)

    @property
    def pledge(self) -> Pledge:
        from stayhand.calls.pledge import Pledge

        return Pledge(None if self.server_url or self._database or not self._home else self.store_folder)

    @property
    def _marks(self) -> Marks:
        from stayhand.calls.unseen import Marks

        return Marks(self._home, self.server_url or self._project_key or self.root)

    @_Part
    def store(self) -> Store:
        if self.server_url:
            raise RefusedError(
                "SERVER_ONLY",
                "STAYHAND_URL is set, and this needs the store itself. Use the dashboard, or run it where the "
                "server runs.",
            )
        if self._home is None:
            from stayhand.store.sqlite import SqliteStore

            return SqliteStore(None)
        from stayhand.store.engines import open_store

        return open_store(self.store_folder, self._database, self._project_key)

    @_Part
    def board(self) -> Board:
        if self.server_url:
            return cast("Board", self._remote("board"))
        from stayhand.tasks.board import Board

        return Board(self._board_context)

    def _remote(self, part: str) -> object:
        from stayhand.remote.parts import RemotePart

        return RemotePart(self._client, part, self.actor)

    @_Part
    def _client(self) -> Client:
        from stayhand.remote.client import Client

        return Client(self.server_url or "", self._token)

    @_Part
    def _board_context(self) -> BoardContext:
        from stayhand.tasks.context import BoardContext

        return BoardContext(self.root, self.store, self.ledger, self.inbox, self.config, self.actor)

    @_Part
    def ledger(self) -> Ledger:
        from stayhand.record.keys import Keyring
        from stayhand.record.ledger import Ledger

        return Ledger(Keyring(self._home))

    @_Part
    def inbox(self) -> Inbox:
        from stayhand.inbox.requests import Inbox

        return Inbox(self.ledger, self.config)

    @_Part
    def presence(self) -> Presence:
        from stayhand.inbox.presence import Presence

        shared = bool(self.server_url or self._database)
        folder = self._home and os.path.join(self._home if shared else self.store_folder, "owners")
        return Presence(folder, shared=shared)

    @_Part
    def feed(self) -> Feed:
        from stayhand.record.feed import Feed

        return Feed(self.store)

    def _on_decided(self, tx: Tx, actor: Actor, request: RequestView) -> None:
        from stayhand.tasks.answers import on_decided

        on_decided(self._board_context, self.root, tx, actor, request)

    def _auditors(self) -> list[Auditor]:
        from stayhand.tasks.audit import TaskAuditor

        return [TaskAuditor()]
