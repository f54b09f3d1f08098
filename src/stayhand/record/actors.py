"""Who is acting: a person, or an agent for a person."""

import os
from typing import NamedTuple

from stayhand.core.errors import ForbiddenError, RefusedError
from stayhand.core.text import visible
from stayhand.hosts import AGENT_SHELLS

ROLES = ("viewer", "approver", "admin")
_FIRST = frozenset("abcdefghijklmnopqrstuvwxyz0123456789")
_REST = _FIRST | frozenset("._-")


class Actor(NamedTuple):
    which: str | None = None  # the agent; None when a person acts
    who: str | None = None  # set only by `serve`, for a token's holder; otherwise the key at hand says who
    run: str | None = None
    role: str = "admin"  # a token holder's role; a person with an enrolled key may do everything


def local_actor(which: str | None = None) -> Actor:
    """The actor of this process: the named agent, else the environment's, else the person."""
    if which is None:
        which = os.environ.get("STAYHAND_AGENT") or next(
            (agent for variable, agent in AGENT_SHELLS.items() if os.environ.get(variable) == "1"), None
        )
    return Actor(which, run=os.environ.get("STAYHAND_RUN") or None)


def refuse_agent(actor: Actor, action: str) -> None:
    """`action` completes "Only a person may"."""
    if actor.which is not None:
        raise ForbiddenError("PERSON_REQUIRED", f"Only a person may {action}. Ask the person you work for.")


def check_agent_name(name: object) -> str:
    if not isinstance(name, str) or not 0 < len(name) <= 64 or name[0] not in _FIRST or set(name) - _REST:
        raise RefusedError(
            "AGENT_NAME_REFUSED",
            f'"{visible(str(name)[:80])}" cannot be a name. Use 1 to 64 lower-case letters, digits, dots, '
            f'underscores or hyphens, starting with a letter or digit, such as "{agent_name(str(name))}".',
        )
    return name


def agent_name(text: str) -> str:
    """A valid name from whatever a client calls itself: "Claude Desktop" becomes "claude-desktop"."""
    words = "".join(char if char in _REST else " " for char in text[:256].lower()).split()
    return "-".join(words).lstrip("._-")[:64] or "agent"
