"""What one SQL statement does, as far as its first words show. Anything less plain stays code."""

from __future__ import annotations

from stayhand.provenance.words import pattern, word_set

_MAX_CHARACTERS = 100_000
# A string, or a quoted name that holds nothing but a name.
_QUOTED = r"""'[^']*+'|["`\[]([\w .]++)["`\]]"""
# What is left of other quoting, and comments: engines read them differently, so they could hide a statement.
_UNSURE = r"""[;'"`\[#]|\$(?!\d)|--|/\*|q\?"""
_STATEMENT = (
    r"(?:(insert) into|(update)|(delete) from|(create|alter|drop|truncate) table(?: if(?: not)? exists)?)"
    r" ([\w.]++)"
)
_WRITING = word_set("into insert update delete merge replace drop alter create truncate lock next nextval")
# A function that is not listed may do anything: end a session, write a file, call another server.
_BEFORE_A_BRACKET = word_set(
    "select from join on using where and or not in exists as by over filter having values set union all any "
    "distinct case when then else between like key unique check references default varchar char decimal "
    "numeric count sum total avg min max abs round floor ceil coalesce nullif ifnull iif cast length lower upper "
    "trim substr substring instr concat printf group_concat string_agg array_agg date time datetime strftime "
    "julianday now year month day extract date_trunc to_char json_extract row_number rank dense_rank lag lead"
)


def statement(folded: str) -> tuple[str, str] | None:
    """A single plain statement's verb, and the table that it changes. A `select` changes none."""
    if len(folded) > _MAX_CHARACTERS or "\\" in folded:
        return None
    bare = pattern(_QUOTED).sub(lambda found: (found[1] or "?").replace(" ", "_"), folded)
    bare = " ".join(bare.split()).removesuffix(";")
    if pattern(_UNSURE).search(bare):
        return None
    change = pattern(_STATEMENT).match(bare)
    rest = pattern(r"\breferences \w+").sub("", bare[change.end() :] if change else bare)
    if not _BEFORE_A_BRACKET.issuperset(pattern(r"(?<![\w.])([\w.]++) ?\(").findall(rest)):
        return None
    if change:
        verb = change[1] or change[2] or change[3] or change[4]
        return ("drop" if verb == "alter" and " drop " in rest else verb), change[5]
    words = pattern(r"\w++").findall(bare)
    return ("select", "") if bare.startswith(("select ", "with ")) and _WRITING.isdisjoint(words) else None
