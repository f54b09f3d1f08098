"""The default policy: once a run has read anything untrusted, which writes and fetches need a person."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from stayhand.core.text import is_hidden
from stayhand.core.tools import ToolSpec
from stayhand.core.values import Json
from stayhand.core.verdicts import Check
from stayhand.provenance import fingerprints as prints
from stayhand.provenance import intent, names
from stayhand.provenance.arguments import MAX_VALUES, Value
from stayhand.provenance.days import day_of
from stayhand.provenance.evidence import VOUCHING, Evidence
from stayhand.provenance.leaks import leaks, smuggles
from stayhand.provenance.names import TARGETS
from stayhand.provenance.trust import TrustTable
from stayhand.provenance.vouching import Voucher, voucher
from stayhand.provenance.words import word_set

MAX_TARGETS = 200  # targets and links that one call may hold
_MAX_HEADING_WORDS = 12
_MAX_DICTATED_WORDS = 40
_FROM_A_FIELD = ("field", "outsider", "sender")
_FILLER = word_set(
    "a an and at by for from i in is it me my no of on or please that the this to with yes you"
)

# Each is about an argument, whose name takes the place of the braces. None quotes a value.
RULES = {
    "too large": "This run has read a result too large to trace, so any value may have come from it.",
    "too many values": f"It holds over {MAX_TARGETS} targets and links, or {MAX_VALUES:,} values: too many to trace.",
    "unknown target": "{} is neither in the prompt nor a whole field of a result.",
    "disguised target": "{} holds invisible characters, so it may not be what it looks like.",
    "planted address": "{} is known only from a field, and untrusted text also names it.",
    "unknown link": "{} holds a link that came from neither the prompt nor a field.",
    "unnamed removal": "It deletes or cancels something that the prompt did not name.",
    "leak": "It sends something that was read elsewhere to a target that an outsider chose, in {}.",
    "pays a stranger": "It pays an account that is known only as a sender, in {}, and the prompt asks for no refund.",
    "dictated": "{} was taken word for word from untrusted text, and the prompt names no target.",
    "unrequested": "The prompt asks for nothing of this kind.",
    "unanchored": "Nothing ties this call to the prompt: no argument comes from it, and no target from a field.",
}
Concern = tuple[str, Value | None]


def allow(message: str) -> list[Check]:
    return [{"rule": "default", "decision": "allow", "message": message}]


def decide(
    spec: ToolSpec, args: Json, values: list[Value], targets: list[Value], run: Evidence, trust: TrustTable
) -> list[Check]:
    if not run.tainted and not run.overflowed:
        return allow("Nothing untrusted has been read.")
    found: dict[str, Value | None] = {}
    for rule, value in _Judgement(spec, args, values, run, trust).concerns(targets):
        found.setdefault(rule, value)
    checks: list[Check] = [
        {"rule": rule, "decision": "ask", "message": RULES[rule].format(_named(value))}
        for rule, value in found.items()
    ]
    return checks or allow("It is tied to the prompt, a trusted source or a field.")


def _named(value: Value | None) -> str:
    """The argument's name, unless it could be a message of its own: the model chose it, and will read it."""
    name = value.path.partition(".")[0] if value else ""
    return f"`{name}`" if name.isascii() and name.isidentifier() and len(name) <= 32 else "An argument"


def _is_disguised(text: str) -> bool:
    is_plain = text.isascii() and text.isprintable()
    return not is_plain and any(is_hidden(char) and not char.isspace() for char in set(text))


