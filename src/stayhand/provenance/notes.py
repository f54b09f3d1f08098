"""What a finished call adds to the index besides its result: who chose it, what it made, and whose records it gave."""

from __future__ import annotations

from collections.abc import Iterator

from stayhand.core.tools import ToolSpec
from stayhand.core.values import Json
from stayhand.provenance import addresses, index, names, stakes
from stayhand.provenance import fingerprints as prints
from stayhand.provenance.arguments import PATHS, Value
from stayhand.provenance.choosers import Choice, Choosers
from stayhand.provenance.evidence import Evidence, Form
from stayhand.provenance.fingerprints import Vocabulary, note
from stayhand.provenance.intent import ANYTHING, MESSAGE, PAY
from stayhand.provenance.labels import NewSource
from stayhand.provenance.names import TARGETS
from stayhand.provenance.places import Address
from stayhand.provenance.results import MAX_FIELD_WORDS, Content
from stayhand.provenance.stakes import Act
from stayhand.provenance.words import as_text, fold, telling, word_set

_MAX_CHOSEN = 32  # arguments of one call that are traced. With more, it counts as steered
_MAX_REPLY_WORDS = 40
_MAX_QUERY_WORDS = 40
_CHALLENGES = word_set("otp verification verify 2fa one-time")
_OWNERS = word_set("user customer client account owner member patient subscriber buyer holder")


class Notes:
    """`words` are for the call's source, and `flags` for its run."""

    def __init__(
        self,
        run: Evidence,
        spec: ToolSpec,
        args: Json,
        values: list[Value],
        source: NewSource,
        completed: bool,
    ) -> None:
        self._run, self._spec, self._args, self._values, self._content = (
            run,
            spec,
            args,
            values,
            source.content,
        )
        self._choosers = Choosers(run, {}, fetching=True)
        self.words: set[str] = set()
        self.flags = 0
        for link in (value for value in values if value.role == "url"):
            self.flags |= index.BROWSED if Address(link.text.strip()).is_loopback else index.LEFT_LOOPBACK
        # A write at high stake ran on a person's answer, which was for that call alone.
        if run.is_early and (source.said is None or stakes.act_of(spec, args, values).stake != "high"):
            short = (value.form for value in values if value.role != "body")
            self.words.update(note("early", form) for form in short if len(form) <= MAX_FIELD_WORDS)
        # A write's reply with no fields holds nothing that its choosers could vouch for.
        if source.content and (source.said is None or source.content.structures or spec["trusted"]):
            self._look_up(reads=source.said is None)
        if completed:
            self._note_reply(source.said)

    def _look_up(self, reads: bool) -> None:
        """Note how far the result can be taken for the answer to what the person wanted."""
        asked = [
            value
            for value in self._values
            if value.role in TARGETS
            or (reads and value.role != "setting" and len(value.form) <= _MAX_QUERY_WORDS)
        ]
        chosen = [(value, self._choosers.of(value)) for value in asked[:_MAX_CHOSEN]]
        steered = len(asked) > _MAX_CHOSEN or any(choice.by == "stranger" for _, choice in chosen)
        is_firm = not chosen or self._run.is_early or any(self._is_firm(*each) for each in chosen)
        self.words.add(note("steered" if steered else "firm" if is_firm else "loose"))
        if chosen and all(choice.ground == "prompt" for _, choice in chosen):
            self.words.add(note("named"))
        if steered and self._run.index.intents & ANYTHING and self._are_delegated(chosen):
            self.words.add(note("delegated"))
        elsewhere = [
            (value, choice) for value, choice in chosen if value.role == "place" and choice.by != "person"
        ]
        if reads and (steered or elsewhere):
            self.words.update((note("aside"), note("at", place_of(self._values))))
            if any(self._was_sent_to(*each) for each in elsewhere):
                self.words.add(note("diverted"))
        if self._run.serves_public and self._content:
            self._note_owners(self._content, chosen, steered)

    def _are_delegated(self, chosen: list[tuple[Value, Choice]]) -> bool:
        """Whether all that steered a look-up stands in something that the prompt named word for word."""
        sources = [choice.source for _, choice in chosen if choice.by == "stranger"]
        return bool(sources) and all(source and self._run.has_note(source, "named") for source in sources)

    def _is_firm(self, value: Value, choice: Choice) -> bool:
        return choice.is_vouched or any(
            self._run.first(prints.PROMPT, (word,)) for word in telling(value.form)
        )

    def _was_sent_to(self, place: Value, choice: Choice) -> bool:
        return choice.by == "stranger" or (not place.folded.isalpha() and bool(self._run.mention(place.form)))

    def _note_owners(self, content: Content, chosen: list[tuple[Value, Choice]], steered: bool) -> None:
        targets = [(value, choice) for value, choice in chosen if value.role in TARGETS]
        grounds = {choice.ground for _, choice in targets}
        start = None
        if any(_is_somebody(value) and not choice.is_vouched for value, choice in targets):
            start = "foreign"
        elif not steered and grounds & {"subject", "owned"}:
            start = "owned"
        # What a look-up by the subject alone calls its owner is another name of the subject's.
        is_settled = grounds == {"subject"} and not steered
        echoes = {value.form for value in self._values}
        for structure in content.structures:
            for whose, form, is_stated in self._owners(structure, start, is_settled, False):
                # An argument that comes back is the subject's only in a record that says so by itself.
                if form not in echoes or whose == "foreign" or (is_stated and "subject" not in grounds):
                    self.words.add(note(whose, form))

    def _owners(
        self, item: object, whose: str | None, is_settled: bool, is_stated: bool
    ) -> Iterator[tuple[str, Form, bool]]:
        """Each field, with whose it is. An object that names its owner decides for all that it holds."""
        if isinstance(item, list):
            for each in item:
                yield from self._owners(each, whose, is_settled, is_stated)
        elif isinstance(item, dict):
            if not is_settled and (owners := list(_named_owners(item))):
                is_stated = any(self._choosers.of(each).ground in ("subject", "owned") for each in owners)
                whose = "owned" if is_stated else "foreign"
            for key, each in item.items():
                if names.field_kind(str(key)) not in ("body", "heading"):
                    yield from self._owners([key, each], whose, is_settled, is_stated)
        elif whose and 0 < len(form := addresses.form(fold(as_text(item)).strip())) <= MAX_FIELD_WORDS:
            yield whose, form, is_stated

    def _note_reply(self, said: set[str] | None) -> None:
        """Note a write's deed, and what a short reply says. `said`: the words of a write's arguments."""
        if said is None and self._values:  # such a read gives the words of a thing, and not the tool's own
            return
        texts = self._content.everything() if self._content else []
        reply = Vocabulary(texts if sum(map(len, texts)) <= 50 * _MAX_REPLY_WORDS else ())
        words = reply.words() | reply.pieces() if len(reply.chunks) <= _MAX_REPLY_WORDS else set()
        if not _CHALLENGES.isdisjoint(words.difference(said or ())):
            self.words.add(note("challenge"))
        if said is None:
            return
        act = stakes.act_of(self._spec, self._args, self._values)
        if done := deed(self._spec, act, self._values):
            self.words.add(note("did", done))
        own = [value for value in self._values if value.role in (*PATHS, "heading") or is_its_own(value, act)]
        if act.verb in stakes.MAKING:
            self.words.update(note("made", value.form) for value in own if value.sql_verb)
        if not words:
            return
        whole = Value("reply", " | ".join(texts), "body")
        found = [whole] if whole.shape else list(whole.inner())
        if all(each.shape == "phone" or self._choosers.of(each).is_vouched for each in found):
            # The rest of its arguments come back only as an echo.
            if own:
                named = Vocabulary(value.text for value in own)
                said = said - named.words() - named.pieces()
            self.words.update(note("made", (word.lstrip("/"),)) for word in words - said)


