"""Values that say where something goes: email addresses, links, IBANs and phone numbers."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Literal

from stayhand.provenance.words import fold, pattern, spell, split, word_set

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

Shape = Literal["email", "url", "iban", "phone"]

# Groups are atomic, and not possessive, which Python got wrong before 3.11.5.
_DOTTED = r"[\w-]++(?>(?:\.[\w-]++){1,127})"
_EMAIL = rf"(?<![\w.+%'-])[\w.+%'-]++@{_DOTTED}"
_TAIL = r"""[^\s<>"`]"""
_LINK = (
    rf"(?<![a-z0-9+])[a-z][a-z0-9+]{{1,15}}+://{_TAIL}++|https?:(?=[/\\\w]){_TAIL}++"
    rf"""|(?<=[("'=])//[\w\[]{_TAIL}++"""
    rf"|(?<![\w@-])(?<![\w-]\.){_DOTTED}(?![\w.+%'-]{{0,64}}+@)(?::\d++)?(?:[/?#]{_TAIL}*+)?"
)
# Not `(?:...)?+`: before Python 3.11.5, that keeps what it took on the way to failing.
_PARTS = r"(?s)(?>(?:([^/]*?)://)?)(?>(?:([^/?#]*)@)?)([^/?#]*+)(.*+)"
_HOST = r"[\w.-]{1,253}+(?::\d{1,5}+)?"
# Each starts with a set of characters, which the engine can skip to.
_IBAN = r"[0-9](?<=\b[a-z]{2}[0-9])[0-9](?:[ -]{1,2}+[a-z0-9]{4}\b){2,7}(?:[ -]{1,2}+[a-z0-9]{1,3}+\b)?"
_PHONE = r"[0-9](?<![\w.][0-9])(?<!\w-[0-9])(?>(?:[ ().-]{0,2}+[0-9]){6,24})(?![\w:@])"
_DATE = r"\d{4}[-/.]\d\d?[-/.]\d\d?(?!\d)|\d\d?[-/.]\d\d?[-/.]\d{4}(?!\d)|\d\d?:\d\d"
# Every digit as 0, every letter as a, and all else as a space.
_OUTLINE = b" " * 48 + b"0" * 10 + b" " * 39 + b"a" * 26 + b" " * 133
_NO_SPACING = str.maketrans("", "", " ().-+")

_COMMON_ENDINGS = frozenset({"com", "org", "net", "edu", "gov", "io", "co", "example", "invalid", "onion"})
# Top-level domains that far more often end a file's name or an attribute in code.
_FILE_ENDINGS = word_set(
    "ac am as at box build cc data do email group id in is java link map md mk ml mm mo mov name new next now "
    "open pl pm ps pub py read rs run save search sh show so style target tf zip"
)
_MAX_MAILBOXES = 8192


def shape(folded: str) -> Shape | None:
    """What a whole value is, by its look."""
    if "://" in folded or folded.startswith("www."):
        return "url" if pattern(r"(?:[a-z][a-z0-9+]*+://|www\.)\S++").fullmatch(folded) else None
    if "@" in folded:
        return "email" if pattern(_EMAIL).fullmatch(folded.removeprefix("mailto:")) else None
    number = compact(folded)
    return None if number is None else "phone" if number.isdecimal() else "iban"


def compact(folded: str) -> str | None:
    """An IBAN or phone number without its spacing, if that is all that the text holds."""
    if not 7 <= len(folded) <= 64 or not (folded[2].isdecimal() or folded[-1].isdecimal()):
        return None
    bare = folded.translate(_NO_SPACING)
    if bare.isdecimal():
        # With one dot it is an amount, and with three an IP address, whose dots matter.
        dotted = folded.count(".") in (1, 3) and folded.lstrip("-").replace(".", "").isdecimal()
        return bare if len(bare) >= 7 and not dotted and not is_date(folded) else None
    if 15 <= len(bare) <= 34 and bare[:2].isalpha() and bare[2:4].isdecimal() and bare.isalnum():
        runs_on = folded.rpartition(" ")[2].isalpha()  # into the words of a sentence
        return bare if sum(map(str.isdecimal, bare)) >= 8 and not runs_on else None
    return None


def is_date(folded: str) -> bool:
    """Whether the text starts with a date or a time, and holds little else."""
    return folded[:1].isdecimal() and len(folded) <= 35 and pattern(_DATE).match(folded) is not None


def spaced_numbers(folded: str) -> Iterator[tuple[Shape, str]]:
    """The IBANs written in groups, and the phone numbers, of a text, each without its spacing."""
    # Far quicker than the patterns, which most texts then never need.
    outline = folded.encode().translate(_OUTLINE)
    ibans = list(pattern(_IBAN).finditer(folded)) if b" aa00 " in b" " + outline else []
    for found in ibans:
        groups = folded[found.start() - 2 : found.end()].replace("-", " ").split()
        whole = "".join(groups)
        while groups[-1].isalpha():  # the sentence's next word, most likely
            groups.pop()
        for number in dict.fromkeys(("".join(groups), whole)):
            if compact(number):
                yield "iban", number
    if b"0000000" in outline.translate(None, b" "):
        rest = pattern(_IBAN).sub(" ", folded) if ibans else folded
        for text in dict.fromkeys(pattern(_PHONE).findall(rest)):
            if phone := compact(text):
                yield "phone", phone


def emails(folded: str) -> list[str]:
    return pattern(_EMAIL).findall(folded) if "@" in folded else []


def links(folded: str) -> Iterator[str]:
    """Whatever in a text a reader could follow: with a scheme, or a bare name under a real top-level domain."""
    if not pattern(r"//|http|www\.|\.(?:[^\W\d]|\d++\.\d)").search(folded):  # as in a sum, or most prose
        return
    for found in dict.fromkeys(pattern(_LINK).findall(folded)):
        # In Markdown's [text](target) both halves may be links.
        for link in found.split("]("):
            link = link.rstrip(".,;:!?')]}*")
            if link.startswith(("//", "http:", "https:", "www.")) or "://" in link or _is_bare_link(link):
                yield link


def _is_bare_link(link: str) -> bool:
    name = (host(link) or "").partition(":")[0]
    ending = name.rpartition(".")[2]
    if ending.isdecimal():
        return name.count(".") == 3 and name.replace(".", "").isdecimal() and name != link
    if ending in _FILE_ENDINGS:
        return name != link
    return ending in _COMMON_ENDINGS or (
        "." in name and len(ending) > 1 and _suffixes("xn--" in name).publicsuffix(ending, False) is not None
    )


def parts(text: str) -> tuple[str, ...]:
    """An address's scheme, its user, its host with any port, and the rest."""
    found = pattern(_PARTS).match(text)
    assert found, "every part may be empty"
    return found.groups("")


def host(folded: str) -> str | None:
    """The host that a link leads to, with its port. None if two clients might disagree about it."""
    scheme, user, name, _ = parts(folded)
    if pattern(r"[@\\\s?#]").search(scheme + user) or not pattern(_HOST).fullmatch(name):
        return None
    return name.rstrip(".").removeprefix("www.")


def sure_host(folded: str) -> str | None:
    """The same, to vouch by. With an @ anywhere, what folded into a slash before it may have been none."""
    return None if "@" in folded else host(folded)


def named_host(chunk: str) -> str | None:
    """The host, if a chunk of text is plainly a link. This never needs the suffix list."""
    if "://" in chunk:
        before, _, rest = chunk.partition("://")
        return None if before.endswith("file") else host(rest.rstrip(".:!?'"))
    word = chunk.strip(".:!?'")
    name = word.partition("/")[0]
    ending = name.rpartition(".")[2]
    likely = word.startswith("www.") or ending in _COMMON_ENDINGS or (name != word and ending.isalpha())
    return host(word) if likely and "." in name and "@" not in name else None


def could_be_a_file(name: str) -> bool:
    return name.rpartition(".")[2] in _FILE_ENDINGS


def parents(name: str) -> list[str]:
    """A host and the domains above it, down to two labels. A number or a host with a port stands alone."""
    if name[-1:].isdecimal():
        return [name]
    labels = name.split(".")
    return [name, *(".".join(labels[start:]) for start in range(max(1, len(labels) - 6), len(labels) - 1))]


def main_domain(name: str) -> str:
    """The part of a host that one owner registered, by the Public Suffix List."""
    if name.count(".") < 2 or name[-1:].isdecimal():
        return name
    return str(_suffixes("xn--" in name).privatesuffix(name) or name)


def same_owner(name: str) -> list[str]:
    """Those of a host's `parents` that lie within its main domain."""
    main = main_domain(name)
    return [each for each in parents(name) if len(each) >= len(main)]


@cache
def _suffixes(punycode: bool) -> PublicSuffixList:
    from publicsuffixlist import PublicSuffixList

    # Encoding the list's international names takes most of its time to load.
    return PublicSuffixList(accept_encoded_idn=punycode)


def mailboxes(text: str) -> list[str] | None:
    """The addresses of `Ann <ann@example.com>, bob@example.com`. None if the text holds anything else."""
    if "@" not in text or len(text) > _MAX_MAILBOXES:
        return None
    found = []
    for part in pattern(r'(?:"[^"@]{0,80}+"|[^,;\n])+').findall(text):
        name, bracket, rest = part.strip().rpartition("<")
        if bracket and ("@" in name or "://" in name or len(name) > 80 or not rest.endswith(">")):
            return None
        for address in rest.removesuffix(">").split():
            if shape(fold(address)) != "email":
                return None
            found.append(address)
    return found or None


def form(folded: str) -> tuple[str, ...]:
    """The words by which a whole value is looked up."""
    if folded.isalnum() and folded.isascii():
        return (folded,)
    if number := compact(folded):
        return (number,)
    return tuple(map(spell, split(folded)))
