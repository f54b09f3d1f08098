"""What a person does with keys: show, protect, enrol and retire."""

from collections.abc import Callable
from typing import NotRequired, TypedDict

from stayhand.core.errors import ForbiddenError, InputError, RefusedError
from stayhand.core.values import Json
from stayhand.record.actors import Actor, check_agent_name
from stayhand.record.keys import Key
from stayhand.record.ledger import Ledger
from stayhand.record.roster import ABOUT
from stayhand.store.base import Store, Tx


class MemberView(TypedDict):
    name: str
    role: str
    publicKey: str | None
    retired: bool
    by: NotRequired[str]
    warnings: NotRequired[list[str]]


class KeyView(TypedDict):
    who: str
    publicKey: str | None
    path: str
    protected: bool
    role: str | None
    members: list[MemberView]


class Members:
    def __init__(self, store: Store, ledger: Ledger, actor: Callable[[], Actor]) -> None:
        self._store = store
        self._ledger = ledger
        self._keyring = ledger.keyring
        self._actor = actor

    def show(self, *, create: bool = False) -> KeyView:
        """This machine's key, and the project's members. It writes nothing but, with `create`, a missing key."""
        key = self._keyring.ensure() if create else self._keyring.find()
        with self._store.read() as tx:
            roster = self._ledger.roster(tx)
            who = self._ledger.who(tx, Actor())
        holders = roster.holders(key.public) if key else []
        return {
            "who": who,
            "publicKey": key.public if key else None,
            "path": self._keyring.path(),
            "protected": bool(key and key.protected),
            "role": holders[0].role if holders else None,
            "members": [
                {"name": m.name, "role": m.role, "publicKey": m.key, "by": m.sponsor, "retired": m.retired}
                for m in roster.members.values()
            ],
        }

    def enroll(self, name: str, *, role: str = "agent", public_key: str | None = None) -> MemberView:
        """Enrol an agent, whose key is made here unless given, or another machine's person or server."""
        check_agent_name(name)
        if role not in ("agent", "person", "server"):
            raise InputError("BAD_INPUT", "The role must be agent, person or server.")
        with self._store.write() as tx:
            who = self._require_person(tx, "enrol an agent or a teammate")
            members = self._ledger.roster(tx).members
            former = members.get(name)
            if name == who or (former and not former.retired and former.role not in (role, "guest")):
                raise RefusedError("NAME_TAKEN", f"{name} is already a member's name. Choose another.")
            if public_key is None and former and former.role == "guest" and role == "person":
                public_key = former.key
            if public_key is None:
                if role != "agent":
                    raise InputError("BAD_INPUT", f"Give the {role}'s key with --public-key: see `key show`.")
                key = self._keyring.ensure(name)
                if former and former.retired and former.key == key.public:
                    self._keyring.save(key := Key.make(name), name, replace=True)
                public_key = key.public
            return self._enroll(tx, name, role, _public_key(public_key))

    def _enroll(self, tx: Tx, name: str, role: str, key: str) -> MemberView:
        roster = self._ledger.roster(tx)
        others = [m for m in roster.holders(key) if m.name != name and m.role != "guest"]
        if any(member.role != "agent" for member in others) or (others and role != "agent"):
            raise RefusedError(
                "AMBIGUOUS_MEMBERSHIP", f"That key is {others[0].name}'s. Use a key of its own."
            )
        entry = {"name": name, "role": role, "key": key}
        if not any((m.name, m.role) == (name, role) for m in roster.holders(key)):
            self._ledger.append(tx, Actor(), "member.enrolled", ABOUT, entry)
        warnings = [f"{m.name} has the same key: neither can act until one is retired." for m in others]
        return {"name": name, "role": role, "publicKey": key, "retired": False, "warnings": warnings}

    def revoke(self, name: str) -> MemberView:
        """Retire a member, or an agent that was never enrolled. Its earlier events still verify."""
        check_agent_name(name)
        with self._store.write() as tx:
            if name == self._require_person(tx, "retire an agent or a teammate"):
                raise RefusedError(
                    "NAME_TAKEN", f"{name} is you. Another enrolled person must retire your key."
                )
            member = self._ledger.roster(tx).members.get(name)
            role, key = (member.role, member.key) if member else ("agent", "")
            if not (member and member.retired):
                self._ledger.append(
                    tx, Actor(), "member.retired", ABOUT, {"name": name, "role": role, "key": key}
                )
            return {"name": name, "role": role, "publicKey": key or None, "retired": True}

    def protect(self, passphrase: str) -> Json:
        """Enrol the agents that have worked here, so that they go on working, then seal the person's key."""
        if not passphrase.strip():
            raise InputError("BAD_INPUT", "The passphrase is blank. Choose one that an agent cannot guess.")
        with self._store.write() as tx:
            who = self._require_person(tx, "protect the key")
            key = self._keyring.ensure()
            sealed = key.sealed(passphrase)
            rows = tx.all("SELECT DISTINCT agent FROM runs WHERE project = ? ORDER BY agent", (tx.project,))
            known = {None, who, *self._ledger.roster(tx).members}
            agents = [row["agent"] for row in rows if row["agent"] not in known]
            for agent in agents:
                self._enroll(tx, agent, "agent", self._keyring.ensure(agent).public)
            self._ledger.append(tx, Actor(), "key.protected", None, {})
        self._keyring.save(sealed, replace=True)
        return {"who": who, "protected": True, "enrolled": agents}

    def start_serving(self) -> str:
        """Let this process sign for token holders, and return the name of the person who runs it."""
        if (actor := self._actor()).which is not None:
            with self._store.read() as tx:
                self._ledger.require_person(tx, actor, "run the server")
        key = self._keyring.ensure().serve_key()
        with self._store.write() as tx:
            who = self._ledger.who(tx, actor)
            roster = self._ledger.roster(tx)
            if not roster.holders(key.public):
                if self._ledger.vet(tx, actor).role == "guest":
                    raise ForbiddenError(
                        "PERSON_REQUIRED",
                        "This project has not enrolled this machine's server. An enrolled person must run: "
                        f"stayhand key enroll serve.{who} --role server --public-key {key.public}",
                    )
                if any(member.key == key.public for member in roster.members.values()):
                    raise RefusedError(
                        "REVOKED_KEY",
                        "This machine's server was retired. To bring it back, run: "
                        f"stayhand key enroll serve.{who} --role server --public-key {key.public}",
                    )
                self._enroll(tx, f"serve.{who}"[:64], "server", key.public)
        self._ledger.serve_key = key
        return who

    def require_person(self, action: str) -> None:
        """Raise now what a person's next write would raise."""
        with self._store.read() as tx:
            if key := self._ledger.require_person(tx, self._actor(), action).key:
                key.private()

    def _require_person(self, tx: Tx, action: str) -> str:
        return self._ledger.require_person(tx, self._actor(), action, "admin").who


def _public_key(text: str) -> str:
    text = text.strip().lower()
    if len(text) != 64 or set(text) - set("0123456789abcdef"):
        raise InputError(
            "BAD_INPUT", "A public key is 64 hexadecimal digits, as `stayhand key show` prints it."
        )
    return text
