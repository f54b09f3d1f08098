"""Ids and times, as every part writes them."""

from __future__ import annotations

import os
import time

CLOCK_SLACK_MS = 60_000  # how far a clock may be set back without that counting as having been wrong


def short_id(prefix: str) -> str:
    """An id that a person may have to type."""
    return f"{prefix}_{os.urandom(6).hex()}"


def ordered_id(prefix: str) -> str:
    """An id that sorts by time, so that new rows land at the end of their index."""
    return f"{prefix}_{now_ms():011x}{os.urandom(7).hex()}"


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def is_within(now: int, start: int, span: float) -> bool:
    """Whether something that lasts `span` ms still does. What a wrong clock dated in the future does not."""
    return -CLOCK_SLACK_MS <= now - start < span


def iso(ms: int) -> str:
    """Milliseconds since the epoch as RFC 3339, in UTC."""
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(ms // 1000))}.{ms % 1000:03d}Z"


def iso_or_none(ms: int | None) -> str | None:
    return None if ms is None else iso(ms)
