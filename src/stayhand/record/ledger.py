"""Appending to a project's signed chain: which key signs for an actor, and what may be trusted later."""

from typing import NamedTuple

from stayhand.core.errors import ForbiddenError, RefusedError, StoreError
from stayhand.core.ids import iso
from stayhand.core.values import Json, canonical
from stayhand.record import events, keys, query, tallies
from stayhand.record.actors import ROLES, Actor, check_agent_name, refuse_agent
from stayhand.record.events import Event
from stayhand.record.keys import Key, Keyring
from stayhand.record.roster import ABOUT, Roster
from stayhand.store.base import Tx


class Signer(NamedTuple):
    """How an actor's next event would be signed."""

    who: str
    role: str  # the signing key's: person, guest, agent or server
    key: Key | None  # None while this machine has no key
    member: bool = True  # False until the first write enrols it, or joins it as a guest

    @property
    def notice(self) -> str | None:
        if self.key is not None:
            return None
        return f"There is no key for {self.who} on this machine yet. The first write makes it."


class Ledger:
    def __init__(self, keyring: Keyring) -> None:
        self.keyring = keyring
        self.serve_key: Key | None = None  # set by `Members.start_serving`
        self._known: tuple[tuple[str, int, int], Roster] = (("", 0, 0), Roster())
        self._signers: dict[str | None, tuple[Roster, Signer]] = {}

    def roster(self, tx: Tx) -> Roster:
        version, roster = self._known
        if tx.guessing or version == (tx.project, tx.edition, tx.head.roster_seq):
            return roster
        roster = Roster()
        sql = "SELECT seq, body, signature FROM events WHERE project = ? AND about = ? ORDER BY seq"
        for row in tx.all(sql, (tx.project, ABOUT)):
            try:
                event = events.open_cached(row["body"], row["signature"])
                if (event["project"], event["seq"]) != (tx.project, row["seq"]):
                    raise events.BadEventError("was copied from elsewhere")
                roster.apply(event)
            except events.BadEventError as error:
                raise StoreError(
                    "RECORD_DAMAGED", f"Event {row['seq']} {error}. Restore the store from a backup."
                ) from None
        if "roster changed" not in tx.scratch:  # this transaction may yet roll back
            self._known = ((tx.project, tx.edition, tx.head.roster_seq), roster)
        return roster

    def who(self, tx: Tx, actor: Actor) -> str:
        """The person responsible for an actor, even if no key could sign for it now."""
        if actor.who is not None:
            return actor.who
        try:
            return self.vet(tx, actor).who
        except RefusedError:
            return self._person(self.roster(tx), self.keyring.find()).who

    def vet(self, tx: Tx, actor: Actor) -> Signer:
        """Raise what `append` would raise for this actor's key, and write nothing."""
        roster = self.roster(tx)
        known, signer = self._signers.get(actor.which, (None, None))
        if signer is not None and known is roster and actor.who is None:
            return signer
        signer = self._signer(roster, actor)
        if signer.key is not None and len(holders := roster.holders(signer.key.public)) > 1:
            raise RefusedError(
                "AMBIGUOUS_MEMBERSHIP",
                f"One key belongs to {' and '.join(member.name for member in holders)} in this project. "
                "A person must retire one of them: stayhand key revoke NAME.",
            )
        if signer.member and actor.who is None:
            self._signers[actor.which] = (roster, signer)
        return signer

    def _signer(self, roster: Roster, actor: Actor) -> Signer:
        member = None if actor.which is None else roster.members.get(check_agent_name(actor.which))
        if member and member.role == "agent" and member.retired:
            raise _revoked(member.name)
        if actor.who is not None:
            if self.serve_key is None or not roster.holders(self.serve_key.public):
                raise _revoked("This server's key")
            return Signer(actor.who, "server", self.serve_key)
        if member and member.role == "agent":
            key = self.keyring.find(member.name)
            if key and key.public == member.key:
                if key.locked:
                    raise keys.is_protected()
                return Signer(member.sponsor, "agent", key)
        key = self.keyring.find()
        if actor.which is not None and (key.locked if key else self.keyring.holds_agent_keys()):
            raise RefusedError(
                "AGENT_NOT_ENROLLED",
                f"This project has not enrolled {actor.which} on this machine, and the person's key, which "
                f"would sign instead, is not at hand. A person must run: stayhand key enroll {actor.which}",
            )
        if key and key.locked:
            raise keys.is_protected()
        if key and not roster.holders(key.public):
            for former in roster.members.values():
                if former.key == key.public:
                    raise _revoked(former.name)
        return self._person(roster, key)

    def _person(self, roster: Roster, key: Key | None) -> Signer:
        for member in roster.holders(key.public) if key else ():
            if member.role in ("person", "guest"):
                return Signer(member.name, member.role, key)
        name = key.name if key else keys.user_name()
        taken = (
            name if count == 1 else f"{name[:58]}-{count}" for count in range(1, len(roster.members) + 2)
        )
        free = next(each for each in taken if each not in roster.members)
        return Signer(free, "guest" if roster.members else "person", key, member=False)

    def require_person(self, tx: Tx, actor: Actor, action: str, role: str = "approver") -> Signer:
        """Refuse an agent, a guest, and a token holder below `role`. `action` completes "Only a person may"."""
        refuse_agent(actor, action)
        if ROLES.index(actor.role) < ROLES.index(role):
            raise ForbiddenError("ROLE_REQUIRED", f"It takes the role {role} to {action}. Ask an admin.")
        signer = self.vet(tx, actor)
        if signer.role == "guest":
            raise ForbiddenError(
                "PERSON_REQUIRED",
                f"Only an enrolled person may {action}, and this project has not enrolled your key. "
                "Run `stayhand key show --create` for the command that a member must run.",
            )
        return signer

    def append(
        self, tx: Tx, actor: Actor, kind: str, about: str | None, data: Json, *, notify: bool = True
    ) -> int:
        """Sign an event into the chain, and return its number. `notify` wakes whoever listens to the feed."""
        tx.will_write()
        who, role, key, member = self.vet(tx, actor)
        key = key or self.keyring.ensure()
        if not member:
            entry = {"name": who, "role": role, "key": key.public}
            self._sign(
                tx, key, who, Actor(), "member.joined" if role == "guest" else "member.enrolled", ABOUT, entry
            )
        if notify:
            tx.notify()
        return self._sign(tx, key, who, actor, kind, about, data)

    def _sign(
        self, tx: Tx, key: Key, who: str, actor: Actor, kind: str, about: str | None, data: Json
    ) -> int:
        events.check_data(data)
        head = tx.head
        seq = head.seq + 1
        body = canonical(
            {
                "v": events.FORMAT,
                "project": tx.project,
                "seq": seq,
                "prev": head.hash,
                "time": iso(tx.now),
                "who": who,
                "which": actor.which,
                "run": actor.run,
                "signer": key.public,
                "kind": kind,
                "about": about,
                "data": data,
            }
        )
        tx.run(
            "INSERT INTO events (project, seq, kind, about, run, at, body, signature)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (tx.project, seq, kind, about, actor.run, tx.now, body, key.private().sign(body.encode()).hex()),
        )
        head.seq, head.hash = seq, events.digest(body)
        tallies.fold(tx, seq)
        if seq % tallies.BATCH == 0:
            from stayhand.record import terms

            terms.index(tx)
        if about == ABOUT:
            head.roster_seq = seq
            tx.scratch["roster changed"] = True
        return seq

    def persons_word(self, tx: Tx, seq: int, kind: str, about: str) -> Event | None:
        """That event, if a person who is still enrolled, or their server, really signed it for this project."""
        if (event := query.signed(tx, seq, kind, about)) is None:
            return None
        return event if self.roster(tx).is_a_persons_word(event) else None


def _revoked(name: str) -> RefusedError:
    return RefusedError(
        "REVOKED_KEY",
        f"{name} was retired from this project. Only a person can enrol it again, with a new key.",
    )
