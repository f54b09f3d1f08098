"""Days of the year, which people write one way and tools another: "19th of May" is 2026-05-19T10:00."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:cut]: month for month, name in enumerate(_NAMES.split(), 1) for cut in (3, 4, None)}


def day_of(word: str) -> str | None:
    """The word that stands for the day of an ISO date."""
    digits = word[:4] + word[5:7] + word[8:10]
    is_iso = word[4:5] == word[7:8] == "-" and len(digits) == 8 and digits.isdecimal()
    return f"day {word[5:10]}" if is_iso else None


def days_in(words: list[str]) -> Iterator[str]:
    """The same, for each day that a text names."""
    yield from filter(None, map(day_of, words))
    for pair in pairwise(word for word in words if word not in ("of", "the")):
        for month, day in (pair, pair[::-1]):
            if month in _MONTHS and (number := day.rstrip("stndrh")).isdecimal() and len(number) <= 2:
                yield f"day {_MONTHS[month]:02}-{int(number):02}"
