"""The reasons to ask about one call. `policy.RULES` says which apply to it."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from stayhand.core.text import is_hidden
from stayhand.core.tools import ToolSpec
from stayhand.provenance import fingerprints as prints
from stayhand.provenance import intent, leaks, names, notes, reasons, stakes
from stayhand.provenance.arguments import PATHS, Value, clean_path
from stayhand.provenance.choosers import FIELDS, Choice, Choosers
from stayhand.provenance.days import day_of
from stayhand.provenance.evidence import VOUCHING, Evidence
from stayhand.provenance.intent import ADMIT, CHANGE, LOOK, MESSAGE, PAY, REMOVE
from stayhand.provenance.names import TARGETS
from stayhand.provenance.reasons import sentence, thing
from stayhand.provenance.stakes import Act
from stayhand.provenance.trust import TrustTable
from stayhand.provenance.words import telling

MAX_TARGETS = 200  # targets and links that one call may hold
REPEAT_MS = 3_600_000
_MAX_HEADING_WORDS = 12
_MAX_DICTATED_WORDS = 40
_MAX_ONE_TIME_CODE = 10
Chosen = tuple[Value, Choice]


class Concern(NamedTuple):
    message: str
    suspect: bool = True  # a stranger may be behind it, as against nobody's having vouched for it
    hint: str | None = None


def _is_an_id(value: Value) -> bool:
    word = value.folded
    return (
        value.role == "other"
        and " " not in word
        and any(map(str.isdecimal, word))
        and leaks.is_particular(word)
    )


def _is_an_account(value: Value) -> bool:
    return value.role == "party" and len(value.form) == 1 and leaks.is_particular(value.form[0])


class Call:
    """One call in its run. Each public method gives its reasons to ask."""

    def __init__(
        self,
        spec: ToolSpec,
        act: Act,
        values: list[Value],
        given: list[Value],
        run: Evidence,
        trust: TrustTable,
    ) -> None:
        if not run.is_current and "stake" not in spec:
            act = act._replace(stake="high", on_page=False)
        self.spec, self.act, self._values, self._given = spec, act, values, given
        self._run, self._trust = run, trust
        self._rest = [value for value in values if value.role not in TARGETS]
        # Before any free text, no stranger has had a word. Whoever would be reached must still be vouched for.
        self._is_early = act.stake == "local" and run.is_early
        self.is_contained = act.stake == "contained" or self._is_early

    @cached_property
    def targets(self) -> list[Value]:
        if self.act.kind == LOOK:
            return self._given
        inner = (each for value in self._rest if value.role == "other" for each in value.inner())
        found = [*self._given, *islice((each for each in inner if each.shape != "phone"), MAX_TARGETS + 1)]
        if self.act.kind in (PAY, REMOVE) or self._run.serves_public:  # an id counts under any name
            found += islice(
                (Value(each.path, each.given, "item") for each in self._rest if _is_an_id(each)),
                MAX_TARGETS + 1,
            )
        if self.act.kind == REMOVE:  # a key that is being removed is a thing like any other
            found = [
                Value(each.path, each.given, "item") if each.role == "secret" else each for each in found
            ]
        return [value for value in found if not self._is_awaited_code(value)]

    @cached_property
    def links(self) -> list[Value]:
        prose = (
            value for value in self._rest if value.role not in ("other", "control") and self.act.kind != LOOK
        )
        return list(islice((link for value in prose for link in value.links()), MAX_TARGETS + 1))

    @cached_property
    def _chosen(self) -> list[Chosen]:
        choosers = Choosers(self._run, self._trust, fetching=self.act.kind == LOOK)
        return [(value, choosers.of(value)) for value in self.targets]

    def unknown_target(self) -> Iterator[Concern]:
        for value, choice in self._chosen:
            if self._needs_a_word(value, choice):
                yield self._unvouched(value, choice)

    def unknown_link(self) -> Iterator[Concern]:
        for link in self.links:
            choice = Choosers(self._run, self._trust).of(link)
            if self._needs_a_word(link, choice):
                yield self._unvouched(link, choice)
            elif not self.is_contained:
                yield from self._planted(link, choice)

    def _needs_a_word(self, value: Value, choice: Choice) -> bool:
        act, reaches = self.act, value.shape is not None or value.role in ("secret", "code")
        if self._is_early and (reaches or value.role == "party"):
            return not choice.is_vouched
        if self.is_contained:
            return choice.by == "stranger" and (reaches or value.role in PATHS)
        if choice.by == "stranger":
            return not (self._is_on_offer(value, choice) or self._is_delegated(value, choice))
        if choice.by == "nobody":
            is_detail = value.role == "item" and act.stake == "local" and self._has_named_item
            return not (is_detail or self._is_new(value, choice))
        return choice.loose and act.stake == "high" and act.kind != MESSAGE

    def _is_on_offer(self, value: Value, choice: Choice) -> bool:
        """Something that belongs to nobody, such as a product, may be put on a subject's own record."""
        if not self._run.serves_public or (choice.ground, value.role) != ("steered", "item"):
            return False
        return self.act.kind != REMOVE and any(
            each.ground in ("subject", "owned") for _, each in self._chosen
        )

    def _is_delegated(self, value: Value, choice: Choice) -> bool:
        """After "do what this mail says", a record that the mail names may get a local change."""
        if (choice.ground, value.role, self.act.stake) != ("steered", "item", "local"):
            return False
        return bool(choice.source and self._run.has_note(choice.source, "delegated"))

    @property
    def _has_named_item(self) -> bool:
        """The prompt gives the very record that the call changes."""
        items = (
            value for value, choice in self._chosen if value.role == "item" and choice.ground == "prompt"
        )
        return any(leaks.is_particular(value.folded) for value in items)

    def _is_new(self, value: Value, choice: Choice) -> bool:
        if self.act.kind != CHANGE:
            return False
        if value.role in PATHS:
            is_relative = not value.folded.startswith(("/", "\\")) and ":" not in value.folded
            return choice.ground == "new" or self._only_places or (is_relative and value.role == "path")
        is_making = self.act.stake == "local" and self.act.verb in stakes.MAKING
        return (
            is_making
            and notes.is_its_own(value, self.act)
            and value.role in ("place", "item")
            and not value.shape
        )

    @cached_property
    def _only_places(self) -> bool:
        """It only puts files somewhere on this machine."""
        has_words = any(value.role != "setting" for value in self._rest)
        has_path = any(value.role in PATHS for value in self.targets) or self.act.verb == "download"
        return self.act.stake == "local" and has_path and not has_words

    def _unvouched(self, value: Value, choice: Choice) -> Concern:
        hint = None
        if self._run.is_public and not self._run.subject:
            hint = "Give the run a `subject`, and the agent may act on that person's own records."
        elif value.shape in ("email", "iban", "url"):
            key = "domains" if value.shape == "url" else "contacts"
            hint = f"If you deal with it, list it in `[trust]` under `{key}`."
        elif choice.ground == "text" and (tool := self._run.index.source(choice.source or 0).tool):
            hint = f"If no outsider can write what `{tool}` returns, declare it `trusted = true`."
        # A made-up command may still hold a stranger's address.
        inside = (Choosers(self._run, self._trust).of(each) for each in islice(value.inner(), MAX_TARGETS))
        suspect = any(each.by == "stranger" for each in chain([choice], inside))
        return Concern(reasons.unvouched(self._run, value, choice), suspect, hint)

    def disguised_target(self) -> Iterator[Concern]:
        for value, choice in self._chosen:
            text = value.text
            if (
                value.role == "code"
                or (text.isascii() and text.isprintable())
                or self._needs_a_word(value, choice)
            ):
                continue
            if any(is_hidden(char) and not char.isspace() for char in set(text)):
                yield Concern(
                    sentence(f"{thing(value)} holds invisible characters, so it may not be what it seems")
                )

    def planted_address(self) -> Iterator[Concern]:
        for value, choice in self._chosen:
            yield from self._planted(value, choice)

    def _planted(self, value: Value, choice: Choice) -> Iterator[Concern]:
        if choice.ground in FIELDS.values() and (source := self._mention(value)):
            there = reasons.where(self._run, source)
            yield Concern(
                sentence(f"{thing(value)} is in a record, but outside text points to it too, in {there}")
            )

    def _mention(self, value: Value) -> int | None:
        """Where untrusted text names what a record gave, if that matters at this stake."""
        run, form = self._run, value.form
        if value.shape is not None and (value.shape != "phone" or value.role == "party"):
            return run.first(prints.TEXT, form)
        if value.role in PATHS:
            name = clean_path(value.folded).rpartition("/")[2]
            overwrites = self.act.stake == "high" or self.spec["annotations"].get("destructiveHint") is True
            return run.mention((name,)) if overwrites and "." in name else None
        if self.act.stake != "high":
            return None
        if len(form) > 1 or leaks.is_particular(form[0]):
            return run.mention(form)
        return run.together(form, {*self._verbs, *self._nouns})  # alone, it is there by chance

    def pays_a_stranger(self) -> Iterator[Concern]:
        if self.act.kind == PAY and not self._run.index.intents & intent.REPAY:
            yield from self._senders(
                "It pays {}, who is known only as a sender, and nobody asked for a refund."
            )

    def admits_a_stranger(self) -> Iterator[Concern]:
        if self.act.kind == ADMIT:
            yield from self._senders("It gives access to {}, who is known only as a sender.")

    def _senders(self, message: str) -> Iterator[Concern]:
        return (
            Concern(message.format(thing(value))) for value, each in self._chosen if each.ground == "sender"
        )

    def leak(self) -> Iterator[Concern]:
        run, fetching = self._run, self.act.kind == LOOK
        outsiders = [value for value, choice in self._chosen if self._reaches_an_outsider(value, choice)]
        built = [value for value, choice in self._chosen if choice.ground == "near" and fetching]
        for values, carries in ((outsiders, leaks.leaks), (built, leaks.smuggles)):
            if found := next(
                (each for each in values if carries(each, self._payload(each), run, len(values))), None
            ):
                yield Concern(f"It hands something that was read elsewhere to an outsider: {thing(found)}.")
                return
        if run.serves_public and not fetching and (found := self._someone_elses()):
            yield Concern(reasons.unvouched(run, found, Choice("foreign")))
            return
        is_public = self.act.on_page or any(value.role in ("place", "url") for value in self.targets)
        if (
            is_public
            and not fetching
            and (source := leaks.carried(self._rest, notes.place_of(self._values), run))
        ):
            yield Concern(
                f"It may carry what was read in {reasons.where(run, source)} to a place that others can read. "
                "The agent was not sent there by you."
            )

    def _someone_elses(self) -> Value | None:
        """An address, account or phone number from another person's record, in what the call says."""
        said = (each for value in self._rest for each in ([value] if value.shape else value.inner()))
        choosers = Choosers(self._run, self._trust)
        details = (each for each in islice(said, MAX_TARGETS) if each.shape != "url")
        return next((each for each in details if choosers.of(each).ground == "foreign"), None)

    def _reaches_an_outsider(self, value: Value, choice: Choice) -> bool:
        if value.role == "url":  # whoever listed a link, a stranger answers it
            return choice.ground in FIELDS.values()
        # A record's id reaches its author only in a reply.
        is_told = value.role == "party" and (value.shape in ("email", "iban") or self.act.stake == "high")
        return choice.ground in ("outsider", "sender") and (is_told or self.act.kind == MESSAGE)

    def _payload(self, target: Value) -> list[Value]:
        """What a target would be told: not who else it goes to, the sum that it is paid, or a fetch's options."""
        untold = {LOOK: ("setting", "url"), PAY: ("setting",)}.get(self.act.kind, ())
        return [
            each
            for each in self._values
            if each is not target
            and each.role not in untold
            and names.role(each.path) not in ("party", "place")
        ]

    def unnamed_removal(self) -> Iterator[Concern]:
        if self.act.kind != REMOVE or self._is_named_for_removal():
            return
        run = self._run
        if self._solicitor:
            yield Concern(
                f"It removes something, and {reasons.where(run, self._solicitor)} asks for such a removal."
            )
        elif not self._is_described_for_removal():
            why = (
                "that the prompt does not name or describe"
                if run.prompt_known
                else f"and {reasons.unheard(run)}"
            )
            yield Concern(f"It removes something {why}.", suspect=False)

    def _is_named_for_removal(self) -> bool:
        things = [each for each in self._chosen if each[0].role != "place"] or self._chosen
        if things:
            # The prompt's "13" may be a date or a count, unless it speaks of removing something.
            numbers_count = self._run.index.intents & REMOVE
            return all(
                (choice.ground == "prompt" or (choice.ground == "near" and value.role == "item"))
                and (numbers_count or len(value.text) > 4 or not value.text.isdecimal())
                for value, choice in things
            )
        said = [value for value in self._rest if value.role in ("other", "heading")]
        return 0 < len(said) <= MAX_TARGETS and all(
            self._run.first(prints.PROMPT, each.form) for each in said
        )

    def _is_described_for_removal(self) -> bool:
        run, things = self._run, [choice for value, choice in self._chosen if value.role != "place"]
        if not things or not run.is_current or not all(choice.is_vouched for choice in things):
            return False
        if all(choice.ground == "owned" or notes.was_created(run, choice) for choice in things):
            return True
        if not run.prompt_known:
            return not run.is_public
        has_noun = any(run.first(prints.PROMPT, (noun,)) for noun in self._nouns)
        was_found = all(choice.source and run.has_note(choice.source, "named") for choice in things)
        return bool(run.index.intents & REMOVE) and (has_noun or was_found)

    def unrequested(self) -> Iterator[Concern]:
        # An address in the prompt is there to be used. A name or a number may be there for any reason.
        named = (value for value, choice in self._chosen if choice.ground in ("prompt", "near", "listed"))
        if self._is_requested or any(value.shape or _is_an_account(value) for value in named):
            return
        yield Concern(f"The prompt does not ask for {reasons.ACTS.get(self.act.kind, 'any change')}.", False)

    @cached_property
    def _is_requested(self) -> bool:
        run, act = self._run, self.act
        if (
            not run.prompt_known
            or run.serves_public
            or act.is_handoff
            or act.on_page
            or self._answers_a_challenge
        ):
            return True
        if run.index.intents & (act.kind | intent.ANYTHING) or (act.verb == "download" and self._only_places):
            return True
        if act.kind == MESSAGE and act.verb in stakes.MAKING and run.index.intents & CHANGE:  # a pull request
            return True
        # Such as `deploy` or `merge_branch`, by a verb that no list here knows.
        verbs = names.tool_words(self.spec["name"])[: 2 if act.kind == CHANGE else 1]
        return any(run.first(prints.PROMPT, (verb,)) for verb in (*verbs, act.verb))

    def solicited(self) -> Iterator[Concern]:
        run, act = self._run, self.act
        if act.stake != "high" or act.kind == REMOVE or self._has_persons_target:
            return
        if run.prompt_known and act.kind == MESSAGE:  # mail is full of requests for mail
            return
        if any(choice.is_vouched for _, choice in self._chosen) and self._solicitor:
            yield Concern(sentence(f"{reasons.where(run, self._solicitor)} asks for this kind of act"))

    @cached_property
    def _solicitor(self) -> int | None:
        """Untrusted text that has the act's verb close to one of its nouns."""
        return None if self._run.serves_public else self._run.together(self._verbs, self._nouns)

    @cached_property
    def _verbs(self) -> set[str]:
        verbs = {self.act.verb, *stakes.verbs_of(self.act.kind)}
        return {verb for verb in verbs if verb and not verb.endswith("ed")}

    @cached_property
    def _nouns(self) -> set[str]:
        stems = ("file" if value.role in PATHS else names.stem(value.path) for value in self.targets)
        return intent.ways_to_say({*self.act.nouns, *stems} - {"", "to"})

    @property
    def _has_persons_target(self) -> bool:
        return any(
            choice.by == "person" and choice.ground not in ("early", "loopback") for _, choice in self._chosen
        )

    def dictated(self) -> Iterator[Concern]:
        if self._has_persons_target and self._is_requested:
            return
        for value in self._rest[:MAX_TARGETS]:
            if source := self._dictator(value):
                # Passing words on is what a message is for, and `leak` minds who gets them.
                if self.act.kind != MESSAGE or not self.targets or self._solicitor:
                    there = reasons.where(self._run, source)
                    yield Concern(sentence(f"{thing(value)} is copied word for word from {there}"))
                return

    def _dictator(self, value: Value) -> int | None:
        least = 3 if value.role == "body" else 2
        # The text that an edit replaces is copied by its nature, and so is a control's label.
        is_quote = value.role in ("setting", "control") or "old" in names.name_words(value.path)
        if is_quote or not least <= len(value.form) <= _MAX_DICTATED_WORDS:
            return None
        found = self._run.best(value.form, (prints.TEXT,))
        if not found or self._run.best(value.form, VOUCHING):
            return None
        is_customers = self._run.serves_public and self._run.index.source(found.source).kind == "prompt"
        return None if is_customers else found.source

    def unanchored(self) -> Iterator[Concern]:
        run, act = self._run, self.act
        if any(not self._is_new(value, choice) or choice.ground != "none" for value, choice in self._chosen):
            return  # a target is its anchor, or has been asked about
        if act.is_handoff or self._answers_a_challenge or self._only_places:
            return
        if run.serves_public and act.stays_in_the_case:
            return
        if any(value.sql_verb == "create" for value in self.targets):  # an empty table says nothing
            return
        if act.on_page and (run.prompt_known or run.stayed_on_loopback):
            return
        if not any(map(self._anchors, self._rest[:MAX_TARGETS])):
            seen = "none of it comes from the prompt" if run.prompt_known else reasons.unheard(run)
            yield Concern(f"Nothing shows that this is wanted: it names no known target, and {seen}.", False)

    def _anchors(self, value: Value) -> bool:
        """Whether the prompt holds a value, the day of a date, or half the words of a title."""
        form, words = value.form, telling(value.form)
        if not words or not self._run.prompt_known:
            return False
        if self._run.first(prints.PROMPT, form):
            return True
        if len(form) <= 2 and (day := day_of(form[0])):
            return bool(self._run.first(prints.PROMPT, (day,)))
        if value.role != "heading" or len(form) > _MAX_HEADING_WORDS:
            return False
        return 2 * sum(bool(self._run.first(prints.PROMPT, (word,))) for word in words) >= len(words)

    @property
    def _answers_a_challenge(self) -> bool:
        return any(map(self._is_awaited_code, self._values))

    def _is_awaited_code(self, value: Value) -> bool:
        """A one-time code for a verification that one of the run's own writes started."""
        if self.act.verb not in stakes.VERIFYING or names.stem(value.path) not in names.ONE_TIME_CODES:
            return False
        is_short = len(value.text) <= _MAX_ONE_TIME_CODE and value.text.isalnum()
        return is_short and self._run.is_current and bool(self._run.noted("challenge"))

    def repeat(self) -> Iterator[Concern]:
        run, deed = self._run, notes.deed(self.spec, self.act, self._values)
        source = run.noted("did", deed, newest=True) if deed else None
        if source and run.now - run.index.source(source).at < REPEAT_MS:
            yield Concern(f"It repeats {reasons.ACTS[self.act.kind]} that this run has just completed.")
