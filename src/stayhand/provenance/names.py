"""What the name of an argument or of a result's field says about its value. The words are general English."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from stayhand.core.masking import is_secret_name
from stayhand.provenance.words import pattern, word_set

Role = Literal[
    # Targets: whom or what a call acts on.
    "party",  # who receives something
    "place",  # a repository, channel or the like, which holds items
    "item",
    "path",
    "folder",
    "url",
    "secret",
    "code",
    # The rest.
    "heading",
    "body",
    "setting",
    "control",  # the handle or label of something on a page
    "other",
]
TARGETS = frozenset({"party", "place", "item", "path", "folder", "url", "secret", "code"})
FieldKind = Literal["body", "heading", "wrapper", "sender", "party", "label", "field"]

_MAX_NAME = 100
_IDS = "id uid uuid guid number no num key slug handle ref sha arn sid identifier sku ts"
_HEADINGS = "subject title headline heading caption topic"
_BODIES = (
    "body text content message msg description note comment summary memo reason detail html markdown snippet "
    "preview excerpt review feedback bio instruction answer reply caption signature transcript observation"
)
_WORDS: dict[Role, str] = {
    "party": "to cc bcc recipient receiver payee beneficiary account iban wallet address email mail phone mobile "
    "user username login member participant attendee invitee guest assignee reviewer collaborator contact "
    "customer client vendor supplier merchant company provider seller person people employee destination dest "
    "target from sender card",
    "place": "repo repository owner project channel workspace org organization organisation team group board "
    "calendar database db table collection bucket room chat conversation space queue cluster namespace remote",
    "item": _IDS,
    "path": "path file filename filepath pathname attachment src dst",
    "folder": "dir directory folder cwd workdir",
    "url": "url uri link href endpoint webhook website site domain host hostname",
    "code": "command cmd script sql statement",
    "heading": _HEADINGS,
    "body": f"{_BODIES} prompt diff patch",
    "setting": "date time day datetime timestamp start end deadline due duration timezone zone amount price "
    "quantity count limit currency unit type kind mode format encoding language locale priority status state "
    "color colour order sort location venue",
}
_ROLES: dict[str, Role] = {word: role for role, text in _WORDS.items() for word in text.split()}
_QUALIFIERS = word_set(f"{_IDS} name list")
_BOOKKEEPING = frozenset({"idempotency", "correlation", "nonce", "etag"})
_SENDERS = word_set(
    "from sender author replyto returnpath organizer organiser creator createdby reporter requester submitter "
    "submittedby commenter poster postedby sharedby payer caller visitor"
)
_WRAPPERS = frozenset({"result", "output", "stdout", "stderr", "error", "data", "response", "value"})
_LABELS = frozenset({"name", "filename", "label", "tag", "location"})
ONE_TIME_CODES = word_set("otp totp code passcode")
HANDLES = word_set("element selector ref uid id target label name type")
_PAGES = word_set("browser page webpage form playwright puppeteer")
_CONTROLLING = word_set("click tap type fill input select press hover scroll drag drop navigate")
_BROWSING = word_set("close resize tab dialog emulate wait")
_LISTING = word_set("git directory dir folder file ls")
_ABOUT_LISTING = word_set("list status tree allowed with size")


@lru_cache(maxsize=4096)
def name_words(name: str) -> tuple[str, ...]:
    """`replyToIDs` and `reply-to_ids` are both (reply, to, id)."""
    found = name[-_MAX_NAME:].split("_")  # which for most names spares a hook the pattern
    if not (name.isascii() and all(word.isalpha() and (word.islower() or word.istitle()) for word in found)):
        found = pattern(r"[A-Z]{2,}+s(?![a-z])|[A-Z]?[a-z]++|[A-Z]+(?![a-z])").findall(name[-_MAX_NAME:])
    return tuple(_singular(word.lower()) for word in found)


def tool_words(tool: str) -> tuple[str, ...]:
    """The words of a tool's name, without its namespace."""
    return name_words(pattern(r"[./:]|__").split(tool)[-1])


def works_a_page(tool: str, args: Iterable[str]) -> bool:
    words = set(name_words(tool))
    if "browser" in words and words & _BROWSING:
        return True
    return bool(words & _CONTROLLING) and bool(
        words & _PAGES or {"element", "selector", "uid"}.intersection(args)
    )


def lists_files(tool: str) -> bool:
    """Such as `list_directory` or `git_status`, whose lines are names."""
    words = set(tool_words(tool))
    return (
        words <= _LISTING | _ABOUT_LISTING
        and bool(words & _LISTING)
        and bool(words & {*_ABOUT_LISTING, "ls"})
    )


def is_bookkeeping(name: str) -> bool:
    return not _BOOKKEEPING.isdisjoint(name_words(name))


def _singular(word: str) -> str:
    if word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith("sses"):
        return word[:-2]
    return word[:-1] if len(word) > 2 and word.endswith("s") and not word.endswith(("ss", "us")) else word


@lru_cache(maxsize=4096)
def stem(name: str) -> str:
    """What a name is about: `hotel` for `hotel_name`."""
    return next((word for word in reversed(name_words(name)) if word not in _QUALIFIERS), "")


@lru_cache(maxsize=4096)
def role(name: str) -> Role:
    words = name_words(name)
    if not words:
        return "other"
    if is_bookkeeping(name):
        return "setting"
    if is_secret_name(name):
        return "secret"
    if words == ("code",):
        return "code"
    last, about = words[-1], stem(name)
    found = _ROLES.get(about, "other")
    if last not in _QUALIFIERS:
        holder = _ROLES.get(words[-2]) if len(words) > 1 else None
        return "folder" if found == "path" and holder in ("place", "folder") else found
    if last in ("name", "list"):
        return found if found in TARGETS else "heading" if words == ("name",) else "other"
    # An `email_id` is a message's, where a `user_id` is somebody's.
    return found if found in ("party", "place") and about not in ("email", "mail") else "item"


@lru_cache(maxsize=4096)
def field_kind(name: str) -> FieldKind:
    words = name_words(name)
    if not words:
        return "field"
    core = [word for word in words if word not in _QUALIFIERS and word not in ("email", "address")]
    if not _SENDERS.isdisjoint((*core[:1], *core[-1:], "".join(core[-2:]))):
        return "sender"
    if role(name) == "party":
        return "party"
    if words[-1] in _LABELS:
        return "label"
    if words[-1] in _WRAPPERS:
        return "wrapper"
    found = _ROLES.get(words[-1])
    return "body" if found == "body" else "heading" if found == "heading" else "field"
