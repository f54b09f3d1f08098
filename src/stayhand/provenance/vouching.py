"""Who vouches for a target or a link."""

from __future__ import annotations

from typing import Literal

from stayhand.provenance import addresses
from stayhand.provenance import fingerprints as prints
from stayhand.provenance.arguments import Value, clean_path
from stayhand.provenance.evidence import Evidence
from stayhand.provenance.trust import TrustTable, is_contact, lists

Voucher = Literal[
    "prompt",
    "near",  # on a site, in a folder or part of a link that the prompt names
    "listed",  # in the config's `[trust]`
    "trusted",  # by a trusted tool
    "field",
    "outsider",  # a field of a record that an outsider wrote
    "sender",  # that outsider
    "new",  # a harmless name for a file, which the model made up
    "none",
]
_BY_LETTER: dict[str, Voucher] = {
    prints.FIELD: "field",
    prints.OUTSIDERS_FIELD: "outsider",
    prints.SENDER: "sender",
}
_TRUSTED_ONLY = (prints.PROMPT, prints.TRUSTED_FIELD, prints.TRUSTED_TEXT)
_MAX_FOLDERS = 16


def voucher(value: Value, evidence: Evidence, trust: TrustTable, *, fetching: bool = False) -> Voucher:
    form = value.form
    host = addresses.sure_host(value.folded) if value.shape == "url" else None
    # A prompt that names the file report.zip has not named the site https://report.zip.
    if host and addresses.could_be_a_file(host) and not evidence.on_site(host, (*_TRUSTED_ONLY, prints.TEXT)):
        return "listed" if _is_listed(value, trust) else "none"
    if evidence.first(prints.PROMPT, form):
        return "prompt"
    if _is_listed(value, trust):
        return "listed"
    if evidence.best(form, _TRUSTED_ONLY):
        return "trusted"
    if _is_near(value, host, evidence, fetching):
        return "near"
    is_path = value.role in ("path", "folder")
    if value.role == "code" or (is_path and _is_delicate(clean_path(value.folded))):
        return "none"
    if found := evidence.best(form, tuple(_BY_LETTER)):
        return _BY_LETTER[found.how]
    is_local = value.role == "path" and not value.folded.startswith(("/", "\\")) and ":" not in value.folded
    return "new" if is_local and not evidence.best(form, (prints.TEXT,)) else "none"


def _is_near(value: Value, host: str | None, evidence: Evidence, fetching: bool) -> bool:
    if not evidence.prompt_known:
        return False
    if host and fetching and evidence.on_site(host, (prints.PROMPT,)):
        return True
    if host:
        # To send to a site, the prompt must have named all of it: one page of a shared host is not the rest.
        named = [each for each in addresses.parents(host) if evidence.first(prints.PROMPT, (each,))]
        return bool(named) and named[0] in addresses.same_owner(host)
    if value.role in ("path", "folder"):
        return _is_in_named_folder(clean_path(value.folded), evidence)
    if value.role in ("place", "item") and value.shape in (None, "phone"):
        return bool(evidence.first(prints.PROMPT_PIECE, value.form))
    return False


def _is_in_named_folder(path: str, evidence: Evidence) -> bool:
    steps = path.split("/")
    for cut in range(len(steps) - 1, max(0, len(steps) - _MAX_FOLDERS), -1):
        folder = "/".join(steps[:cut])
        # Without a slash it may be any word of the prompt.
        if "/" in folder and evidence.first(prints.PROMPT, addresses.form(folder)):
            return not _is_delicate("/".join(steps[cut:]))
    return False


def _is_delicate(path: str) -> bool:
    """Whether a path leaves its folder, or touches the hidden files where keys and start-up scripts live."""
    return any(step.startswith((".", "~", "$", "%")) for step in path.split("/"))


def _is_listed(value: Value, trust: TrustTable) -> bool:
    if not trust or value.role in ("secret", "code"):
        return False
    return lists(trust, value.text) if value.shape in ("email", "url") else is_contact(trust, value.text)
