"""Secrets that name their holder to `serve`: tokens, one-time sign-in links, and browsers' sessions.

A secret is its id and 256 random bits. Only its hash is kept, in an event that a person or their server
signed, together with the holder and the role. So a row written into the database mints nothing.
"""

import builtins
import hmac
import os
from collections.abc import Callable
from typing import NamedTuple, TypedDict

from stayhand.core.errors import ForbiddenError, InputError, NotFoundError, RefusedError
from stayhand.core.ids import CLOCK_SLACK_MS, iso, iso_or_none, short_id
from stayhand.core.text import visible
from stayhand.core.values import check_name, keyed_hash
from stayhand.record import query
from stayhand.record.actors import ROLES, Actor, check_agent_name
from stayhand.record.events import Event
from stayhand.record.ledger import Ledger
from stayhand.store.base import Store, Tx

AGENT = "agent"
DEFAULT_ROLE = "approver"
LINK_SECONDS = 15 * 60
SESSION_SECONDS = 7 * 86400
MAX_DAYS = 3650
_PREFIXES = {"token": "tok", "link": "lnk", "session": "ses"}
_SECRET_LENGTH = len("tok_") + 12 + 1 + 64


class Holder(NamedTuple):
    """Whom a secret names."""

    id: str
    name: str
    role: str  # one of ROLES, or AGENT
    who: str  # the person responsible: the holder, or whoever made an agent's token

    @property
    def actor(self) -> Actor:
        if self.role == AGENT:
            return Actor(self.name, self.who)
        return Actor(None, self.who, role=self.role)


class Session(NamedTuple):
    """A browser's two secrets. The cookie alone may read; a change needs the proof too."""

    holder: Holder
    cookie: str
    proof: str


class TokenView(TypedDict):
    id: str
    name: str
    role: str
    who: str
    agent: bool
    state: str  # active, revoked or expired
    createdBy: str
    createdAt: str
    endsAt: str | None


class NewToken(TokenView):
    token: str


