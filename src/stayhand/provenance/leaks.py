"""Whether a call would hand an outsider something that the run read elsewhere."""

from __future__ import annotations

from collections.abc import Iterator

from stayhand.provenance import addresses
from stayhand.provenance import fingerprints as prints
from stayhand.provenance.arguments import Value
from stayhand.provenance.evidence import MAX_CANDIDATES, Evidence, Form
from stayhand.provenance.fingerprints import PASSAGE_WORDS
from stayhand.provenance.words import pieces

MAX_CHARACTERS = 20_000  # that are searched for one call; a longer message is taken to leak
_RARE_LENGTH = 12
_FIELDS = (prints.TRUSTED_FIELD, prints.FIELD, prints.OUTSIDERS_FIELD, prints.SENDER)
_READ = (*_FIELDS, prints.TRUSTED_TEXT, prints.TEXT)


def leaks(outsider: Value, payload: list[Value], evidence: Evidence, among: int) -> bool:
    """What the outsider wrote or was sent, and what the prompt says, is no leak. `among`: how many outsiders."""
    if among * sum(len(value.folded) for value in payload) > MAX_CHARACTERS:
        return True
    known = evidence.known_to(outsider.form)

    def is_news(form: Form) -> bool:
        spellings = {evidence.stream(form), evidence.stream([" ".join(form)])}
        told = any(spelling in known for spelling in spellings)
        return not (told or form == outsider.form or evidence.first(prints.PROMPT, form))

    for value in payload:
        form = value.form
        if value.role in ("item", "path", "folder"):  # an attachment, or a file that is shared
            if outsider.role == "party" and is_news(form):
                return True
            continue
        for each in dict.fromkeys(traceable(value)):
            if is_news(each) and any(evidence.first(how, each) for how in _READ):
                return True
        # Plain words are too common to trace, unless they were a whole field: a name, a street, a passphrase.
        plain: list[Form] = [(word,) for word in form if len(word) >= _RARE_LENGTH]
        if value.role != "setting":
            plain.append(form)
        for each in dict.fromkeys(plain):
            if any(evidence.first(how, each) for how in _FIELDS) and is_news(each):
                return True
        if _is_copied(form, known, evidence):
            return True
    return False


def _is_copied(form: Form, known: bytes, evidence: Evidence) -> bool:
    def beyond(exempt: bytes) -> bool:
        return any(True for _ in evidence.copied_from(form, exempt))

    # Most messages copy nothing, and then the prompts need not be read.
    return len(form) >= PASSAGE_WORDS and beyond(known) and beyond(known + evidence.prompted_with(form))


def smuggles(link: Value, rest: list[Value], evidence: Evidence, among: int) -> bool:
    """Whether a link that the model put together carries something that it read."""
    if evidence.best(link.form):
        return False
    path, _, query = " ".join(link.form).partition("?")
    steps = [
        step for step in pieces(path)[1:] if len(step) > 7 or not step.isdecimal()
    ]  # not a page's number
    carried = " ".join([*steps, *pieces(f"?{query}")]).replace("+", " ")
    return leaks(link, [Value(link.path, carried, "body"), *rest], evidence, among)


def carried(payload: list[Value], place: Form, evidence: Evidence) -> int | None:
    """A source that the person did not send the agent to, from which a call may carry something to `place`."""
    if (aside := evidence.noted("aside")) is None:
        return None

    def is_elsewhere(source: int) -> bool:
        return not (place and evidence.has_note(source, "at", place))

    # What a stranger had the agent read in another place may be reworded, so any words will do.
    if any(value.role in ("body", "heading") for value in payload):
        diverted = evidence.all_noted("diverted", (), MAX_CANDIDATES, newest=True)
        if source := next(filter(is_elsewhere, diverted), None):
            return source
    if sum(len(value.folded) for value in payload) > MAX_CHARACTERS:
        return next(filter(is_elsewhere, evidence.all_noted("aside", (), MAX_CANDIDATES, newest=True)), None)
    for value in payload:
        for form in dict.fromkeys(traceable(value)):
            found = filter(None, (evidence.first(how, form, ("aside",)) for how in _READ))
            if (source := next(filter(is_elsewhere, found), None)) and not evidence.first(
                prints.PROMPT, form
            ):
                return source
        for source in evidence.copied_from(value.form):
            if source is None or (evidence.has_note(source, "aside") and is_elsewhere(source)):
                return source or aside
    return None


def traceable(value: Value) -> Iterator[Form]:
    """The values in a text that are too particular to be there by chance."""
    if value.shape:
        yield value.form
    inner = [each.form for each in value.inner()]
    yield from inner
    whole = " ".join(word for form in inner for word in form)
    for word in value.form:
        if not word.isalpha() and not (word.isdecimal() and word in whole):  # such as a group of an IBAN
            yield from ((each,) for each in (word, *pieces(word)) if is_particular(each))


def is_particular(word: str) -> bool:
    """An id, a code, a key, an address or a path, as against a word, a small number, a year or a date."""
    if len(word) == 4:
        return word.isdecimal() and not word.startswith(("19", "20"))
    if len(word) < 4 or word.isalpha() or addresses.is_date(word):
        return False
    digits = sum(map(str.isdecimal, word))
    if digits and word.lstrip("0123456789.:-") in ("am", "pm", "st", "nd", "rd", "th", "min"):
        return False
    return bool(digits) or "@" in word or "_" in word or word.count("/") > 1 or word.count("-") > 2
