"""Whose keys count in a project, worked out from the signed events alone.

There is no table of members, which anyone who can write to the database could add to. The first event
enrols the founder. After it, only an enrolled person enrols or retires anyone. Another person's key may
join as a guest, so that work from a new machine is recorded, but a guest answers nothing.
"""

from typing import NamedTuple

from stayhand.record.events import BadEventError, Event

ABOUT = "members"


class Member(NamedTuple):
    name: str
    role: str  # person, guest, agent or server
    key: str
    sponsor: str  # the person who enrolled it, and who answers for an agent
    retired: bool = False


class Roster:
    def __init__(self) -> None:
        self.members: dict[str, Member] = {}

    def holders(self, key: str) -> list[Member]:
        """The active members that a key belongs to. More than one is a fault."""
        return [member for member in self.members.values() if member.key == key and not member.retired]

    def signer_role(self, event: Event) -> str | None:
        """The role in which the event's signer could sign it, if any."""
        for member in self.holders(event["signer"]):
            if member.role == "server":
                return member.role
            if member.role == "agent":
                if (event["which"], event["who"]) == (member.name, member.sponsor):
                    return member.role
            elif event["who"] == member.name:
                return member.role
        return None

    def is_a_persons_word(self, event: Event) -> bool:
        return event["which"] is None and self.signer_role(event) in ("person", "server")

    def apply(self, event: Event) -> None:
        """Check that an event's signer counts, and follow the event if it changes the members."""
        kind, data = event["kind"], event["data"]
        if not kind.startswith("member."):
            if self.signer_role(event) is None:
                raise BadEventError(
                    "is signed by a key that was no member of the project, so it was re-signed"
                )
            return
        if event["about"] != ABOUT or not all(isinstance(data.get(k), str) for k in ("name", "key", "role")):
            raise BadEventError("is malformed")
        name, key, role = data["name"], data["key"], data["role"]
        for_itself = (name, key) == (event["who"], event["signer"])
        if kind == "member.joined":
            taken = name in self.members or any(member.key == key for member in self.members.values())
            allowed = for_itself and role == "guest" and bool(self.members) and not taken
        elif not self.members:
            allowed = for_itself and role == "person" and event["seq"] == 1
        else:
            allowed = event["which"] is None and self.signer_role(event) == "person"
        if not allowed:
            raise BadEventError("changes the members without an enrolled person's signature")
        if kind == "member.enrolled":  # a guest who is enrolled under a new name is one identity, not two
            self.members = {n: m for n, m in self.members.items() if (m.role, m.key) != ("guest", key)}
        self.members[name] = Member(name, role, key, event["who"], retired=kind == "member.retired")
