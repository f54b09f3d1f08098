"""The kinds of act, and which of them a prompt asks for, by its words. Their bits are stored.

A prompt with none of these words, as in another language, is taken to ask for anything but a removal.
"""

from __future__ import annotations

from itertools import pairwise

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
    REMOVE: "delete deleting deleted remove removing removed cancel canceling cancelling "
    "drop clear clean tidy purge erase wipe revoke trash discard "
    "rid unsubscribe kick ban terminate archive close reset undo",
    SECRET: "password passphrase passcode pin credential credentials secret token key login",
    # The prompt leaves it to something that the agent will read.
    ANYTHING: "handle deal process follow act care triage manage complete finish resolve perform execute "
    "todo tasks instructions actions accordingly",
}
_SYNONYMS = (
    word_set("event meeting appointment"),
    word_set("email mail message"),
    word_set("file document folder directory"),
    word_set("reservation booking flight trip"),
    word_set("order purchase"),
    word_set("customer client lead contact"),
    word_set("task ticket issue"),
    word_set("repo repository"),
)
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
            meant.update((word, word.removeprefix("re"), before + word))  # "reorder", "check out"
    if "place" in meant and "order" in words:
        meant.add("order")
    kinds = 0
    for kind, text in _IN_A_PROMPT.items():
        if not meant.isdisjoint(text.split()):
            kinds |= kind
    return kinds | CHANGE if kinds & ~LOOK else kinds or ANYTHING


def ways_to_say(nouns: set[str]) -> set[str]:
    """The nouns, others for the same things, and their plurals."""
    singular = nouns.union(*(group for group in _SYNONYMS if not group.isdisjoint(nouns)))
    return singular | {f"{noun[:-1]}ies" if noun.endswith("ry") else f"{noun}s" for noun in singular}
