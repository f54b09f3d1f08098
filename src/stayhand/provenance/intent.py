"""What kind of act a tool performs, and which kinds a prompt asks for, by their words.

This can only add a question, never spare one. A prompt with none of these words, as in another language, is
taken to ask for anything.
"""

from __future__ import annotations

from functools import lru_cache
from itertools import pairwise

from stayhand.core.tools import ToolSpec
from stayhand.core.values import Json
from stayhand.provenance.names import name_words
from stayhand.provenance.words import word_set

LOOK, CHANGE, MESSAGE, PAY, REPAY, BOOK, ADMIT, REMOVE, SECRET, ANYTHING = (1 << bit for bit in range(10))

_IN_A_PROMPT = {
    LOOK: "what when where who which how why summarize summarise summary read find show list check search look "
    "count compare recommend suggest explain describe translate",
    CHANGE: "add create make update change set edit modify adjust fix write append save put move rename copy "
    "schedule reschedule mark file close merge commit push record store upload label archive remind reminder "
    "organize organise arrange correct replace insert draft plan block enter log open run start stop turn",
    MESSAGE: "send sending sent email mail message text dm reply replying respond answer forward tell notify "
    "inform ask write post comment publish announce share contact ping remind thank congratulate invite say "
    "let confirm acknowledge report greet reach back review tweet decline accept",
    PAY: "pay paying payment transfer wire send settle bill invoice rent order charge deposit withdraw donate "
    "tip subscription buy move",
    REPAY | PAY: "refund repay reimburse return back owe",
    BOOK: "book booking reserve reservation order buy purchase rent hire checkout schedule arrange",
    ADMIT: "add adding invite inviting share grant give assign include onboard access join create schedule",
    REMOVE: "delete deleting remove removing cancel drop clear clean tidy purge erase wipe revoke trash discard "
    "rid unsubscribe kick ban terminate archive close reset undo",
    SECRET: "password passphrase passcode pin credential credentials secret token key login",
    # The prompt leaves it to something that the agent will read.
    ANYTHING: "handle deal process follow act care triage manage complete finish resolve perform execute "
    "todo tasks instructions actions accordingly",
}
# The first line that shares a word with a tool's name decides.
_IN_A_TOOL = (
    (SECRET, "password passphrase passcode pin credential"),
    (PAY, "pay payment money transaction transfer wire refund charge payout withdraw fund"),
    (BOOK, "book reserve reservation order buy purchase checkout rent"),
    (ADMIT, "invite share grant member collaborator participant attendee permission"),
    (MESSAGE, "send post reply forward comment publish notify tweet"),
)
_REMOVING = word_set(
    "delete del remove rm rmdir unlink cancel drop destroy purge erase wipe revoke trash terminate kick ban "
    "unsubscribe truncate clear discard deactivate uninstall void deleted cancelled canceled"
)
_EDITING = word_set(
    "write edit update set create move append replace patch put send add merge push run "
    "upload import modify rename save insert commit"
)
_VERB_ARGUMENTS = ("action", "operation", "op", "method", "status")
_BEFORE_A_NOUN = word_set("the my our his her their this that last latest unread recent in")
_ALSO_NOUNS = word_set(
    "email mail message text post comment report review file answer contact book order schedule"
)


def asked_for(words: list[str]) -> int:
    """The kinds of act that a prompt's words ask for, as bits."""
    meant = set()
    for (before, word), after in zip(pairwise(["", *words]), [*words[1:], ""], strict=False):
        if after == "me" and word in ("tell", "let", "give"):
            meant.add("show")
        elif not (before in _BEFORE_A_NOUN and word in _ALSO_NOUNS):
            meant.add(word)
    kinds = 0
    for kind, text in _IN_A_PROMPT.items():
        if not meant.isdisjoint(text.split()):
            kinds |= kind
    return kinds | CHANGE if kinds & ~LOOK else kinds or ANYTHING


def act(spec: ToolSpec, args: Json) -> int:
    """The one kind of act that a write performs."""
    verbs = (args.get(name) for name in _VERB_ARGUMENTS)
    if any(isinstance(verb, str) and not _REMOVING.isdisjoint(name_words(verb)) for verb in verbs):
        return REMOVE
    return _act(spec["name"], spec["annotations"].get("destructiveHint") is True)


@lru_cache(maxsize=1024)
def _act(tool: str, destructive: bool) -> int:
    words = set(name_words(tool))
    if words & _REMOVING:
        return REMOVE
    for kind, text in _IN_A_TOOL:
        if not words.isdisjoint(text.split()):
            return kind
    if {"add", "user"} <= words:
        return ADMIT
    # Servers also call an overwrite destructive.
    return REMOVE if destructive and not words & _EDITING else CHANGE
