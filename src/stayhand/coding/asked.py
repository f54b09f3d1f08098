"""What the person's prompts asked for. A wrong yes lets an act through, so only a plain request counts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal

from stayhand.coding import objects
from stayhand.coding.notes import Notes

# To "discard" is to give up local work as a whole. A request to "delete" counts for its object alone.
Act = Literal[
    "push",
    "release",
    "deploy",
    "deploy production",
    "merge",
    "approve",
    "skip hooks",
    "discard",
    "delete",
    "commit",
    "make public",
]

_MAX_CLAUSE = 500  # characters that are read of each
_NEGATION = (
    r"\b(?:not|no|never|nor|without|avoid|stop|except|nothing|neither|cannot|dont|forbidden|hold off|instead of"
    r"|rather than|refrain)\b(?<!-no)|n't\b"
)
# What may stand before the verb of a request.
_LEAD = (
    r"(?:(?:please|pls|ok|okay|yes|yeah|great|good|now|next|finally|also|just|first|so|go ahead|go|let's|lets|do"
    r"|(?:can|could|would|will) you|you (?:can|may|should|must)|feel free to|(?:i|we) (?:want|need)(?: you)? to"
    r"|i'd like(?: you)? to|(?:remember|make sure|be sure|time|try) to|make sure you|commit|force|squash|git|gh pr"
    r"|(?:when|once|if|after) [^,]{1,40} (?:done|pass|passes|green|ready|finished)|(?:run|execute)(?: \S+){0,3}) ){0,6}"
)
# What follows a word shows that it was a noun: "release notes", "deploy is broken".
_SUBJECT = r"(?! (?:(?!(?:it|this|that|when|once|if|what)\b)\S+ ){0,3}(?:is|are|was|fails?|failed|broke|needs|has)\b)"
_NOUN = (
    r"(?! (?:notes?|scripts?|conflicts?|notifications?|buttons?|keys?|logs?|jobs?|steps?|workflows?|process|config\w*"
    rf"|tests?|pipelines?|hooks?|errors?|builds?|dates?|back)\b){_SUBJECT}"
)
_ENDS = r"(?:$| (?:it|this|that|them|now|please|when|once|after|if|too|again|everything)\b)"
_MAIN = r"\b(?:main|master|trunk|develop|prod|production)\b"
_PULL = rf"(?:{_ENDS}|.*(?:\b(?:prs?|pull|mrs?|merge request|branch)\b|[#!]\d|{_MAIN})| \d+$)"
_PACKAGE = (
    rf"(?:{_ENDS}|.*(?:\b(?:package|version|release|crate|gem|image|library|extension|npm|pypi|registry|tag|site"
    r"|docs)s?\b|\d\.\d| --))"
)
_MAKE = r"(?:cut|make|create|do|trigger|start|tag|push)(?: (?:a|the|another|new|patch|minor|major|github|v?\d\S*))*"
_MADE = rf"(?:{_ENDS}| (?:for|of|to|on|with|from|v?\d))"
_DEPLOY = (
    rf"(?:re-?)?deploy\b{_NOUN}|(?:roll|ship)(?: \S+){{0,3}} (?:out|to)\b|{_MAKE} deploy(?:ment)?{_MADE}"
    r"|run (?:the )?deploy|(?:terraform|tofu|kubectl|helm|pulumi) (?:apply|up|install)"
    r"|apply\b.*\b(?:terraform|manifests?|chart|cluster|infrastructure)"
)
_ELSEWHERE = rf"(?!.*{_MAIN}).*\b(?:staging|preview|dev|test|sandbox|local|locally)\b"
_OTHER_BRANCH = r".*\b(?:branch|fork|pr|image|(?:to|origin) (?!origin|remote|git|the re))"
_PUSHED = "changes?|commits?|fix|work|code|origin|remote|github|gitlab|all|up"
_REMOVING = (
    "discard revert reset restore undo throw delete remove rm clean wipe drop overwrite rid roll replace"
)
_REMOVE = rf"(?:get )?(?:{_REMOVING.replace(' ', '|')}|rollback|checkout --)(?!\w){_SUBJECT}"
_ALL_AT_ONCE = (
    r"reset(?: \S+)? (?:--hard|origin/)|clean -[fdx]+$|(?:checkout --|restore) \.$|hard reset|stash (?:drop|clear)"
    r"|start (?:over|afresh|fresh|from scratch)"
)
_WORK = r"changes|edits|work|everything|working (?:tree|copy|directory)|untracked|uncommitted|stash(?:es)?"
# For each act: the starts of words without which no clause speaks of it, and what a request for it starts with.
_REQUESTS: dict[Act, tuple[str, str]] = {
    # To a main line, so not if it names some other branch.
    "push": ("push", rf"push\b{_NOUN}(?:.*{_MAIN}|(?!{_OTHER_BRANCH})(?:{_ENDS}|.*\b(?:{_PUSHED})\b))"),
    "release": ("releas publish ship tag push upload", rf"(?:release|publish|ship)\b{_NOUN}{_PACKAGE}"
                rf"|{_MAKE} release{_MADE}|(?:push|upload|tag)\b.*(?:\b(?:tags?|image|pypi|npm|registry)\b|\bv\d)"),
    "deploy": ("deploy redeploy roll ship apply helm pulumi", _DEPLOY),
    "deploy production": ("deploy redeploy roll ship apply helm pulumi", rf"(?!{_ELSEWHERE})(?:{_DEPLOY})"),
    "merge": ("merge land", rf"(?:merge|land)\b{_NOUN}(?! (?:origin/)?(?:main|master) into){_PULL}"),
    "approve": ("approve", rf"approve\b{_PULL}"),
    "skip hooks": ("verify hook", r"(?:(?:use|with|commit|push)\b.*)?--no-verify|(?:skip|bypass)\w*.*\bhooks?\b"),
    "make public": ("gist snippet public paste", r"(?:make|create|put|post|share|upload|publish|paste)\b.*"
                    r"\b(?:gist|snippet|pastebin|publicly|public(?:$| repo))"),
    "commit": ("commit", r"commit\b"),
    "discard": (f"{_REMOVING} start checkout", rf"{_ALL_AT_ONCE}|{_REMOVE}(?=.*\b(?:{_WORK})\b)"),
    "delete": (f"{_REMOVING} checkout", _REMOVE),
}  # fmt: skip


def _without_code(prompt: str) -> str:
    return "".join(prompt.lower().replace("’", "'").split("```")[::2])


def clauses(prompt: str) -> Iterator[tuple[str, bool]]:
    """Each clause as lower-case words with one space between, and whether a negation reaches it.

    One reaches to the end of its sentence, or to a "but": "don't push, merge or deploy". After a colon it
    reaches the list that follows. Quoted lines and blocks of code are not the person's words.
    """
    in_negated_list = False
    for line in _without_code(prompt).splitlines():
        if not line.strip() or line.lstrip().startswith(">"):
            continue
        item = re.match(r"\s*(?:[-*•]|\d+[.)])\s+", line)
        negated = in_negated_list = in_negated_list and bool(item)
        for sentence in re.split(r"[.!?;](?:\s|$)|\bbut\b", line[item.end() if item else 0 :]):
            negated = in_negated_list
            for part in re.split(r"[,:&+](?:\s|$)|\s[-–—]\s|\b(?:and|or|then)\b", sentence):
                words = (
                    word.strip(".") if word.endswith(".") else word
                    for word in re.findall(r"[\w#!./'@*-]+", part)
                )
                clause = " ".join(word.strip("'*") for word in words).lstrip("/")
                negated = negated or bool(re.search(_NEGATION, clause.removeprefix("don't forget")))
                if clause:
                    yield clause.replace("don't forget", "remember"), negated
        in_negated_list = in_negated_list or (negated and line.rstrip(" *").endswith(":"))


def note(notes: Notes, prompt: str) -> None:
    """A request stands for the run, until a prompt speaks against it. In one prompt, that wins."""
    text = _without_code(prompt)
    if not any(sign in text for signs, _ in _REQUESTS.values() for sign in signs.split()):
        return  # and a hook compiles no pattern
    asked: set[str] = set()
    refused: set[str] = set()
    listing: list[Act] = []  # the acts whose objects the next clause may add to
    for whole, negated in clauses(prompt):
        clause = whole[:_MAX_CLAUSE]
        words = clause.replace("-", " ").split()
        items = [] if negated or not listing else objects.listed(clause)
        asked.update(f"asked {act} {name.strip('/')}" for act in listing for name in items)
        listing = listing if items else []
        for act, (signs, request) in _REQUESTS.items():
            if not any(word.startswith(tuple(signs.split())) for word in words):
                continue
            if negated and _forbids(act, request, clause):
                refused.add(f"asked {act}")
            elif not negated and (found := re.match(rf"{_LEAD}({request})", clause)):
                verb, rest = found[1], clause[found.end() :]
                if act == "discard" and not _discards_all(verb, rest):
                    continue
                asked.add(f"asked {act}")
                # To "clean up" a file or a folder is to tidy it.
                if act in ("delete", "commit") and verb != "clean" and (names := objects.named(rest)):
                    asked.update(f"asked {act} {name.strip('/')}" for name in names)
                    listing.append(act)
    notes.put(asked - refused)
    notes.put(refused, "")


def _discards_all(verb: str, rest: str) -> bool:
    if verb == "clean":
        return objects.is_all_work(rest) and bool(re.search("untracked|uncommitted|working", rest))
    return bool(re.match(_ALL_AT_ONCE, verb)) or objects.is_all_work(rest)


def _forbids(act: Act, request: str, clause: str) -> bool:
    if act == "deploy" and re.search(_MAIN, clause):  # "not to production" leaves the other places
        return False
    if act == "push" and "force" in clause:
        return False
    plain = re.sub(r" (?:anything|nothing|yet)\b", " it", clause)
    plain = re.sub(
        r"\b(?:(push|deploy|publish)ing|(merg|releas|approv)ing)\b", lambda m: m[1] or f"{m[2]}e", plain
    )
    return bool(re.search(rf"(?:^| )(?:{request})", plain))


def asked_for(notes: Notes, act: Act, word: str = "") -> bool:
    """With `word`, such as a file's name: whether the act was asked for with that as its object."""
    return bool(notes.get(f"asked {act}") and (not word or notes.get(f"asked {act} {word.lower()}")))
