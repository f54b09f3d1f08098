"""The format of an event, and the one door by which stored text becomes a trusted event."""

import json
from functools import lru_cache
from typing import TypedDict

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from stayhand.core.hashes import sha256
from stayhand.core.values import Json

FORMAT = 1


class Event(TypedDict):
    v: int
    project: str
    seq: int
    prev: str  # the digest of the event before
    time: str
    who: str  # the person responsible
    which: str | None  # the agent, if one acted
    run: str | None
    signer: str
    kind: str
    about: str | None
    data: Json


_FIELDS = {**Event.__annotations__, "data": dict}


class BadEventError(Exception):
    """An event cannot be trusted. The message completes "Event 7 ..."."""


def digest(body: str) -> str:
    return sha256(body.encode()).hexdigest()


def check_data(value: object) -> None:
    """Hold data to the JSON that the standard library writes exactly as RFC 8785 does."""
    if isinstance(value, dict):
        for key, item in value.items():
            if not key.isascii():
                raise ValueError("an event's keys must be ASCII")
            if item is not None and not isinstance(item, str):
                check_data(item)
    elif isinstance(value, list | tuple):
        for item in value:
            check_data(item)
    elif isinstance(value, float) or (isinstance(value, int) and abs(value) >= 2**53):
        raise ValueError("an event holds no floats and no integers past 2**53: write them as text")


def open_event(body: str, signature: str) -> Event:
    """The event, if its own signer signed exactly this text. Whether that signer counts is the roster's word."""
    try:
        event = json.loads(body)
        if event["v"] != FORMAT:
            raise BadEventError("has a format that this Stayhand does not know")
        if event.keys() != _FIELDS.keys() or not all(isinstance(event[k], t) for k, t in _FIELDS.items()):
            raise BadEventError("is malformed")
        _public_key(event["signer"]).verify(bytes.fromhex(signature), body.encode())
    except InvalidSignature:
        raise BadEventError("does not match its signature, so it was edited") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise BadEventError("is malformed") from None
    opened: Event = event
    return opened


# For the few events that are consulted again and again: members, answers and grants. Do not change the result.
open_cached = lru_cache(maxsize=2048)(open_event)


@lru_cache(maxsize=256)
def _public_key(text: str) -> Ed25519PublicKey:
    return Ed25519PublicKey.from_public_bytes(bytes.fromhex(text))
