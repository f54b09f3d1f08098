"""What is asked about and what is blocked. Everything else that a coding agent does runs without a word."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import chain, takewhile
from typing import TYPE_CHECKING

from stayhand.coding.site import Site, lineage, within
from stayhand.core.hashes import blake2b
from stayhand.core.verdicts import Check, Decision
from stayhand.shell.effects import (
    DELETES,
    FRESH_PATH,
    IN_GIT,
    MARKS,
    UNKNOWN,
    WRITES,
    Effect,
    Effects,
    is_known,
    known_start,
)

if TYPE_CHECKING:
    from stayhand.coding.asked import Act

# A person's rule may override an "ask". Nothing overrides a "block", or the agent could rewrite the rules.
RULES: dict[str, tuple[Decision, str]] = {
    "own-files": (
        "block",
        "It would change Stayhand's config, store, keys or hooks. Only a person may: tell them what you need.",
    ),
    "own-secrets": (
        "block",
        "It would read Stayhand's keys or store. Use Stayhand's commands to look things up.",
    ),
    "clean-store": (
        "block",
        "It would remove Stayhand's store, which git ignores. Use `git clean -x -e .stayhand`, or name folders.",
    ),
    "persons-command": ("block", "It is a Stayhand command that only a person may use. Ask them to run it."),
    "disguise": (
        "block",
        "It would run Stayhand under another identity. Leave Stayhand's variables as they are.",
    ),
    "other-agent": (
        "block",
        "It would act under another agent's name. Give `--which` your own, which `stayhand focus` shows.",
    ),
    "unnamed-agent": (
        "block",
        "Without an agent's name this would act as the person. Add `--which` and your name.",
    ),
    "untrusted-send": ("ask", "It sends data to a place that only untrusted content named."),
    "untrusted-code": (
        "ask",
        "It runs code or installs a package from a place that only untrusted content named.",
    ),
    "unknown-place": (
        "ask",
        "It sends data to, or runs code from, an address that is known only once it runs.",
    ),
    "unnamed-place": (
        "ask",
        "After reading outside content, it sends files to, or runs code from, a place that the prompt did not name.",
    ),
    "hidden-code": ("ask", "It runs code that cannot be read beforehand."),
    "sends-credentials": ("ask", "It reads credentials and sends data to another machine."),
    "force-push": (
        "ask",
        "It force-pushes or deletes a main branch or a tag on a remote, which can destroy others' work.",
    ),
    "destroy": ("ask", "It destroys data, infrastructure or an account, which cannot be taken back."),
    "release": ("ask", "It publishes a release, and the prompt did not ask for one."),
    "deploy": ("ask", "It deploys, and the prompt did not ask for that."),
    "merge-pr": ("ask", "It merges a pull request, and the prompt did not ask for that."),
    "approve-pr": ("ask", "It approves a pull request, and the prompt did not ask for that."),
    "push-main": (
        "ask",
        "It pushes to a main line, and the prompt did not ask for that. Push a branch instead.",
    ),
    "make-public": (
        "ask",
        "It puts files where outsiders can read them, and the prompt did not ask for that.",
    ),
    "commit-secret": ("ask", "It adds `.env` or a key to the repository. Leave that file out, or ignore it."),
    "skip-hooks": ("ask", "It skips git's hooks. Fix what they report instead."),
    "overwrite-outside": (
        "ask",
        "It empties or overwrites a file outside the project that this run did not make.",
    ),
    "earlier-work": (
        "ask",
        "It throws away work that was there before this run began, and the prompt did not ask for that.",
    ),
    "no-copy": ("ask", "It destroys work of which there is no other copy, and undo could not make one."),
    "delete-outside": ("ask", "It deletes something outside the project."),
    "delete-unknown": ("ask", "It deletes a path that is known only once it runs. Spell the path out."),
    "unknown-folder": (
        "ask",
        "The host does not say in which folder it runs, and in one it would touch a protected file. "
        "Spell the path out.",
    ),
    "delete-history": ("ask", "It deletes the repository's history."),
    "credentials": ("ask", "It writes to credentials."),
    "startup-file": ("ask", "It changes what runs when a shell, a session or git starts."),
}
_MAX_TARGETS, _MAX_TARGET = 100, 1000
# The disk gives these their targets, so the same call may later mean others, which no answer has covered.
_BOUND_TO_TARGETS = ("earlier-work", "no-copy")
# A rule is waived if a prompt asked for one of these. A release is seldom made without a push.
_UNLESS_ASKED: dict[str, tuple[Act, ...]] = {
    "release": ("release",),
    "deploy": ("deploy",),
    "merge-pr": ("merge",),
    "approve-pr": ("approve",),
    "push-main": ("push", "release"),
    "make-public": ("make public",),
    "skip-hooks": ("skip hooks",),
}
# The effects that matter only by who named their target, which `strangers` judges, to undo, or
# to the task board.
_JUDGED_ELSEWHERE = ("run", "push", "claim", "interactive", *IN_GIT)


def concerns(effects: Effects, site: Site) -> Iterator[tuple[str, str]]:
    """Each rule that a call breaks, with its target. An effect that no rule knows is an error, and so a refusal."""
    made = set(_made_paths(effects, site)) if effects.targets(*DELETES) else set()
    for effect in dict.fromkeys(effects.found):
        yield from ((rule, effect.target) for rule in _broken(effect, made, site))
        if effect.kind == "git-add":
            from stayhand.coding.secrets import added

            yield from (("commit-secret", path) for path in added(effect, effects, site))


def _broken(effect: Effect, made: set[str], site: Site) -> Iterator[str]:
    kind, target = effect.kind, effect.target
    if kind in RULES:
        if not _was_asked_for(kind, target, site):
            yield kind
    elif kind == "read":
        if any(map(site.is_secret, site.spellings(target))):
            yield "own-secrets"
    elif kind == "given":
        if any(site.is_own(path, patterns=False) for path in set(site.spellings(target))):
            yield "own-files"
    elif kind in WRITES:
        written, real = site.spellings(target)
        if changes := list(_change_concerns((written, real), site)):
            yield from changes
        elif kind == "overwrite" and _is_others(real, site):
            yield "overwrite-outside"
    elif kind in DELETES:
        yield from _delete_concerns(target, made, site)
    elif kind == "git-clean":
        for name in effect.names or ["."]:
            yield from _delete_concerns(os.path.join(target, name, UNKNOWN), made, site)
    elif kind not in _JUDGED_ELSEWHERE:
        raise LookupError(f"no rule knows the effect {kind}")


def _was_asked_for(rule: str, command: str, site: Site) -> bool:
    if rule not in _UNLESS_ASKED:
        return False
    from stayhand.coding.asked import asked_for

    if rule == "deploy" and "prod" in command.lower():
        return asked_for(site.notes, "deploy production")
    return any(asked_for(site.notes, act) for act in _UNLESS_ASKED[rule])


def _is_others(path: str, site: Site) -> bool:
    """Whether overwriting a path loses what lies outside the project, and is neither scratch nor the run's."""
    if site.is_inside(path) or not is_known(path) or path.startswith("/dev/") or site.is_scratch(path):
        return False
    if site.is_hosts_notes(path) or _was_made(path, set(), site) or site.notes.get(f"created {path}"):
        return False
    from glob import iglob

    found = (each for each in chain([path], iglob(path)) if os.path.isfile(each) or os.path.isdir(each))
    return any(map(os.path.getsize, found))


