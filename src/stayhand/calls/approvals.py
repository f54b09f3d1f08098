"""A person's side of the inbox: reading requests, answering them, and pausing agents."""

from __future__ import annotations

import builtins
import json
from collections.abc import Callable, Iterator

from stayhand.calls import grants, reach, upkeep
from stayhand.core.errors import ForbiddenError, InputError, RefusedError
from stayhand.core.values import Json, canonical, check_arguments
from stayhand.inbox import requests, views
from stayhand.inbox.presence import Presence
from stayhand.inbox.requests import Inbox, Request
from stayhand.inbox.views import RequestView
from stayhand.record.actors import Actor, check_agent_name
from stayhand.record.ledger import Ledger
from stayhand.store.base import Store, Tx

# Called in the answer's transaction with the decided request's view, for parts that wait on requests.
OnDecided = Callable[[Tx, Actor, RequestView], object]


def _scope(id: str, held: Json, scope: str | None) -> str | None:
    """With none named, calls are alike by their targets or, if they have none, by their tool."""
    if scope is None:
        return None if held["targetHashes"] else "tool"
    if scope not in (offered := held.get("scopes", ())):
        choices = f"Choose from {', '.join(offered)}" if offered else "Leave the scope out"
        raise RefusedError("NOT_OFFERED", f'The scope "{scope}" does not fit {id}. {choices}.')
    return scope


