"""What a request acts on. "Remove the unused import in app.py" names a file, but acts on an import."""

from __future__ import annotations

import re

_PARTICLES = {"of", "away", "back", "out", "up"}  # straight after the verb, as in "get rid of"
_DETERMINERS = {"the", "a", "my", "our", "your", "this", "that", "these", "those", "all", "any", "both"}
_PLACES = "in|inside|under|within|from|of|to|on"
_QUALIFIER = (
    rf" ({_PLACES}|at|for|with|by|into|about|like|that|which|where|when|if|once|after|before|because|since|as|so"
    r"|including|unless|i|we|you)\b(?![./-])"
)
_IDLE_END = (
    r"(?: (?:please|now|too|again|first|here|completely|entirely|for me|as well|so far"
    r"|(?:in|from|to) (?:the |this |my )?(?:repo|repository|project|disk|git|working (?:tree|copy|directory))))+$"
)
_KINDS = {"file", "files", "folder", "folders", "directory", "directories", "dir", "branch"}
_IN_GIT = {"branches", "commit", "commits", "stash", "stashes"}  # these need no name
_CONTENTS = {"changes", "edits", "work", "everything", "files", "contents"}
_ALL_WORK = (
    r"(?:^| )(?:changes|edits|work|everything|working (?:tree|copy|directory)|stash(?:es)?"
    r"|(?:untracked|uncommitted)(?: files| stuff)?)$"
)


def _split(rest: str) -> tuple[list[str], str, str]:
    """What follows a verb: the object's words, the word that qualifies it, and the remainder."""
    words = [word for word in rest.split() if not word.startswith("-")]
    while words and words[0] in _PARTICLES | _DETERMINERS:
        del words[0]
    text = re.sub(_IDLE_END, "", " ".join(words))
    phrase, qualifier, remainder, *_ = *re.split(_QUALIFIER, text, maxsplit=1), "", ""
    return phrase.split(), qualifier, remainder


def is_all_work(rest: str) -> bool:
    """As in "my local changes", but not in "my changes to app.py" or "the work queue"."""
    words, qualifier, remainder = _split(rest)
    narrows = qualifier and not re.fullmatch(
        r"(?:i|we)(?: have|'ve)? (?:made|did|done)", qualifier + remainder
    )
    return not narrows and bool(re.search(_ALL_WORK, " ".join(words)))


def named(rest: str) -> list[str]:
    """The files, folders and branches that are themselves the object."""
    words, qualifier, remainder = _split(rest)
    if not words:
        return []
    head = words[-1]
    if head in _CONTENTS and (qualifier == "including" or qualifier in _PLACES.split("|")):
        return named(remainder)
    if head in _IN_GIT:
        return [head]
    if qualifier == "from" and not (remainder.endswith("/") or _KINDS & set(remainder.split()) - {"file"}):
        return []  # "notes/ from .gitignore" is a line of text
    if head in _KINDS:
        return words[-2:-1]
    if is_path(head):
        return list(filter(is_path, words))
    return [head] if not qualifier and (len(words) == 1 or words[-2] in _KINDS) else []


def listed(clause: str) -> list[str]:
    """The names of a clause that is only one more item of a list, as after "Delete a.txt and"."""
    words, qualifier, _ = _split(clause)
    is_item = all(map(is_path, words)) or (
        len(words) == 2 and words[1] in _KINDS and clause.startswith("the ")
    )
    return named(clause) if is_item and not qualifier else []


def is_path(word: str) -> bool:
    return "." in word or "/" in word
