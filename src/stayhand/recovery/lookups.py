"""Reading what a tool's lookup answered. Whatever is not plainly a yes or a no settles nothing."""

from __future__ import annotations

import re

from stayhand.core.values import Json
from stayhand.recovery.contracts import broken_contract, parsed
from stayhand.recovery.failures import kind_of_text

_FLAGS = ("happened", "found", "exists")
_WRAPPERS = ("result", "results", "data", "items")
# The fields by which a reply speaks of itself, and of no record.
_ENVELOPE = (
    *("ok", "success", "status", "code", "status_code", "statusCode", "message", "msg", "detail", "title"),
    *("reason", "documentation_url", "request_id", "requestId", "retry_after"),
)
_YES = (
    r"found|happened|yes|completed?|succe(?:eded|ss|ssful)|done|paid|charged|sent|delivered|created|applied"
    r"|settled|confirmed|receipt"
)
_NO = r"not[ _-]?found|did[ _]not[ _]happen|no|none|null|missing|absent"
_DOUBT = (
    r"(?<![a-z])(?:not?|never|none|nothing|unknown|ambiguous|maybe|unsure|pending|processing|queued|errors?"
    r"|failed|missing)(?![a-z])"
)
_AN_ID = r"(?=.*\d)[\w.:/#-]++"


def happened(answer: object, key: object, *, final: bool, foreign: bool = False) -> bool | None:
    """Whether the write happened, or None if the answer does not settle it.

    "Not found" counts only if it is `final`, since the request may still land. A `foreign` lookup, such as
    a server's tool, was not written to our convention, so its record counts only if it holds the key.
    """
    found = _found(parsed(answer), key, foreign)
    return None if found is False and not final else found


def _found(answer: object, key: object, foreign: bool) -> bool | None:
    if answer is None or isinstance(answer, bool):
        return bool(answer)
    if isinstance(answer, int | float):  # a count of matches or the id of one, unless it is an HTTP status
        return None if answer < 0 or 100 <= answer < 600 or (foreign and answer > 1) else answer > 0
    if isinstance(answer, list | tuple):
        if len(answer) == 1:
            return _found(answer[0], key, foreign)
        return None if answer else False
    if isinstance(answer, dict):
        return _found_in_object(answer, key, foreign)
    word = str(answer)[:2000].strip().lower().rstrip(".")
    if re.fullmatch(_YES, word):
        return True
    if re.fullmatch(_NO, word):
        return False
    if foreign or re.search(_DOUBT, word) or kind_of_text(word)[0] or re.search(r"\b0\b(?![.,]\d)", word):
        return None
    # Any other sentence may be a proxy's error page, or an apology.
    return True if re.match(rf"(?:{_YES})\b", word) or re.fullmatch(_AN_ID, word) else None


def _found_in_object(answer: Json, key: object, foreign: bool) -> bool | None:
    if broken_contract(["common"], answer):
        return None
    for flag in _FLAGS:
        if flag in answer:
            return answer[flag] if isinstance(answer[flag], bool) else None
    for wrapper in _WRAPPERS:
        if wrapper in answer and (len(answer) == 1 or isinstance(answer[wrapper], list)):
            return _found(parsed(answer[wrapper]), key, foreign)
    status = answer.get("status", answer.get("state"))
    # "success" may describe the lookup itself, with nothing found.
    if isinstance(status, str) and status.lower() not in ("ok", "success"):
        return _found(status, key, True)
    codes = (str(answer.get(name)) for name in ("status", "code", "status_code", "statusCode"))
    if any(re.fullmatch(r"[45]\d\d", code) for code in codes):
        return None  # an HTTP error's body
    contents = [item for name, item in answer.items() if name not in _ENVELOPE]
    if all(item is None or item in ([], {}, 0) for item in contents):
        return None if answer else False
    if len(contents) <= 2 and any(item is None or item is False or item in ([], {}) for item in contents):
        return None  # such as {"key": ..., "payment": null}
    if any(answer.get(name) == 0 for name in ("count", "total", "total_count")):
        return None
    if any(item and re.fullmatch(_DOUBT, str(name).lower()) for name, item in answer.items()):
        return None  # such as {"pending": true}
    return True if not foreign or (len(contents) > 1 and _holds(answer, key)) else None


def _holds(value: object, key: object) -> bool:
    if isinstance(value, dict):
        return any(_holds(item, key) for item in value.values())
    return bool(value == key)
