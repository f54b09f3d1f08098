"""The config's `[trust]`: the people and domains that a project deals with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache

from stayhand.provenance import addresses
from stayhand.provenance.places import Address
from stayhand.provenance.words import fold

TrustTable = Mapping[str, Sequence[str]]


def is_contact(trust: TrustTable, text: str) -> bool:
    return addresses.form(fold(text).strip()) in _contacts(tuple(trust.get("contacts", ())))


def lists(trust: TrustTable, text: str) -> bool:
    """Whether a link, a host or a mail address is a listed contact, or lies within a listed domain."""
    if is_contact(trust, text):
        return True
    address = Address(fold(text).strip())
    # `a%b@relay` asks a mail server to pass the message on, and folding may have made a slash before an @.
    if not address.known or "%" in address.user or ("@" in address.text and not text.isascii()):
        return False
    return any(map(address.is_within, _domains(tuple(trust.get("domains", ())))))


@lru_cache(maxsize=8)
def _contacts(entries: tuple[str, ...]) -> set[tuple[str, ...]]:
    texts = (each for entry in entries for each in addresses.mailboxes(entry) or [entry])
    return {addresses.form(fold(text)) for text in texts} - {()}


@lru_cache(maxsize=8)
def _domains(entries: tuple[str, ...]) -> list[Address]:
    return [Address(fold(entry).strip().lstrip("*@.")) for entry in entries]
