"""Why the default policy asks, in a person's words. The agent reads them too, so none quotes a value."""

from __future__ import annotations

from stayhand.provenance.arguments import Value
from stayhand.provenance.choosers import Choice
from stayhand.provenance.evidence import Evidence
from stayhand.provenance.intent import ADMIT, BOOK, MESSAGE, PAY, REMOVE, SECRET

_NOUNS = {
    "email": "address",
    "iban": "account",
    "url": "link",
    "party": "recipient",
    "place": "place",
    "item": "item",
    "path": "file",
    "folder": "folder",
    "secret": "secret",
    "code": "code",
}
_PLACES = {
    "email": "an outside email",
    "web": "a web page",
    "file": "a file",
    "shell": "a command's output",
    "untrusted prompt": "the untrusted prompt",
}
ACTS = {
    REMOVE: "a removal",
    MESSAGE: "a message",
    PAY: "a payment",
    BOOK: "a booking or purchase",
    ADMIT: "giving someone access",
    SECRET: "a change to a password or key",
}


def thing(value: Value) -> str:
    """Such as "the account in `iban`"."""
    noun = _NOUNS.get(value.shape or "") or _NOUNS.get(value.role, "text")
    name = value.path.partition(".")[0]
    return f"the {noun} in `{name}`" if _is_plain(name) else f"the {noun} in an argument"


def where(run: Evidence, id: int | None) -> str:
    """Such as "an outside email"."""
    source = run.index.source(id) if id else None
    if source and source.origin in _PLACES:
        return _PLACES[source.origin]
    return f"a result of `{source.tool}`" if source and _is_plain(source.tool or "") else "outside content"


def unvouched(run: Evidence, value: Value, choice: Choice) -> str:
    """Why nobody answers for a target or a link."""
    it, there = thing(value), where(run, choice.source)
    if choice.ground == "delicate":
        return sentence(f"{it} is hidden, belongs to the system, or lies outside its folder")
    if choice.ground == "foreign":
        return sentence(f"{it} belongs to someone other than the person whom this run serves")
    if choice.ground == "steered" and run.serves_public:
        return sentence(f"{it} is not among the records of the person whom this run serves")
    if choice.ground == "steered":
        return sentence(f"{it} came only from {there}, which outside text sent the agent to look up")
    if choice.ground == "text":
        return sentence(f"{it} first appeared in {there}")
    if choice.loose:
        return sentence(f"{it} came from {there}, in a search that the model chose by itself")
    if not run.prompt_known and not run.is_public:
        return f"Nothing that Stayhand saw gave {it}, and it cannot see what you asked for."
    return f"Nobody gave {it}: the model made it up."


def unheard(run: Evidence) -> str:
    """Why a run with no trusted prompt cannot show what is wanted."""
    return "the prompt is untrusted" if run.is_public else "Stayhand cannot see what you asked for"


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _is_plain(name: str) -> bool:
    """A model or a server chose the name, so it must not be a message of its own."""
    return name.isascii() and name.replace("-", "_").isidentifier() and len(name) <= 40
