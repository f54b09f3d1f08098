"""How long to wait before another attempt."""

from __future__ import annotations

import math
from collections.abc import Mapping

MAX_ATTEMPTS = 3
DEFAULT_DEADLINE = 30.0
FIRST_BACKOFF = 0.25
_AN_EPOCH = 10**9  # a reset above this is a time, and one below it a number of seconds


def backoff(failures: int, asked: float | None, chance: float) -> float:
    """Seconds to wait after so many failures: never less than was `asked`. `chance` is from 0 to 1."""
    step = FIRST_BACKOFF * 2.0 ** (failures - 1)
    return max(step / 2, asked or 0.0) + chance * step / 2


def retry_after(headers: Mapping[str, str], now: float) -> float | None:
    """The wait that a reply asks for, from headers with lower-case names. None if it names none."""
    if (millis := _number(headers.get("retry-after-ms"))) is not None:
        return millis / 1000
    if (said := headers.get("retry-after")) is not None:
        if (seconds := _number(said)) is not None:
            return seconds
        if (moment := _date(said)) is not None:
            return max(0.0, moment - now)
    for prefix in ("x-ratelimit", "ratelimit", "x-rate-limit"):
        reset = _number(headers.get(f"{prefix}-reset"))
        if reset is not None and headers.get(f"{prefix}-remaining") == "0":
            return max(0.0, reset - now) if reset > _AN_EPOCH else reset
    return None


def _number(text: str | None) -> float | None:
    try:
        number = float(text or "")
    except ValueError:
        return None
    return None if math.isnan(number) else max(0.0, number)


def _date(text: str) -> float | None:
    from datetime import UTC
    from email.utils import parsedate_to_datetime

    try:
        moment = parsedate_to_datetime(text)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return None