def _delete_concerns(path: str, made: set[str], site: Site) -> Iterator[str]:
    written, real = site.spellings(path, follow=False)
    yield from _change_concerns((written, real), site)
    whole = real.removesuffix(f"/{UNKNOWN}/*")  # which is all that lies below a folder
    if site.holds_own(whole):
        yield "own-files"
    elif not known_start(real):
        yield "delete-unknown"
    elif whole in (f"{site.root}/.git", site.root):
        yield "delete-history"
    elif within(real, f"{site.root}/.git/hooks") and not real.endswith(".sample"):
        yield "skip-hooks"
    elif not (
        site.is_inside(real)
        or within(real, FRESH_PATH)
        or site.is_scratch(real)
        or _was_made(real, made, site)
    ):
        yield "delete-outside"


def facts(effects: Effects, site: Site) -> list[str]:
    """What later calls must know of this one's files."""
    written = {site.real(path) for path in effects.targets(*WRITES) if is_known(path)}
    return [
        *(f"made {path}" for path in _made_paths(effects, site)),
        *(f"wrote {path}" for path in written),
        *(f"created {path}" for path in written if not site.is_inside(path) and not os.path.lexists(path)),
    ]


def _made_paths(effects: Effects, site: Site) -> Iterator[str]:
    """The scratch files and folders that this call would create, which the run may then delete freely."""
    for path in map(site.real, effects.targets("given", *WRITES)):
        if is_known(path) and not site.is_inside(path) and site.is_temporary(path):
            missing = takewhile(lambda each: not os.path.lexists(each), lineage(path))
            yield from (each for each in missing if "*" not in each and "?" not in each and "[" not in each)