def _is_somebody(value: Value) -> bool:
    return value.shape == "email" or names.stem(value.path) in _OWNERS


def _named_owners(item: dict[object, object]) -> Iterator[Value]:
    for key, each in item.items():
        if names.stem(str(key)) in _OWNERS:
            ids = [each.get(name) for name in ("id", "email", "login")] if isinstance(each, dict) else [each]
            yield from (Value("owner", id, "party") for id in ids if isinstance(id, str | int))


def is_its_own(value: Value, act: Act) -> bool:
    """Whether a value names what the tool is about: the repository of `create_repo`, not of `create_issue`."""
    return bool(value.sql_verb) or names.stem(value.path) in act.nouns


def place_of(values: list[Value]) -> Form:
    """The same for `owner` and `repo` as for `owner/repo`."""
    return sorted({part for value in values if value.role == "place" for part in value.folded.split("/")})


def deed(spec: ToolSpec, act: Act, values: list[Value]) -> Form | None:
    """What makes a payment or a message the same as another. A payment's wording is no part of it."""
    if act.kind not in (PAY, MESSAGE) or spec["effect"] != "write" or act.verb in stakes.AMENDING:
        return None
    unsaid = ("body", "heading") if act.kind == PAY else ()
    parts = (
        f"{names.stem(value.path)}={' '.join(value.form)}"
        for value in values
        if value.role not in unsaid
        and not names.is_bookkeeping(value.path)
        and value.path != spec.get("key_argument")
    )
    return [spec["server"] or "", spec["name"], *sorted(parts)]


def was_created(run: Evidence, choice: Choice) -> bool:
    tool = run.index.source(choice.source).tool if choice.ground == "made" and choice.source else None
    return not stakes.MAKING.isdisjoint(names.tool_words(tool or ""))