class Approvals:
    def __init__(
        self,
        store: Store,
        ledger: Ledger,
        inbox: Inbox,
        presence: Presence,
        actor: Callable[[], Actor],
        on_decided: OnDecided,
    ) -> None:
        self._store, self._ledger, self._inbox, self._presence = store, ledger, inbox, presence
        self._actor, self._on_decided = actor, on_decided
        self._swept = False

    def list(
        self,
        *,
        decided: bool = False,
        state: str | None = None,
        limit: int | None = None,
        offset: int = 0,
        before: int = 2**62,
        read: views.Reader = requests.payload,
        actor: Actor | None = None,
    ) -> builtins.list[RequestView]:
        """The open requests (paged by `offset`), live ones first; an agent sees only its own.

        With `decided`, the last 1,000 answers, or those of one `state`; page with the last one's `decidedSeq`
        as `before`.
        """
        which = (actor or self._actor()).which
        with self._store.read() as tx:
            if decided:
                rows = views.decided(tx, which, state, limit or 1000, before)
            else:
                rows = views.queue(tx, self._presence, which)[offset:][: limit or None]
            return [self._view(tx, row, read) for row in rows]

    def one_by_one(self, *, limit: int | None = None, offset: int = 0, actor: Actor) -> Iterator[RequestView]:
        """The open requests, each read only when it is reached, since together they may be very large."""
        with self._store.read() as tx:
            rows = views.queue(tx, self._presence, actor.which)[offset:][:limit]
        shown = (self.show(row["id"], actor=actor) for row in rows)
        return (view for view in shown if view["state"] == "open")

    def _view(self, tx: Tx, row: Request, read: views.Reader = requests.payload) -> RequestView:
        view = views.one(tx, self._presence, row, read)
        if view.get("fate") == "unused" and self._inbox.has_lapsed(tx, row):
            view["fate"] = "expired"
        return view

    def count(self) -> int:
        with self._store.read() as tx:
            sql = "SELECT count(*) AS value FROM requests WHERE project = ? AND state = 'open'"
            return int(tx.value(sql, (tx.project,)))

    def show(
        self, id: str, *, read: views.Reader = requests.payload, actor: Actor | None = None
    ) -> RequestView:
        with self._store.read() as tx:
            row = requests.get(tx, id)
            if (actor or self._actor()).which not in (None, row["agent"]):
                raise ForbiddenError("PERSON_REQUIRED", "Only a person may read another agent's request.")
            return self._view(tx, row, read)

    def approve(
        self,
        id: str,
        *,
        always: bool = False,
        like: str | None = None,
        scope: str | None = None,
        actor: Actor | None = None,
    ) -> RequestView:
        """Approve once; `always` for these exact arguments; or calls `like` it for a run, an hour or forever.

        `scope` says how alike: the same target, folder, site, tool, or server's local changes.
        """
        if not isinstance(always, bool):
            raise InputError("BAD_INPUT", "`always` must be True or False.")
        if always and like:
            raise InputError("BAD_INPUT", "Choose either always or like, not both.")
        return self.answer(
            id, "like" if like else "always" if always else "once", span=like, scope=scope, actor=actor
        )

    def deny(self, id: str, note: str | None = None, *, actor: Actor | None = None) -> RequestView:
        """Refuse the waiting calls, for good. The agent reads the note."""
        return self.answer(id, "deny", note=note, actor=actor)

    def answer(
        self,
        id: str,
        answer: str,
        *,
        note: str | None = None,
        span: str | None = None,
        scope: str | None = None,
        actor: Actor | None = None,
    ) -> RequestView:
        """Give any answer: once, always, like (with a `span`, and any `scope`) or deny. Returns the request."""
        actor = actor or self._actor()
        if answer == "like" and span not in grants.SPANS:
            raise InputError("BAD_INPUT", "Say for how long: run, hour or forever.")
        if scope is not None and (answer != "like" or scope not in tuple(reach.SCOPES)):
            raise InputError("BAD_INPUT", f"A scope goes with like, and is one of {', '.join(reach.SCOPES)}.")
        if not isinstance(note, str | None):
            raise InputError("BAD_INPUT", "The note must be text.")
        details = check_arguments(
            {"note": (note or "").strip() or None, "span": span if answer == "like" else None}
        )
        with self._store.write() as tx:
            self._ledger.require_person(tx, actor, "answer a request")
            row = requests.get(tx, id)
            held = requests.payload(tx, row) or {}
            if held and answer in ("always", "like") and answer not in views.offers(tx, row, held):
                raise RefusedError(
                    "NOT_OFFERED", f'"{answer}" does not fit {id}. Approve it once, or deny it.'
                )
            if held and answer == "like" and (scope := _scope(id, held, scope)):
                details["scope"] = scope
            answers = self._inbox.answer(tx, actor, id, answer, details)
            view = views.one(tx, self._presence, requests.get(tx, id))
            if answers and all(each["data"]["answer"] in ("always", "like") for each in answers):
                grant = grants.create(tx, self._ledger, self._presence, actor, row, answers, held)
                view["grantId"], view["released"] = grant["about"], []
                view["asksAgain"] = not all(
                    grants.covers(grant["data"], each) for each in requests.asking(row)
                )
                for other in grants.answered_by(tx, self._presence, grant["data"], row):
                    self._inbox.withdraw(tx, actor._replace(run=other["run"]), other["id"])
                    view["released"].append(other["id"])
            if answers:
                self._on_decided(tx, actor, view)
            if not self._swept:
                self._swept = True
                upkeep.erase_strays(tx)
            return view

    def withdraw(self, id: str, *, actor: Actor | None = None) -> RequestView:
        """Take back an approval that no call has used, with any grant that it made. The call asks again."""
        actor = actor or self._actor()
        with self._store.write() as tx:
            who = self._ledger.require_person(tx, actor, "withdraw an approval").who
            row = requests.get(tx, id)
            self._inbox.withdraw_approval(tx, actor, row)
            grants.revoke_made_by(tx, self._ledger, actor, who, row)
            return self._view(tx, requests.get(tx, id))

    def paused(self) -> builtins.list[str]:
        """The paused agents. "*" stands for all."""
        with self._store.read() as tx:
            names: builtins.list[str] = json.loads(tx.head.paused)
            return names

    def pause(self, agent: str | None = None, *, actor: Actor | None = None) -> builtins.list[str]:
        """Block every call of one agent, or of all, from now on."""
        return self._set_paused(agent, actor, "paused")

    def resume(self, agent: str | None = None, *, actor: Actor | None = None) -> builtins.list[str]:
        """Lift one agent's pause, or every pause."""
        return self._set_paused(agent, actor, "resumed")

    def _set_paused(self, agent: str | None, actor: Actor | None, change: str) -> builtins.list[str]:
        actor = (actor or self._actor())._replace(run=None)
        name = "*" if agent is None else check_agent_name(agent)
        with self._store.write() as tx:
            self._ledger.require_person(tx, actor, "pause or resume agents", "admin")
            names = set(json.loads(tx.head.paused))
            if change == "resumed" and agent is not None and "*" in names:
                raise RefusedError(
                    "AGENT_PAUSED", "All agents are paused. Resume them all, then pause the others."
                )
            names = names | {name} if change == "paused" else set() if agent is None else names - {name}
            tx.run("UPDATE projects SET paused = ? WHERE project = ?", (canonical(sorted(names)), tx.project))
            self._ledger.append(tx, actor, f"agents.{change}", None, {"agent": name})
            return sorted(names)
