"""Git, and the command lines of the forges."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from stayhand.shell.effects import UNKNOWN, Place, is_known
from stayhand.shell.options import Options

if TYPE_CHECKING:
    from stayhand.shell.walk import Shell

_GLOBAL_VALUED = "-C -c --git-dir --work-tree --namespace --config-env"
_VALUED = (
    "-b -B -o -m -e -s -t -j -c --branch --origin --depth --push-option --repo --exclude --source --filter"
    " --reference --receive-pack --upload-pack --file --output"
)
_LASTING = r"(?:main|master|trunk|dev|develop|next|stable|staging|prod|production|gh-pages|tag)$|release|refs/|v?\d+\."
_CONFIG_VALUED = "-f --file --blob -t --type --default --comment --value --url"
_CONFIG_EDITS = ("set", "unset", "edit", "rename-section", "remove-section")
# Settings that name a program for git to run, or more settings to load.
_RUNS_CODE = (
    r"(?:include|includeif|pager|filter|hook)\.|.*\.(?:hookspath|templatedir|pager|editor|fsmonitor|askpass"
    r"|gitproxy|external|textconv|driver|program|path|uploadpack|receivepack|\w*(?:cmd|command|hook))$"
)
_LISTS_FILES = ("ls-files", "diff", "status", "grep")


def git(shell: Shell, name: str, args: list[str], stdin: str) -> str | None:
    outer = Options(args, _GLOBAL_VALUED, leading=True)
    verb, rest = outer.first, outer.operands[1:]
    options = Options(rest, _VALUED)
    operands = options.operands
    with shell.child(os.path.join("", *outer.values("-C --work-tree"))):
        for setting in outer.values("-c"):
            _configure(shell, *setting.partition("=")[::2])
        shell.effects.writes += shell.paths(options.values("--output"))
        if verb == "push":
            _push(shell, options)
        elif verb == "clone" and operands:
            folder = os.path.basename(operands[0].rstrip("/")).removesuffix(".git")
            content = shell.contact(operands[0], "read") if is_address(operands[0]) else UNKNOWN
            shell.write(operands[1] if len(operands) > 1 else folder, content)
        elif verb in ("pull", "submodule", "subtree", "fetch", "ls-remote") and options.first != "foreach":
            shell.effects.runs += [f"remote:{options.first}"] * (verb == "pull")
            for address in filter(is_address, operands):
                shell.contact(address, "read" if verb in ("fetch", "ls-remote") else "install")
        elif verb == "remote" and options.first in ("add", "set-url") and len(operands) > 2:
            _configure(shell, f"remote.{operands[1]}.url", operands[2])
        elif verb == "config":
            _config(shell, Options(rest, _CONFIG_VALUED))
        elif verb == "rev-parse" and options.has("--show-toplevel"):
            return shell.variables.get("GIT_WORK_TREE", UNKNOWN)
        elif verb in _LISTS_FILES:
            return f"./{UNKNOWN}"
        else:
            _change_files(shell, verb, rest, options, stdin)
    return None


def is_address(word: str) -> bool:
    """Whether git would take a word for a URL. `main:main` has that form too, but no dot or user before it."""
    host, colon, _ = word.partition(":")
    return "://" in word or bool(
        colon and "/" not in host and ("@" in host or "." in host.strip("v.0123456789"))
    )


def _push(shell: Shell, options: Options) -> None:
    if options.has("-n --dry-run"):
        return
    # Git takes any unambiguous start of a long option.
    names = [name for name, _ in options.given]
    forced = any(name == "-f" or name.startswith(("--for", "--mir", "--pru")) for name in names)
    deletes = any(name == "-d" or name.startswith("--de") for name in names)
    deleted = [ref.lstrip(":") for ref in options.operands[1:] if deletes or ref.startswith(":")]
    if forced or any(ref.startswith("+") for ref in options.operands) or any(map(_is_lasting, deleted)):
        shell.effects.concerns.add("force-push")
    remote = options.first or options.last("--repo", "origin")
    if is_address(remote):
        shell.contact(remote, "push")
    else:
        shell.effects.pushes.append(f"remote:{remote}")


def _is_lasting(ref: str) -> bool:
    """Removing a merged topic branch is ordinary. Removing a main line, a release or a tag is not."""
    return not is_known(ref) or "*" in ref or bool(re.match(_LASTING, ref.removeprefix("refs/heads/")))


def _config(shell: Shell, options: Options) -> None:
    """Both spellings: `git config --unset KEY` and `git config unset KEY`."""
    if options.first in ("get", "list") or any(name.startswith("--get") for name, _ in options.given):
        return
    edits = options.first in _CONFIG_EDITS
    words = options.operands[edits:]
    if edits or len(words) > 1 or options.has("-e --edit --unset --unset-all --remove-section"):
        shell.effects.writes += shell.paths(options.values("-f --file"))
    if len(words) < 2:
        return
    key, value = words[0].lower(), words[1]
    runs_code = re.match(_RUNS_CODE, key) or (key.startswith("alias.") and value.startswith("!"))
    if key.startswith("credential"):
        shell.effects.concerns.add("credentials")
    elif options.has("--global --system") and (runs_code or not is_known(key)):
        shell.effects.concerns.add("startup-file")  # it would run in every repository, long after this run
    _configure(shell, words[0], value)


def _configure(shell: Shell, key: str, value: str) -> None:
    section, _, rest = key.partition(".")
    subject, _, field = rest.rpartition(".")
    section, field = section.lower(), field.lower()
    if section == "remote" and field in ("url", "pushurl"):
        shell.effects.downloads.append((f"remote:{subject}", value))
    elif section == "remote" and (field == "mirror" or (field == "push" and value.startswith("+"))):
        shell.effects.concerns.add("force-push")
    elif section == "url":  # insteadOf sends every push elsewhere
        shell.effects.places.append(Place(subject, "push"))
    elif section == "alias":
        shell.maybe_source(value[1:] if value.startswith("!") else f"git {value}")
    elif field in ("pager", "editor", "sshcommand", "fsmonitor"):
        shell.maybe_source(value)


def _change_files(shell: Shell, verb: str, args: list[str], options: Options, stdin: str) -> None:
    effects, operands = shell.effects, options.operands
    if verb == "rm" and not options.has("--cached -n --dry-run"):
        effects.deletes += shell.paths(operands)
    elif verb == "mv":
        shell.run(["mv", *operands], "")
    elif verb == "checkout" or (
        verb == "restore" and (options.has("-W --worktree") or not options.has("-S --staged"))
    ):
        effects.writes += shell.paths([name for name in operands if "*" not in name])
    elif verb in ("apply", "am") and not options.has("--check --stat"):
        from stayhand.shell.files import apply

        apply(shell, stdin, operands)
    elif verb == "clean" and not options.has("-n --dry-run"):
        effects.deletes += shell.paths([f"{name}/{UNKNOWN}" for name in operands or ["."]])
        # With -X, an excluded pattern is one more thing to remove.
        spared = any(".stayhand" in pattern for pattern in options.values("-e --exclude"))
        if options.has("-X") or (options.has("-x") and not spared):
            stores = shell.paths([f"{name}/.stayhand" for name in operands or ["."]])
            if any(is_known(store) and os.path.isdir(store) for store in stores):
                effects.concerns.add("clean-store")
    elif verb == "stash" and options.has("-a --all"):
        effects.concerns.add("clean-store")
    elif verb == "rebase":
        for command in Options(args, "-x --exec").values("-x --exec"):
            shell.maybe_source(command)
    elif (verb, options.first) in (("bisect", "run"), ("submodule", "foreach")):
        shell.run(args[1:], "")


def forge(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    options = Options(args, "-R --repo -X --method -f -F -b --body -t --title -H --hostname")
    group, verb, target = [*options.operands, "", "", ""][:3]
    if group == "auth" and verb in ("login", "logout", "refresh", "switch", "setup-git"):
        shell.effects.concerns.add("credentials")
    elif (group, verb) == ("repo", "sync") and options.has("--force"):
        shell.effects.concerns.add("force-push")
    elif (group, verb) == ("repo", "delete"):
        shell.effects.concerns.add("delete-outside")
    elif group == "extension" and verb == "install":
        shell.effects.places.append(Place(f"github.com/{target}", "install"))
    elif (group, verb) == ("gist", "create"):
        shell.contact("gist.github.com/anyone-with-the-link", "send")
    elif (group, verb) == ("repo", "clone") and target:
        shell.run(["git", "clone", f"https://{_on_forge(name, target)}", *options.operands[3:4]], "")
    shell.effects.reads += shell.paths(options.operands[2:] + options.values("-F --body-file"))
    sends = verb in ("create", "comment", "edit", "upload", "review") or (
        group == "api" and options.has("-X --method -f -F --input")
    )
    if sends:
        named = options.values("-R --repo")
        if group == "api" and verb.lstrip("/").startswith("repos/"):
            named.append("/".join(verb.lstrip("/").split("/")[1:3]))
        shell.effects.places += [Place(_on_forge(name, each), "push") for each in named]
        shell.effects.places += [Place(address, "push") for address in options.values("--hostname")]
    return shell.contact("localhost", "read")  # the project's own forge, whose text anyone may have written


def _on_forge(program: str, repository: str) -> str:
    if repository.count("/") > 1:
        return repository.removeprefix("https://")
    return f"{'github' if program == 'gh' else 'gitlab'}.com/{repository}"