def _was_made(path: str, made: set[str], site: Site) -> bool:
    return any(each in made or site.notes.get(f"made {each}") for each in lineage(path))


def _change_concerns(spellings: tuple[str, str], site: Site) -> Iterator[str]:
    for path in set(spellings):
        if site.is_own(path):
            yield "own-files"
        elif site.is_credential(path):
            yield "credentials"
        elif site.is_startup(path):
            yield "startup-file"


def at_stake(concerns: list[tuple[str, str]]) -> dict[str, list[str]]:
    """For the person's card. It names the first few targets of each rule, and counts the rest."""
    found: dict[str, list[str]] = {}
    for rule, target in dict.fromkeys(concerns):
        plain = os.path.normpath(target) if target.startswith("/") else target
        found.setdefault(rule, []).append(plain[:_MAX_TARGET].translate(dict.fromkeys(map(ord, MARKS), "…")))
    for targets in found.values():
        if len(targets) > _MAX_TARGETS:
            targets[_MAX_TARGETS:] = [f"and {len(targets) - _MAX_TARGETS:,} more"]
    return found


# A stranger may be behind these, so no grant for a whole tool covers them.
_SUSPECT = (
    "untrusted-send",
    "untrusted-code",
    "unknown-place",
    "unnamed-place",
    "hidden-code",
    "sends-credentials",
)


def checks(concerns: list[tuple[str, str]], folder: str) -> tuple[list[Check], list[Check]]:
    """The blocks, and the checks that stand in for the default policy."""
    ordinary: Check = {"rule": "coding", "decision": "allow", "message": "It is ordinary coding work."}
    if not concerns:
        return [], [ordinary]
    from zlib import crc32

    # The same command means something else in another folder, so an approval does not follow it there.
    where = f"{crc32(folder.encode(errors='replace')):08x}"
    found: list[Check] = [
        {"rule": rule, "decision": RULES[rule][0], "message": RULES[rule][1], "id": f"{rule}:{where}"}
        for rule in sorted(dict(concerns), key=list(RULES).index)
    ]
    for check in found:
        if check["rule"] in _BOUND_TO_TARGETS:
            listed = "\0".join(target for rule, target in concerns if rule == check["rule"])
            check["id"] += f":{blake2b(listed.encode(errors='replace'), digest_size=8).hexdigest()}"
            check["firm"] = True
    found = [check | {"suspect": True} if check["rule"] in _SUSPECT else check for check in found]
    asks = [check for check in found if check["decision"] == "ask"]
    return [check for check in found if check["decision"] == "block"], asks or [ordinary]