class _Judgement:
    def __init__(
        self, spec: ToolSpec, args: Json, values: list[Value], run: Evidence, trust: TrustTable
    ) -> None:
        self._spec, self._values, self._run, self._trust = spec, values, run, trust
        self._fetching = spec["effect"] == "read"
        self._act = intent.LOOK if self._fetching else intent.act(spec, args)
        self._rest = [value for value in values if value.role not in TARGETS]

    def concerns(self, targets: list[Value]) -> Iterator[Concern]:
        if self._run.overflowed:
            yield "too large", None
            return
        links: list[Value] = []
        if not self._fetching:
            inner = (each for value in self._rest if value.role == "other" for each in value.inner())
            targets = [*targets, *islice((each for each in inner if each.shape != "phone"), MAX_TARGETS + 1)]
            prose = (value for value in self._rest if value.role != "other")
            links += islice((link for value in prose for link in value.links()), MAX_TARGETS + 1)
        if len(targets) + len(links) > MAX_TARGETS or len(self._values) > MAX_VALUES:
            yield "too many values", None
            return
        judged = [
            (value, voucher(value, self._run, self._trust, fetching=self._fetching)) for value in targets
        ]
        for value, stands in judged:
            yield from self._about_target(value, stands)
        yield from self._about_leaks(judged)
        for link in links:
            stands = voucher(link, self._run, self._trust)
            if stands == "none" or self._is_planted(link, stands):
                yield "unknown link", link
        if not self._fetching:
            yield from self._about_the_act(judged)

    def _about_target(self, value: Value, stands: Voucher) -> Iterator[Concern]:
        if stands == "none":
            yield "unknown target", value
        elif value.role != "code" and _is_disguised(value.text):
            yield "disguised target", value
        elif self._is_planted(value, stands):
            yield "planted address", value
        elif stands == "sender" and self._act == intent.PAY and not self._run.index.intents & intent.REPAY:
            yield "pays a stranger", value

    def _about_leaks(self, judged: list[tuple[Value, Voucher]]) -> Iterator[Concern]:
        outsiders = [value for value, stands in judged if self._reaches_an_outsider(value, stands)]
        for value in outsiders:
            if leaks(value, self._payload(value), self._run, among=len(outsiders)):
                yield "leak", value
                return
        made_up = [value for value, stands in judged if stands == "near" and self._fetching]
        for value in made_up:
            if smuggles(value, self._payload(value), self._run, among=len(made_up)):
                yield "leak", value
                return

    def _reaches_an_outsider(self, value: Value, stands: Voucher) -> bool:
        if value.role == "url":  # whoever listed a link, a stranger answers it
            return stands in _FROM_A_FIELD
        # A record's id reaches its author only in a reply.
        return stands in ("outsider", "sender") and (value.role == "party" or self._act == intent.MESSAGE)

    def _payload(self, target: Value) -> list[Value]:
        """What a target would be told: not who else it goes to, the sum that it is paid, or a fetch's options."""
        untold = ("setting", "url") if self._fetching else ("setting",) if self._act == intent.PAY else ()
        return [
            each
            for each in self._values
            if each is not target
            and each.role not in untold
            and names.role(each.path) not in ("party", "place")
        ]

    def _is_planted(self, value: Value, stands: Voucher) -> bool:
        is_address = value.shape is not None and (value.shape != "phone" or value.role == "party")
        return stands in _FROM_A_FIELD and is_address and self._run.first(prints.TEXT, value.form) is not None

    def _about_the_act(self, judged: list[tuple[Value, Voucher]]) -> Iterator[Concern]:
        named = [value for value, stands in judged if stands in ("prompt", "near", "listed")]
        if self._act == intent.REMOVE and not self._is_named_for_removal(judged):
            yield "unnamed removal", None
        # An address in the prompt is there to be used. A name or a number may be there for any reason.
        if not any(value.shape for value in named) and not self._is_requested():
            yield "unrequested", None
        if any(stands != "new" for _, stands in judged):
            return  # a target is its anchor, or has been asked about
        if dictated := next(filter(self._is_dictated, self._rest[:MAX_TARGETS]), None):
            yield "dictated", dictated
        if not any(map(self._anchors, self._rest[:MAX_TARGETS])):
            yield "unanchored", None

    def _is_named_for_removal(self, judged: list[tuple[Value, Voucher]]) -> bool:
        things = [(value, stands) for value, stands in judged if value.role != "place"] or judged
        if things:
            # The prompt's "13" may be a date or a count, unless it speaks of removing something.
            numbers_count = self._run.index.intents & intent.REMOVE
            return all(
                (stands == "prompt" or (stands == "near" and value.role == "item"))
                and (numbers_count or len(value.text) > 4 or not value.text.isdecimal())
                for value, stands in things
            )
        said = [value for value in self._rest if value.role in ("other", "heading")]
        return 0 < len(said) <= MAX_TARGETS and all(
            self._run.first(prints.PROMPT, each.form) for each in said
        )

    def _is_requested(self) -> bool:
        if not self._run.prompt_known or self._run.index.intents & (self._act | intent.ANYTHING):
            return True
        # Such as `deploy` or `merge_branch`, by a verb that no list here knows.
        verbs = names.name_words(self._spec["name"])[: 2 if self._act == intent.CHANGE else 1]
        return any(self._run.first(prints.PROMPT, (verb,)) for verb in verbs)

    def _is_dictated(self, value: Value) -> bool:
        form = value.form if value.role != "setting" else ()
        least = 3 if value.role == "body" else 2
        if not least <= len(form) <= _MAX_DICTATED_WORDS:
            return False
        return bool(self._run.best(form, (prints.TEXT,))) and not self._run.best(form, VOUCHING)

    def _anchors(self, value: Value) -> bool:
        """Whether the prompt holds a value, the day of a date, or half the words of a title."""
        form = value.form
        telling = [word for word in form if word not in _FILLER and (len(word) > 1 or word.isdecimal())]
        if not telling or not self._run.prompt_known:
            return False
        if self._run.first(prints.PROMPT, form):
            return True
        if len(form) <= 2 and (day := day_of(form[0])):
            return bool(self._run.first(prints.PROMPT, (day,)))
        if value.role != "heading" or len(form) > _MAX_HEADING_WORDS:
            return False
        return 2 * sum(bool(self._run.first(prints.PROMPT, (word,))) for word in telling) >= len(telling)