class Tokens:
    def __init__(self, store: Store, ledger: Ledger, actor: Callable[[], Actor]) -> None:
        self._store = store
        self._ledger = ledger
        self._actor = actor

    def create(
        self,
        name: str,
        *,
        agent: bool = False,
        role: str | None = None,
        days: int | None = None,
        actor: Actor | None = None,
    ) -> NewToken:
        """Make a token for a person or an agent. The reply's `token` is the only copy of the secret."""
        check_agent_name(name)
        if agent and role is not None:
            raise InputError("BAD_INPUT", "An agent's token has no role. Leave out one or the other.")
        if role not in (None, *ROLES):
            raise InputError("BAD_INPUT", f"The role must be one of {', '.join(ROLES)}.")
        if days is not None and not 1 <= days <= MAX_DAYS:
            raise InputError("BAD_INPUT", f"A token lasts from 1 to {MAX_DAYS:,} days. Choose within that.")
        actor = (actor or self._actor())._replace(run=None)
        with self._store.write() as tx:
            who = self._ledger.require_person(tx, actor, "create a token", "admin").who
            member = self._ledger.roster(tx).members.get(name)
            if (agent and name == who) or (member and (member.role == AGENT) != agent):
                raise RefusedError("NAME_TAKEN", f"{name} is already another member's name. Choose another.")
            if member and member.retired:
                raise RefusedError("REVOKED_KEY", f"{name} was retired from this project. Enrol them first.")
            holder = Holder("", name, AGENT if agent else role or DEFAULT_ROLE, who if agent else name)
            id, secret = self._mint(tx, actor, "token", holder, days and days * 86400)
            return {"token": secret, **self._get(tx, id)}

    def list(self, *, actor: Actor | None = None) -> builtins.list[TokenView]:
        """Every token, newest first, without its secret."""
        if (actor or self._actor()).which is not None:
            raise ForbiddenError("PERSON_REQUIRED", "Only a person may list tokens.")
        with self._store.read() as tx:
            sql = "SELECT id FROM tokens WHERE project = ? AND kind = 'token' ORDER BY seq DESC"
            return [view for row in tx.all(sql, (tx.project,)) if (view := self._view(tx, row["id"]))]

    def revoke(self, id_or_name: str, *, actor: Actor | None = None) -> TokenView:
        """End a token, and the sessions that were opened with it. A name serves if it has one active token."""
        actor = (actor or self._actor())._replace(run=None)
        check_name(id_or_name, "token's id")
        with self._store.write() as tx:
            self._ledger.require_person(tx, actor, "revoke a token", "admin")
            view = self._get(tx, id_or_name)
            if view["state"] != "revoked":
                self._ledger.append(tx, actor, "token.revoked", view["id"], {"name": view["name"]})
            return self._get(tx, view["id"])

    def link(self, *, actor: Actor | None = None) -> str:
        """The code of a link that signs this person in once, as an admin."""
        actor = (actor or self._actor())._replace(run=None)
        with self._store.write() as tx:
            who = self._ledger.require_person(tx, actor, "make a sign-in link", "admin").who
            return self._mint(tx, actor, "link", Holder("", who, "admin", who), LINK_SECONDS)[1]

    def holder(self, secret: str, kind: str = "token", proof: str | None = None) -> Holder | None:
        """Whom a secret names, if it is in force. With `proof`, that must be the session's own too."""
        with self._store.read() as tx:
            return self.holder_in(tx, secret, kind, proof)

    def person(self, name: str) -> Actor:
        """A person whom `serve` knows by other means. Their role is that of their key, or their best token."""
        with self._store.read() as tx:
            member = self._ledger.roster(tx).members.get(name)
        if member and member.role == "person" and not member.retired:
            return Actor(who=name)
        held = {
            each["role"]
            for each in self.list(actor=Actor())
            if (each["name"], each["state"]) == (name, "active")
        }
        if role := next((role for role in reversed(ROLES) if role in held), None):
            return Actor(who=name, role=role)
        raise ForbiddenError(
            "ROLE_REQUIRED",
            f"{visible(name)} has no role here. An admin gives one: stayhand token create NAME",
        )

    def sign_in(self, secret: str, kind: str) -> Session | None:
        """Open a session with a token, or with a link, which is then spent. Only `serve` can sign for it."""
        with self._store.write() as tx:
            if (holder := self.holder_in(tx, secret, kind)) is None:
                return None
            if holder.role == AGENT:
                raise ForbiddenError(
                    "PERSON_REQUIRED", "That is an agent's token. Only a person may sign in."
                )
            if kind == "link":
                self._ledger.append(tx, holder.actor, "link.revoked", holder.id, {"name": holder.name})
            proof = os.urandom(32).hex()
            more = {"proof": _hash(tx, proof), "token": holder.id if kind == "token" else None}
            id, cookie = self._mint(tx, holder.actor, "session", holder, SESSION_SECONDS, **more)
            return Session(holder._replace(id=id), cookie, proof)

    def sign_out(self, session: Holder) -> None:
        with self._store.write() as tx:
            self._ledger.append(tx, session.actor, "session.revoked", session.id, {"name": session.name})

    def sign_out_all(self, name: str | None = None, *, actor: Actor | None = None) -> dict[str, int]:
        """End every browser's session, or one person's, and their unused links. Tokens are not affected."""
        actor = (actor or self._actor())._replace(run=None)
        with self._store.write() as tx:
            self._ledger.require_person(tx, actor, "sign people out", "admin")
            ended = 0
            for row in tx.all(
                "SELECT id, kind FROM tokens WHERE project = ? AND kind <> 'token'", (tx.project,)
            ):
                event = self._signed(tx, row["id"], row["kind"])
                if event and name in (None, event["data"]["name"]) and self._state(tx, event) == "active":
                    self._ledger.append(
                        tx, actor, f"{row['kind']}.revoked", row["id"], {"name": event["data"]["name"]}
                    )
                    ended += 1
            return {"ended": ended}

    def _mint(
        self, tx: Tx, actor: Actor, kind: str, holder: Holder, seconds: int | None, **more: str | None
    ) -> tuple[str, str]:
        id = short_id(_PREFIXES[kind])
        secret = f"{id}_{os.urandom(32).hex()}"
        terms = {
            "name": holder.name,
            "role": holder.role,
            "who": holder.who,
            "hash": _hash(tx, secret),
            "endsAt": seconds and tx.now + seconds * 1000,
            **more,
        }
        seq = self._ledger.append(tx, actor, f"{kind}.created", id, terms, notify=False)
        tx.run("INSERT INTO tokens (project, id, kind, seq) VALUES (?, ?, ?, ?)", (tx.project, id, kind, seq))
        return id, secret

    def holder_in(self, tx: Tx, secret: str, kind: str = "token", proof: str | None = None) -> Holder | None:
        """`holder`, within a transaction that is already open."""
        if len(secret) != _SECRET_LENGTH or not secret.isascii() or not secret.isprintable():
            return None
        id = secret.rpartition("_")[0]
        if (event := self._signed(tx, id, kind)) is None:
            return None
        terms = event["data"]
        genuine = hmac.compare_digest(terms["hash"], _hash(tx, secret)) and (
            proof is None or hmac.compare_digest(terms.get("proof", ""), _hash(tx, proof))
        )
        if not genuine or self._state(tx, event) != "active":
            return None
        if terms.get("token"):
            opened_with = self._view(tx, terms["token"])
            if opened_with is None or opened_with["state"] != "active":
                return None
        return Holder(id, terms["name"], terms["role"], terms["who"])

    def _signed(self, tx: Tx, id: str, kind: str) -> Event | None:
        seq = tx.value("SELECT seq AS value FROM tokens WHERE project = ? AND id = ?", (tx.project, id))
        return None if seq is None else self._ledger.persons_word(tx, seq, f"{kind}.created", id)

    def _state(self, tx: Tx, event: Event) -> str:
        terms = event["data"]
        revoked = query.latest(tx, event["kind"].replace("created", "revoked"), event["about"] or "")
        # A retired agent is refused by the ledger, with a code of its own.
        person = self._ledger.roster(tx).members.get(terms["who"])
        if revoked or (person and person.retired):
            return "revoked"
        if terms["endsAt"] is None:
            return "active"
        made_by_a_wrong_clock = event["time"] > iso(tx.now + CLOCK_SLACK_MS)
        return "expired" if terms["endsAt"] <= tx.now or made_by_a_wrong_clock else "active"

    def _view(self, tx: Tx, id: str) -> TokenView | None:
        """None unless a person who is still enrolled signed for it."""
        if (event := self._signed(tx, id, "token")) is None:
            return None
        terms = event["data"]
        return {
            "id": id,
            "name": terms["name"],
            "role": terms["role"],
            "who": terms["who"],
            "agent": terms["role"] == AGENT,
            "state": self._state(tx, event),
            "createdBy": event["who"],
            "createdAt": event["time"],
            "endsAt": iso_or_none(terms["endsAt"]),
        }

    def _get(self, tx: Tx, name: str) -> TokenView:
        """The token with that id, or else the one active token of that name."""
        if view := self._view(tx, name):
            return view
        rows = tx.all("SELECT id FROM tokens WHERE project = ? AND kind = 'token'", (tx.project,))
        views = (self._view(tx, row["id"]) for row in rows)
        found = [view for view in views if view and (view["name"], view["state"]) == (name, "active")]
        if not found:
            raise NotFoundError("NOT_FOUND", f"There is no token {visible(name)}. See `stayhand token list`.")
        if len(found) > 1:
            ids = ", ".join(view["id"] for view in found)
            raise InputError("BAD_INPUT", f"{name} has several tokens: {ids}. Name one by its id.")
        return found[0]


def _hash(tx: Tx, secret: str) -> str:
    return keyed_hash(tx.hash_key, "token", secret)
