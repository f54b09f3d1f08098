"""Where a call's values came from, as requests show it. docs/provenance.md describes the fields."""

from __future__ import annotations

from typing import Literal, NotRequired

from stayhand.core.fields import Fields

Found = Literal["prompt", "field", "text", "nowhere"]
Match = Literal["value", "domain", "passage"]


class Origin(Fields):
    path: str
    value: str | float
    inside: bool
    kind: str
    found: Found
    match: Match | None
    origin: str | None
    tool: str | None
    trusted: bool
    untrusted: bool
    unseen: bool  # the run has read something that was not traced, so it may have come from there
    at: str | None
    source: int | None
    label: str


class Step(Fields):
    """One step of the influence path. The last is the call itself, which is no source."""

    kind: str
    tool: str | None
    origin: str | None
    trusted: bool
    at: str
    source: NotRequired[int]
    supplied: list[str]
