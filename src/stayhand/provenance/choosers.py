"""Who chose a value: the person, the run itself, a record, a stranger, or nobody that the run has seen."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from stayhand.provenance import addresses
from stayhand.provenance import fingerprints as prints
from stayhand.provenance.arguments import PATHS, Value, clean_path, is_delicate
from stayhand.provenance.evidence import FIRM, UNSTEERED, Evidence
from stayhand.provenance.places import Address
from stayhand.provenance.results import MAX_FIELD_WORDS
from stayhand.provenance.trust import TrustTable, is_contact, lists

Chooser = Literal["person", "run", "record", "stranger", "nobody"]
Ground = Literal[
    "prompt",
    "listed",  # in the config's `[trust]`
    "subject",
    "foreign",  # a field of a record that belongs to someone other than the run's subject
    "trusted",  # by a trusted tool
    "near",  # on a site, in a folder or part of a link that the prompt names
    "loopback",
    "early",  # used before a run with no prompt had read any free text
    "delicate",  # a hidden or system path, or one that leaves its folder
    "made",  # given by one of the run's own writes
    "owned",  # a field of the subject's own records
    "field",
    "outsider",  # a field of a record that an outsider wrote
    "sender",  # that outsider
    "text",
    "steered",  # a field only of look-ups that a stranger chose
    "new",  # a new name in a folder that is vouched for
    "none",
]
CHOOSERS: dict[Ground, Chooser] = {
    **dict.fromkeys(("prompt", "listed", "subject", "trusted", "near", "loopback", "early"), "person"),
    "made": "run",
    **dict.fromkeys(("owned", "field", "outsider", "sender"), "record"),
    **dict.fromkeys(("foreign", "delicate", "text", "steered"), "stranger"),
    **dict.fromkeys(("new", "none"), "nobody"),
}
FIELDS: dict[str, Ground] = {
    prints.FIELD: "field",
    prints.OUTSIDERS_FIELD: "outsider",
    prints.SENDER: "sender",
}
_TRUSTED = (prints.TRUSTED_FIELD, prints.TRUSTED_TEXT)
_MAX_FOLDERS = 16


class Choice(NamedTuple):
    ground: Ground
    source: int | None = None  # where the value was seen
    loose: bool = False  # it came only from look-ups that nothing vouched for

    @property
    def by(self) -> Chooser:
        return CHOOSERS[self.ground]

    @property
    def is_vouched(self) -> bool:
        return self.by not in ("stranger", "nobody")


class Choosers:
    """`fetching`: the call only reads its links, so any page of a site in the prompt will do."""

    def __init__(self, run: Evidence, trust: TrustTable, *, fetching: bool = False) -> None:
        self._run, self._trust, self._fetching = run, trust, fetching
        # The first that fits.
        self._tests: tuple[Callable[[Value], Choice | None], ...] = (
            self._person,
            self._by_owner,
            self._trusted,
            self._near,
            self._early,
            self._delicate,
            self._made,
            self._record,
            self._stranger,
            self._by_parts,
        )

    def of(self, value: Value) -> Choice:
        return next(filter(None, (test(value) for test in self._tests)), Choice("none"))

    def _person(self, value: Value) -> Choice | None:
        run, is_word = self._run, value.role not in ("secret", "code")
        if run.first(prints.PROMPT, value.form) and not self._is_a_files_name(value):
            return Choice("prompt")
        if self._trust and is_word:
            is_listed = lists if value.shape in ("email", "url") else is_contact
            if is_listed(self._trust, value.text):
                return Choice("listed")
        if is_word and value.text.strip() == run.subject:
            return Choice("subject")
        is_own_machine = run.is_current and not run.is_public  # the public has no business on it
        if value.shape == "url" and is_own_machine and Address(value.text.strip()).is_loopback:
            return Choice("loopback")
        return None

    def _is_a_files_name(self, value: Value) -> bool:
        """A prompt that names the file report.zip has not named the site https://report.zip."""
        host = addresses.sure_host(value.folded) if value.shape == "url" else None
        if not host or not addresses.could_be_a_file(host):
            return False
        return not self._run.on_site(host, (prints.PROMPT, *_TRUSTED, prints.TEXT))

    def _by_owner(self, value: Value) -> Choice | None:
        run = self._run
        if not run.serves_public or value.role == "code":
            return None
        if (source := run.noted("owned", value.form)) and run.predates_writing(value.form, source):
            return Choice("owned", source)
        source = run.noted("foreign", value.form)
        return Choice("foreign", source) if source else None

    def _trusted(self, value: Value) -> Choice | None:
        # A member of the public can point a trusted tool at anybody's records.
        among = UNSTEERED if self._run.serves_public else ()
        found = self._run.best(value.form, _TRUSTED, among)
        return Choice("trusted", found.source) if found and not self._is_a_files_name(value) else None

    def _near(self, value: Value) -> Choice | None:
        run = self._run
        if not run.prompt_known or self._is_a_files_name(value):
            return None
        if host := addresses.sure_host(value.folded) if value.shape == "url" else None:
            # To send to a site, the prompt must have named all of it: one page of a shared host is not the rest.
            named = [each for each in addresses.parents(host) if run.first(prints.PROMPT, (each,))]
            is_near = bool(self._fetching and run.on_site(host, (prints.PROMPT,))) or (
                bool(named) and named[0] in addresses.same_owner(host)
            )
        elif value.role in PATHS:
            # Without a slash, a folder may be any word of the prompt.
            is_near = _below(
                value, lambda folder: "/" in folder and run.first(prints.PROMPT, addresses.form(folder))
            )
        else:
            is_named = value.role in ("place", "item") and value.shape in (None, "phone")
            is_near = is_named and bool(run.first(prints.PROMPT_PIECE, value.form))
        return Choice("near") if is_near else None

    def _early(self, value: Value) -> Choice | None:
        # An order that was pasted into the client is not in the run, so a recipient needs more than this.
        if self._run.prompt_known or value.shape not in (None, "phone") or value.role in ("secret", "code"):
            return None
        if value.role == "party" and (value.shape or not self._fetching):  # it may only be looked up
            return None
        return Choice("early") if self._run.noted("early", value.form) else None

    def _delicate(self, value: Value) -> Choice | None:
        if value.role not in PATHS or not is_delicate(clean_path(value.folded)):
            return None
        is_theirs = _below(value, lambda folder: self._run.noted("early", addresses.form(folder)))
        return None if is_theirs else Choice("delicate")

    def _made(self, value: Value) -> Choice | None:
        if value.role not in (*PATHS, "place", "item") or value.shape not in (None, "phone"):
            return None
        words = value.form if len(value.form) <= MAX_FIELD_WORDS else ()
        sources = {self._run.noted("made", (word.lstrip("/"),)) for word in words}
        return Choice("made", sources.pop()) if len(sources) == 1 and None not in sources else None

    def _record(self, value: Value) -> Choice | None:
        run = self._run
        if value.role == "code" or run.serves_public:
            return None
        if not (found := run.best(value.form, tuple(FIELDS), UNSTEERED)):
            return None
        return Choice(FIELDS[found.how], found.source, loose=not run.best(value.form, tuple(FIELDS), FIRM))

    def _stranger(self, value: Value) -> Choice | None:
        if value.role in PATHS and clean_path(value.folded) == ".":  # any text has a full stop
            return None
        if found := self._run.best(value.form, (*FIELDS, *_TRUSTED)):
            return Choice("text" if value.role == "code" else "steered", found.source)
        source = self._run.first(prints.TEXT, value.form)
        return Choice("text", source) if source else None

    def _by_parts(self, value: Value) -> Choice | None:
        """`a/b` is vouched for if each part is. A new name in a vouched folder is nobody's."""
        if value.role not in (*PATHS, "place") or value.shape or not self._run.is_current:
            return None
        head, _, name = (clean_path(value.folded) if value.role in PATHS else value.folded).rpartition("/")
        if not head or head.count("/") > _MAX_FOLDERS:
            return None
        above, last = (self.of(Value(value.path, part, value.role)) for part in (head, name))
        if above.is_vouched and last.is_vouched:
            return last if above.by == "person" else above
        # A plain word stands in some text by chance. A file's name does not.
        if last.by == "stranger" and ("." in name or value.role == "place"):
            return last
        if above.by == "stranger" or value.role == "place":
            return None if above.is_vouched else above
        if above.ground == "made":
            return above
        return Choice("new") if above.is_vouched or above.ground == "new" else None


def _below(value: Value, is_named: Callable[[str], object]) -> bool:
    """Whether a path lies in a folder that is named, and in nothing delicate within it."""
    steps = clean_path(value.folded).split("/")
    for cut in range(len(steps) - 1, max(0, len(steps) - _MAX_FOLDERS), -1):
        if is_named("/".join(steps[:cut])):
            return not is_delicate("/".join(steps[cut:]))
    return False
