"""Programs that print what they read or find. A filter is taken to pass on all of its input."""

from __future__ import annotations

import os
import re
from fnmatch import fnmatchcase
from itertools import groupby, pairwise

from stayhand.hosts import HOOKS
from stayhand.shell.effects import SCRAMBLED, UNKNOWN, derived
from stayhand.shell.options import Options
from stayhand.shell.programs import Invocation, Row
from stayhand.shell.state import Shell

# `find` is taken to meet these, since it must not reach them by a pattern either.
_FOUND = ("stayhand.toml", ".stayhand", *(hooks.file for hooks in HOOKS.values()))
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir", "-x", "-X", "--exec", "--exec-batch")
_FIND_NEUTRAL = ("-type", "-delete", "-depth", "-mindepth", "-maxdepth", "-print", "-print0")


def show(shell: Shell, call: Invocation) -> str:
    return shell.input(call.operands, call.stdin)


def search(shell: Shell, call: Invocation) -> str:
    names = call.operands if call.has("-e -f --regexp --files") else call.operands[1:]
    text = shell.input(names, call.stdin)
    if call.has("-l -L --files --files-with-matches"):
        return "\n".join(f"{each}/{UNKNOWN}" for each in names or ["."])
    return text.replace(f"/{UNKNOWN}/*", f"/{UNKNOWN}")  # of all that `find` lists, it leaves some


def transform(shell: Shell, call: Invocation) -> str:
    words = [word for word in call.operands if word]  # BSD's `sed -i ''` has an empty one
    given = call.values("-e -f --expression --file")
    scripts, names = (given, words) if given else (words[:1], words[1:])
    if call.has("-i -I --in-place --inplace"):
        shell.note("edit", names)
    for script in scripts:
        if call.name.endswith("awk"):
            shell.note("edit", re.findall(r'>\s?"([^"]+)"', script))
            for command in re.findall(r'system\(\s?"([^"]+)"', script):
                shell.maybe_source(command)
        elif call.name.endswith("sed"):
            shell.note("edit", re.findall(r"(?:^|[;/\d$])w (\S+)", script))
    return shell.input(names, call.stdin)


def translate(shell: Shell, call: Invocation) -> str:
    tidies = call.has("-d") or "\\" in "".join(call.args)  # such as line ends
    return call.stdin if tidies else derived(call.stdin, SCRAMBLED)


def find(shell: Shell, call: Invocation) -> str:
    args = call.args
    action = next((place for place, arg in enumerate(args) if arg in _FIND_ACTIONS), len(args))
    tests = [arg for arg in args[:action] if arg not in ("-H", "-L", "-P", "-E")]
    if call.name == "fd":
        roots, patterns = Options(tests, "-e -t -E -d").operands[1:], []
    else:
        roots = tests[: next((at for at, arg in enumerate(tests) if arg[:1] in "-(!"), len(tests))]
        patterns = _name_patterns(tests)
    if call.name == "find" and all(arg in _FIND_NEUTRAL for arg in tests if arg.startswith("-")):
        patterns = ["*"]
    found = []
    for root in roots or ["."]:
        found += [f"{root}/{UNKNOWN}/{pattern}" for pattern in patterns] or [f"{root}/{UNKNOWN}"]
        for each in _FOUND:
            shell.spend(len(patterns))
            matches = any(
                fnmatchcase(os.path.basename(each), pattern.lower()) for pattern in patterns if pattern != "*"
            )
            if matches and os.path.lexists(shell.path(f"{root}/{each}").replace(UNKNOWN, "?")):
                found.append(f"{root}/{each[:-1]}[{each[-1]}]")  # met as by a wildcard, not asked for by name
    if "-delete" in args:
        shell.note("delete", found)
    command: list[str] = []
    for arg in [*args[action + 1 :], ";"]:
        if arg in (";", "+"):
            words = command if call.name == "find" or "{}" in command else [*command, "{}"]
            for path in found if command else []:
                shell.run([word.replace("{}", path) for word in words], "")
            command = []
        else:
            command = [] if arg in _FIND_ACTIONS else [*command, arg]
            shell.spend(len(command) // 100)
    return "\n".join(found)


def _name_patterns(tests: list[str]) -> list[str]:
    """Patterns of which each file that is selected has one. None, if some alternative selects by other means."""
    patterns, words = [], ["", *tests]
    if any(word in ("!", "-not") and following == "(" for word, following in pairwise(words)):
        return []
    groups = groupby(words, lambda word: word in ("-o", "-or", ","))
    alternatives = [["", *grouped] for is_joint, grouped in groups if not is_joint]
    for part in alternatives:
        if "-prune" in part and part is not alternatives[-1]:  # only the last one leads to the action
            continue
        named = [
            pattern
            for before, test, pattern in zip(part, part[1:], part[2:], strict=False)
            if test in ("-name", "-iname") and before not in ("!", "-not")
        ]
        if not named:
            return []
        patterns.append(os.path.basename(named[0])[:255])
    return patterns


TABLE = (
    Row("cat|bat|less|more|nl|tac|column|diff|cmp|comm|od|hexdump|strings|json.tool", show, yes="cat -n a => read a"),
    Row("head|tail", show, "-n -c", yes="tail -n 5 -f a => read a", no="head -n 5"),
    Row("cut", show, "-c -d -f", yes="cut -d , -f 1 a => read a", no="cut -f 1"),
    Row("grep|egrep|fgrep|rg|ag|jq", search, "-e -f -A -B -C -m -g -t --glob --include --exclude --exclude-dir"
        " --regexp", yes="grep -A 2 x a => read a", no="grep -A 2 x"),
    Row("sed|gsed|awk|gawk|yq", transform, "-e -f -o -F -v --expression --file",
        yes=("sed -i '' s/x/y/ a => edit a", "sed 'w b' a => edit b"), no="sed s/x/y/ a"),
    Row("sort|uniq", show, "-o -k -t -f --output", yes="sort -k 2 a => read a", no="sort -k 2"),
    Row("sort", "overwrite", "-o --output", on="-o --output", yes="sort -o b a => overwrite b", no="sort a"),
    Row("uniq", "overwrite", "-f -s -w", on=slice(1, 2), yes="uniq a b => overwrite b", no="uniq -f 1 a"),
    Row("base64|base32|xxd|rev|zcat|uudecode", lambda shell, call: derived(show(shell, call), SCRAMBLED),
        yes="base64 -d a | sh => hidden-code", no="base64 -d a"),
    Row("tr", translate, yes="cat a | tr a-z b-za | sh => hidden-code", no="cat a | tr -d x | sh"),
    Row("find|fd", find, no="find a -print", yes=(
        "find a -name b -prune -o -name '*.o' -exec rm {} + => delete a/?/*.o", "fd x a -x rm => delete a/?",
        "find a -print0 | xargs -0 rm => delete a/?/*", "find a | grep b | xargs rm => delete a/?",
        "find a -name '*.o' -o -empty -delete => delete a/?", "find a ! -name b -delete => delete a/?")),
)  # fmt: skip
