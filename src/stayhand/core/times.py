"""Times as people type them."""

import re
from datetime import date, datetime, time, timedelta

from stayhand.core.errors import InputError
from stayhand.core.text import visible

_AGE = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) *(s|m|min|h|d|w)")
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}


def moment(text: str, now: int, *, end: bool = False) -> int:
    """A date, a time or an age, in milliseconds. With `end`, the first moment after it: a date is a whole day.

    Without a zone it is this machine's, and a time without a date is the last such time.
    """
    if not isinstance(text, str):
        raise InputError("BAD_INPUT", f"A time must be text, such as 7d, not {type(text).__name__}.")
    said = text.strip().upper()
    if age := _AGE.fullmatch(said.lower()):
        return now - int(float(age[1]) * _SECONDS[age[2]] * 1000) + end
    try:
        if ":" not in said:
            day = date.fromisoformat(said) + timedelta(days=end)
            return round(datetime.combine(day, time()).timestamp() * 1000)
        if said[2:3] == ":":
            clock = time.fromisoformat(said)
            present = datetime.fromtimestamp(now / 1000, clock.tzinfo)
            when = datetime.combine(present, clock)
            if when > present:
                when -= timedelta(days=1)
        else:
            when = datetime.fromisoformat(said)
        return round(when.timestamp() * 1000) + end
    except (ValueError, OverflowError):
        raise InputError(
            "BAD_INPUT",
            f'"{visible(text[:60])}" is not a time. Write an age (90m, 1h, 7d), a date (2026-12-25) or a time '
            "(09:30, 2026-12-25T09:30Z).",
        ) from None
