"""Programs that read, write, move and remove files."""

from __future__ import annotations

import os
import re
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from stayhand.shell.effects import FETCHED, SCRAMBLED, UNKNOWN, derived, is_known
from stayhand.shell.options import Options

if TYPE_CHECKING:
    from stayhand.shell.walk import Shell

_SEARCHERS = ("grep", "egrep", "fgrep", "rg", "ag", "jq")
_SEARCH_VALUED = "-e -f -A -B -C -m -g -t --glob --include --exclude --exclude-dir --regexp"
# `find` is taken to meet these, since it must not reach them by a pattern either.
_FOUND = ("stayhand.toml", ".stayhand", ".claude/settings.json", ".codex/hooks.json", ".cursor/hooks.json")
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir", "-x", "-X", "--exec", "--exec-batch")
_FIND_NEUTRAL = ("-type", "-delete", "-depth", "-mindepth", "-maxdepth", "-print", "-print0")


def _input(shell: Shell, names: list[str], stdin: str) -> str:
    return "\n".join(stdin if name == "-" else shell.content(name) for name in names or ["-"])


def show(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    """A filter is taken to pass on all of its input."""
    if name not in _SEARCHERS:
        return _input(shell, Options(args, "-n -c -d -f" if name != "cat" else "").operands, stdin)
    options = Options(args, _SEARCH_VALUED)
    names = options.operands[0 if options.has("-e -f --regexp --files") else 1 :]
    text = _input(shell, names, stdin)
    if options.has("-l -L --files --files-with-matches"):
        return "\n".join(f"{each}/{UNKNOWN}" for each in names or ["."])
    return text


def transform(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    options = Options([arg for arg in args if arg], "-e -f -o -k -t -F -v --expression --file --output")
    scripted = name not in ("sort", "uniq") and not options.has("-e -f --expression --file")
    names = options.operands[scripted:]
    text = _input(shell, names, stdin)
    if name not in ("sort", "uniq") and options.has("-i -I --in-place --inplace"):
        shell.effects.writes += shell.paths(names)
    shell.effects.writes += shell.paths(options.values("-o --output") + (names[1:] if name == "uniq" else []))
    if name.endswith("awk"):
        shell.effects.writes += shell.paths(re.findall(r'>\s?"([^"]+)"', options.first))
        for command in re.findall(r'system\(\s?"([^"]+)"', options.first):
            shell.maybe_source(command)
    elif name.endswith("sed"):
        for script in options.values("-e --expression") or [options.first]:
            shell.effects.writes += shell.paths(re.findall(r"(?:^|[;/\d$])w (\S+)", script))
    return text


def decode(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    options = Options(args)
    if name == "tr" and (options.has("-d") or "\\" in "".join(args)):  # it tidies line ends
        return stdin
    return derived(_input(shell, [] if name == "tr" else options.operands, stdin), SCRAMBLED)


def remove(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    shell.effects.deletes += shell.paths(Options(args, "-n -s" if name == "shred" else "").operands)
    return ""


def copy(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    options = Options(args, "-t -S --target-directory --suffix" + (" -m -o -g" if name == "install" else ""))
    sources = list(options.operands)
    target = options.last("-t --target-directory") or (sources.pop() if len(sources) > 1 else ".")
    folder = shell.path(target)
    is_folder = len(sources) > 1 or target.endswith("/") or options.has("-t --target-directory")
    is_folder = is_folder or not is_known(folder) or os.path.isdir(folder) or folder in shell.effects.writes
    for source in sources:
        content = shell.content(source)
        base = os.path.basename(source.rstrip("/"))
        inside = f"{target}/{UNKNOWN if base in ('*', '.', '..') or base.startswith('*.') else base}"
        inside = inside if is_folder and not options.has("-T") else target
        shell.write(inside, content)
        if name == "mv" or options.has("-r -R -a --recursive --archive"):
            shell.effects.writes += shell.paths([f"{inside}/*", target])
    if name == "mv":
        shell.effects.deletes += shell.paths(sources)
    elif name == "ln" or options.has("-l -s --link --symbolic-link"):  # a second way to write to the source
        shell.effects.writes += shell.paths(_with_settings(sources))
    return ""


def change(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    options = Options(args, {"truncate": "-s -r", "touch": "-d -r -t", "mkdir": "-m"}.get(name, ""))
    if name in ("tee", "sponge"):
        for target in options.operands:
            shell.write(target, stdin, append=options.has("-a --append"))
        return stdin
    shell.effects.writes += shell.paths(
        _with_settings(options.operands) if name[:2] == "ch" else options.operands
    )
    return ""


def _with_settings(names: list[str]) -> list[str]:
    """What reaches a hidden folder, such as `.claude`, reaches the files in it."""
    return names + [f"{name}/*" for name in names if re.search(r"(?:^|/)\.\w+/?$", name)]


def wipe(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    shell.effects.deletes += [arg for arg in args if arg.startswith("/dev/")]


def dd(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    text = _input(shell, [arg[3:] for arg in args if arg.startswith("if=")], stdin)
    for arg in args:
        if arg.startswith("of="):
            shell.write(arg[3:], text)
            shell.effects.deletes += re.findall(r"^/dev/(?:sd|vd|xvd|nvme|mmc|r?disk).*", arg[3:])
    return text


def unpack(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    if name == "tar" and args and not args[0].startswith("-"):
        args = [f"-{args[0]}", *args[1:]]
    options = Options(args, "-f -C -d -x --file --directory --exclude" if name == "unzip" else "-f -C --file")
    archive = options.first if name == "unzip" else options.last("-f --file", "-")
    if name == "tar" and not options.has("-x --extract"):
        shell.effects.reads += shell.paths(options.operands)
        if options.has("-c --create") and archive != "-":
            shell.write(archive)
        if options.has("--remove-files"):
            shell.effects.deletes += shell.paths(options.operands)
        return UNKNOWN
    content = derived(_input(shell, [archive], stdin))
    folder = options.last("-C -d --directory")
    for member in options.operands[name == "unzip" :]:
        shell.write(f"{folder or '.'}/{member}", content)
    # An archive usually holds one folder, named like itself.
    stem = re.sub(
        r"\.(?:tar(?:\.\w+)?|tgz|zip)$",
        "",
        os.path.basename(shell.fetched_last if archive == "-" else archive),
    )
    for target in [folder] * bool(folder) + [f"{folder or '.'}/{stem}"] * (FETCHED in content):
        shell.write(target, content)
    return content if FETCHED in content else UNKNOWN


def find(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    action = next((place for place, arg in enumerate(args) if arg in _FIND_ACTIONS), len(args))
    tests = [arg for arg in args[:action] if arg not in ("-H", "-L", "-P", "-E")]
    if name == "fd":
        roots, patterns = Options(tests, "-e -t -E -d").operands[1:], []
    else:
        roots = tests[: next((at for at, arg in enumerate(tests) if arg[:1] in "-(!"), len(tests))]
        patterns = _name_patterns(tests)
        narrowed = any(arg.startswith("-") and arg not in _FIND_NEUTRAL for arg in tests)
        if not narrowed and ("-delete" in args or "rm" in args):
            patterns = ["*"]
    found = []
    for root in roots or ["."]:
        found.append(f"{root}/{UNKNOWN}")
        for each in _FOUND:
            shell.spend(len(patterns))
            matches = any(fnmatchcase(os.path.basename(each), pattern) for pattern in patterns)
            if matches and os.path.lexists(shell.path(f"{root}/{each}").replace(UNKNOWN, "?")):
                found.append(f"{root}/{each[:-1]}[{each[-1]}]")  # met as by a wildcard, not asked for by name
    if "-delete" in args:
        shell.effects.deletes += shell.paths(found)
    command: list[str] = []
    for arg in [*args[action + 1 :], ";"]:
        if arg in (";", "+"):
            words = command if name == "find" or "{}" in command else [*command, "{}"]
            for path in found if command else []:
                shell.run([word.replace("{}", path) for word in words], "")
            command = []
        else:
            command = [] if arg in _FIND_ACTIONS else [*command, arg]
            shell.spend(len(command) // 100)
    return "\n".join(found)


def _name_patterns(tests: list[str]) -> list[str]:
    """The patterns that select files, without those that leave some out."""
    padded = ["", *tests, "", ""]
    return [
        os.path.basename(padded[at + 1])[:100].lower()
        for at, arg in enumerate(padded)
        if arg in ("-name", "-iname") and padded[at - 1] not in ("!", "-not") and padded[at + 2] != "-prune"
    ]


def patch(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    options = Options(args, "-p -i -d -o --input --directory --output")
    if name == "apply_patch":
        apply(shell, "\n".join([*args, stdin]))
    elif not options.has("--dry-run"):
        with shell.child(options.last("-d --directory")):
            shell.effects.writes += shell.paths(options.operands[:1] + options.values("-o --output"))
            apply(shell, stdin, options.values("-i --input") + options.operands[1:])
    return ""


def apply(shell: Shell, text: str, names: list[str] | None = None) -> None:
    """Apply a patch that is given as text, or in files."""
    from stayhand.shell.patches import patched_files

    for name in names or []:
        text += "\n" + shell.content(name).replace(UNKNOWN, shell.disk.text(shell.path(name)) or "", 1)
    writes, deletes = patched_files(text)
    shell.effects.writes += shell.paths(writes)
    shell.effects.deletes += shell.paths(deletes)


def credentials(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    options = Options(args, "-f -t -b -C -N -u")
    if name == "crontab":
        if not options.has("-l"):
            shell.effects.concerns.add("startup-file")
    elif name == "ssh-keygen" and options.has("-f"):
        if not options.has("-l -y -F"):
            shell.write(options.last("-f"))
    elif not options.has("-l -F"):
        shell.effects.concerns.add("credentials")
