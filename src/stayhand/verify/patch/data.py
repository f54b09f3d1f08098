"""Whether a file of the tests' data only gains cases."""

from __future__ import annotations

import json
from contextlib import suppress

from stayhand.core.config import parse_toml
from stayhand.verify.patch.changes import Change
from stayhand.verify.policy import text_of


def only_gains(change: Change) -> bool:
    if not change.after or not change.is_text:
        return bool(change.renamed_from) and change.after == (change.renamed_from or change).before
    for parse in (json.loads, parse_toml):
        with suppress(ValueError, RecursionError):
            return _holds(parse(text_of(change.new)), parse(text_of(change.former)))
    # Appending to a list puts a comma on the line before.
    removed, added = (
        {line.text.rstrip(", \r") for line in change.lines(kind)} for kind in ("removed", "added")
    )
    return not removed - added - {""}


def _holds(new: object, old: object) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in new and _holds(new[key], old[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        rest = iter(new)
        return all(any(_holds(candidate, member) for candidate in rest) for member in old)
    return repr(new) == repr(old)
