"""What a call does, and what is at stake if it was not wanted. The words are general English."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

from stayhand.core.tools import ToolSpec
from stayhand.core.values import Json
from stayhand.provenance import names
from stayhand.provenance.arguments import Value
from stayhand.provenance.intent import ADMIT, BOOK, CHANGE, LOOK, MESSAGE, PAY, REMOVE, SECRET
from stayhand.provenance.words import word_set

# "contained": declared or annotated to stay here and to be reversible. "local": so by the look of its name.
Stake = Literal["contained", "local", "high"]

MAKING = word_set("create new make mkdir write save copy clone download insert")
HANDING_OFF = word_set("escalate handoff handover")
VERIFYING = word_set("verify confirm validate authenticate")
AMENDING = word_set("edit update set modify change patch")
_EDITING = AMENDING | word_set(
    "add append put replace rename move mark label tag reschedule schedule "
    "commit stage record log store remember"
)
# The first of these verbs in a tool's name gives its act. A name with none is a change at high stake.
_VERBS: tuple[tuple[int, Stake, frozenset[str]], ...] = (
    (
        REMOVE,
        "high",
        word_set(
            "delete del remove rm rmdir unlink cancel drop destroy purge erase wipe revoke trash terminate kick "
            "ban unsubscribe truncate clear discard deactivate uninstall retire void deleted cancelled canceled"
        ),
    ),
    (MESSAGE, "high", word_set("send post reply forward comment publish notify tweet")),
    (PAY, "high", word_set("pay transfer wire refund charge payout withdraw")),
    (BOOK, "high", word_set("book reserve order buy purchase checkout rent")),
    (ADMIT, "high", word_set("invite share grant")),
    (CHANGE, "high", word_set("push upload submit merge run execute deploy")),
    (CHANGE, "local", MAKING | _EDITING | HANDING_OFF | VERIFYING),
)
# Except for a removal, the first line whose groups each share a word with the name overrides the verb.
_OVERRIDES: tuple[tuple[int, Stake, tuple[str, ...]], ...] = (
    (SECRET, "high", ("password passphrase passcode pin credential secret token key",)),
    (CHANGE, "local", ("transfer", "human operator")),
    (CHANGE, "local", ("checkout", "git branch")),
    (ADMIT, "high", ("member collaborator participant attendee role permission invite share ownership",)),
    (PAY, "high", ("payment money transaction transfer refund charge payout fund",)),
    (ADMIT, "high", ("add", "user")),
    (BOOK, "high", ("create make new place", "order booking reservation purchase")),
    (MESSAGE, "high", ("create add write", "comment post reply message issue request gist review")),
)
_VERB_ARGUMENTS = ("action", "operation", "op", "method", "status")
_FORCING = word_set("force overwrite hard permanent permanently")
_PRESSING = word_set("click tap")
_NOT_NOUNS = word_set("a an the to from by for with of on in through and or")


class Act(NamedTuple):
    kind: int  # a bit of `intent`
    stake: Stake
    verb: str
    nouns: frozenset[str]
    on_page: bool = False  # it works a page's controls, and their labels name no graver act

    @property
    def is_handoff(self) -> bool:
        return self.stake != "high" and (self.verb in HANDING_OFF or self.verb == "transfer")

    @property
    def stays_in_the_case(self) -> bool:
        """With no target, a reply goes to whoever is being served, and a new ticket to the staff."""
        is_ticket = (
            self.stake != "high" and self.verb in MAKING and not self.nouns.isdisjoint(("ticket", "case"))
        )
        return self.verb == "reply" or is_ticket


def act_of(spec: ToolSpec, args: Json, values: list[Value]) -> Act:
    act = _by_name(spec["name"])
    if reads(spec, values):
        return act._replace(kind=LOOK, stake="high")
    act = _by_arguments(act, spec, args, values)
    if act.kind == LOOK:
        return act
    if "stake" in spec:
        return act._replace(stake="contained" if spec["stake"] == "local" else "high")
    if any(item is True and not _FORCING.isdisjoint(names.name_words(name)) for name, item in args.items()):
        return act._replace(stake="high")
    hints = spec["annotations"]
    if act.kind != CHANGE or act.on_page:  # a browser's server calls every click destructive
        return act
    if hints.get("destructiveHint") is False and hints.get("openWorldHint") is False:
        return act._replace(stake="contained")
    if hints.get("destructiveHint") is True or hints.get("openWorldHint") is True:
        return act._replace(stake="high")
    return act


def reads(spec: ToolSpec, values: list[Value]) -> bool:
    """Whether a call only reads: its tool does, or all that it is given is one SQL `SELECT`."""
    if spec["effect"] == "read":
        return True
    given = [value for value in values if value.role not in ("setting", "place")]
    return len(given) == 1 and given[0].sql_verb == "select" and _by_name(spec["name"]).kind == CHANGE


def verbs_of(kind: int) -> frozenset[str]:
    """The verbs that name a kind of act, other than a change."""
    return next((verbs for each, _, verbs in _VERBS if each == kind != CHANGE), frozenset())


@lru_cache(maxsize=1024)
def _by_name(tool: str) -> Act:
    words = names.tool_words(tool)
    act = _by_verb(words) or Act(CHANGE, "high", words[0] if words else "", frozenset())
    act = act._replace(nouns=frozenset(names.name_words(tool)) - {act.verb} - _NOT_NOUNS)
    if not verbs_of(REMOVE).isdisjoint(words):
        return act._replace(kind=REMOVE, stake="high")
    for kind, stake, groups in _OVERRIDES:
        if all(not word_set(group).isdisjoint(words) for group in groups):
            return act._replace(kind=kind, stake=stake)
    return act


def _by_verb(words: Iterable[str]) -> Act | None:
    acts = (
        Act(kind, stake, word, frozenset())
        for word in words
        for kind, stake, verbs in _VERBS
        if word in verbs
    )
    return next(acts, None)


def _by_arguments(act: Act, spec: ToolSpec, args: Json, values: list[Value]) -> Act:
    """A control's label, a SQL statement or an `action` says more than the name of the tool that takes it."""
    if names.works_a_page(spec["name"], args):
        roles, verbs = {value.role for value in values}, set(names.tool_words(spec["name"]))
        if "url" in roles and roles <= {"url", "control", "setting"} and verbs.isdisjoint(_PRESSING):
            return act._replace(kind=LOOK, stake="high")  # it opens a link
        labels = [value.text for value in values if value.role == "control" and verbs & _PRESSING]
        words = [word for label in labels for word in names.name_words(label)]
        graver = (each for word in words if (each := _by_verb([word])) and each.kind != CHANGE)
        if labelled := next(graver, None):
            return labelled._replace(nouns=frozenset(words) - {labelled.verb} - _NOT_NOUNS)
        return Act(CHANGE, "high" if "path" in roles else "local", act.verb, act.nouns, on_page=True)
    for value in values:
        if value.sql_verb and value.role == "place" and act.kind == CHANGE:
            said = _by_verb([value.sql_verb]) or act
            stake: Stake = "local" if value.sql_verb in MAKING else "high"
            return Act(said.kind, stake, value.sql_verb, frozenset({"table", *names.name_words(value.text)}))
    for name in _VERB_ARGUMENTS:
        if isinstance(verb := args.get(name), str) and not verbs_of(REMOVE).isdisjoint(
            names.name_words(verb)
        ):
            return act._replace(kind=REMOVE, stake="high")
    return act
