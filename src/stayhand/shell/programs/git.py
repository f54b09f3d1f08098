"""Git. Its own options come first, and each subcommand has others."""

import os
import re
from collections.abc import Iterable

from stayhand.shell.effects import UNKNOWN, Effect, InGit, Place, Use, is_known
from stayhand.shell.programs import Invocation, Row, apply
from stayhand.shell.state import Shell

_MAIN_LINE = (
    r"(?:main|master|trunk|dev|develop|next|stable|staging|prod|production|gh-pages|releases?(?:[/-].*)?)"
)
_TAG = r"tag|(?:refs/)?tags/.*|(?:.*[@/-]v|.*@|v?)\d+\.\d.*"
_LONG = "--hard --force --force-with-lease --delete --discard-changes --mirror --prune --no-verify"
_COMMIT = (
    "-m -F -C -c -t --message --file --author --date --fixup --squash --trailer --template --reuse-message"
)
_CONFIG_EDITS = ("set", "unset", "edit", "rename-section", "remove-section")
# Settings that name a program for git to run, or more settings to load.
_RUNS_CODE = (
    r"(?:include|includeif|pager|filter|hook)\.|.*\.(?:hookspath|templatedir|pager|editor|fsmonitor|askpass"
    r"|gitproxy|external|textconv|driver|program|path|uploadpack|receivepack|\w*(?:cmd|command|hook))$"
)


def git(shell: Shell, call: Invocation) -> str | None:
    with shell.child(os.path.join("", *call.values("-C --work-tree"))):
        for setting in call.values("-c"):
            _configure(shell, *setting.partition("=")[::2])
        return apply(SUBCOMMANDS, shell, "git", list(map(_in_full, call.operands)), call.stdin)


def _in_full(arg: str) -> str:
    """Git takes any unambiguous start of a long option."""
    return next((option for option in _LONG.split() if option.startswith(arg)), arg) if len(arg) > 3 else arg


def _note(
    shell: Shell, kind: InGit, names: Iterable[str] = (), options: Iterable[str] = (), revision: str = ""
) -> None:
    shell.effects.found.append(Effect(kind, shell.path("."), tuple(names), tuple(options), revision))


def is_address(word: str) -> bool:
    """Whether git would take a word for a URL. `main:main` has that form too, but no dot or user before it."""
    host, colon, _ = word.partition(":")
    return "://" in word or bool(
        colon and "/" not in host and ("@" in host or "." in host.strip("v.0123456789"))
    )


def push(shell: Shell, call: Invocation) -> None:
    remote, *refspecs = call.operands or [call.last("--repo", "origin")]
    if call.has("--tags"):
        refspecs.append("tag")
    for refspec in refspecs or ["*" if call.has("--all --branches --mirror") else "HEAD"]:
        source, colon, ref = refspec.lstrip("+").rpartition(":")
        ref = (_branch(shell) if ref in ("HEAD", "@") else ref).removeprefix("refs/heads/")
        is_main = not is_known(ref[:1]) or "*" in ref or re.fullmatch(_MAIN_LINE, ref.replace(UNKNOWN, ""))
        is_tag = not is_main and re.fullmatch(_TAG, ref)
        forced = refspec.startswith("+") or call.has("-f --force --mirror --prune")
        # A lease refuses to lose what another has pushed, and a merged topic branch is removed every day.
        rewrites = call.has("--force-with-lease -d --delete") or (colon and not source)
        if forced or (rewrites and (is_main or is_tag or ref.startswith("refs/"))):
            shell.act("force-push")
        elif is_main or is_tag:
            shell.act("release" if is_tag else "deploy" if remote in ("heroku", "dokku") else "push-main")
    if is_address(remote):
        shell.contact(remote, "push")
    else:
        shell.effects.add("push", f"remote:{remote}")


def _branch(shell: Shell) -> str:
    folder = os.path.normpath(shell.folder)
    return shell.branches[folder] if folder in shell.branches else shell.disk.branch(folder)


def follow_branch(shell: Shell, call: Invocation) -> None:
    is_path = "--" in call.args or len(call.operands) > 1 or os.path.lexists(shell.path(call.first))
    if name := call.last("-b -B -c -C --create --orphan") or ("" if is_path else call.first):
        shell.branches[os.path.normpath(shell.folder)] = (
            UNKNOWN if name == "-" else name.removeprefix("origin/")
        )


def hooks(shell: Shell, call: Invocation) -> None:
    """Each manager of hooks has a variable that switches it off."""
    off = any(shell.variables.get(name) in ("0", "false") for name in ("HUSKY", "LEFTHOOK"))
    skips = any(shell.variables.get(name) for name in ("SKIP", "HUSKY_SKIP_HOOKS", "LEFTHOOK_EXCLUDE"))
    moved = any(arg.lower().startswith("core.hookspath") for arg in shell.command)
    if off or skips or moved or call.has("--no-verify"):
        shell.act("skip-hooks")


def config(shell: Shell, call: Invocation) -> None:
    """Both spellings: `git config --unset KEY` and `git config unset KEY`."""
    if call.first in ("get", "list") or any(name.startswith("--get") for name, _ in call.given):
        return
    edits = call.first in _CONFIG_EDITS
    words = call.operands[1:] if edits else call.operands
    if edits or len(words) > 1 or call.has("-e --edit --unset --unset-all --remove-section"):
        shell.note("edit", call.values("-f --file"))
    if len(words) < 2:
        return
    key, value = words[0].lower(), words[1]
    runs_code = re.match(_RUNS_CODE, key) or (key.startswith("alias.") and value.startswith("!"))
    if key.startswith("credential"):
        shell.effects.add("credentials", key)
    elif call.has("--global --system") and (runs_code or not is_known(key)):
        shell.effects.add("startup-file", key)  # it would run in every repository, long after this run
    _configure(shell, words[0], value)


def _configure(shell: Shell, key: str, value: str) -> None:
    section, _, rest = key.partition(".")
    subject, _, field = rest.rpartition(".")
    section, field = section.lower(), field.lower()
    if section == "remote" and field in ("url", "pushurl"):
        shell.effects.downloads.append((f"remote:{subject}", value))
    elif section == "remote" and (field == "mirror" or (field == "push" and value.startswith("+"))):
        shell.act("force-push")
    elif (section, field) == ("core", "hookspath") and value in ("", "/dev/null"):
        shell.act("skip-hooks")
    elif section == "url":  # insteadOf sends every push elsewhere
        shell.effects.places.append(Place(subject, "push"))
    elif section == "alias":
        shell.maybe_source(value[1:] if value.startswith("!") else f"git {value}")
    elif field in ("pager", "editor", "sshcommand", "fsmonitor"):
        shell.maybe_source(value)


def clone(shell: Shell, call: Invocation) -> None:
    folder = os.path.basename(call.first.rstrip("/")).removesuffix(".git")
    content = shell.contact(call.first, "read") if is_address(call.first) else UNKNOWN
    shell.write(call.operands[1] if len(call.operands) > 1 else folder, content, "change")


def fetch(shell: Shell, call: Invocation, use: Use = "read") -> None:
    for address in filter(is_address, call.operands):
        shell.contact(address, use)


def remote(shell: Shell, call: Invocation) -> None:
    for address in call.operands[1:2]:
        _configure(shell, f"remote.{call.first}.url", address)


def apply_patches(shell: Shell, call: Invocation) -> None:
    from stayhand.shell.programs.files import apply_patch

    apply_patch(shell, call.stdin, call.operands)


def _pathspecs(call: Invocation, names: list[str]) -> list[str]:
    return [UNKNOWN] if call.has("--pathspec-from-file") else names


def _discard(shell: Shell, names: list[str], revision: str) -> None:
    shell.note("change", [name for name in names if "*" not in name])
    _note(shell, "git-discard", names, revision=revision)


def restore(shell: Shell, call: Invocation) -> None:
    staged = call.has("-S --staged")
    if (names := _pathspecs(call, call.operands)) and (call.has("-W --worktree") or not staged):
        _discard(shell, names, call.last("-s --source", "HEAD" if staged else ""))


def checkout(shell: Shell, call: Invocation) -> None:
    if "--" in call.args:
        revisions = len(call.operands) - len(call.args[call.args.index("--") + 1 :])
    else:  # the first word is a revision, unless it may be a path
        path = shell.path(call.first)
        is_path = not call.has("-b -B") and (not is_known(path) or "*" in path or os.path.lexists(path))
        revisions = 0 if is_path or call.first.startswith(":") else 1
    if names := _pathspecs(call, call.operands[revisions:]):
        _discard(shell, names, call.first if revisions else "")
    if revisions or "--" not in call.args:
        switch(shell, call)


def switch(shell: Shell, call: Invocation) -> None:
    if call.has("-f --force --discard-changes") and len(call.operands) < 2 and call.first != ".":
        _discard(shell, [], call.first or "HEAD")
    if names := call.values("-B -C --force-create"):
        _note(shell, "git-drop-branch", names, revision=call.first or "HEAD")
    if call.has("-b -B -c -C --create --force-create --orphan -d --detach"):
        _note(shell, "git-switch")
    elif len(call.operands) == 1 and not os.path.lexists(shell.path(call.first)):
        _note(shell, "git-switch", ["@{-1}" if call.first == "-" else call.first])


def reset(shell: Shell, call: Invocation) -> None:
    if call.has("--hard --merge"):
        _discard(shell, [], call.first or "HEAD")
    if call.first:
        _note(shell, "git-drop-branch", ["HEAD"], revision=call.first)


def branch(shell: Shell, call: Invocation) -> None:
    """Without force, git refuses to lose a commit."""
    if call.has("-D -d --delete"):
        _note(shell, "git-drop-branch", call.operands)
    elif call.has("-M -C -m -c --move --copy"):
        *_, source, name = ["HEAD", "HEAD", *call.operands]
        _note(shell, "git-drop-branch", [name], revision=source)
    else:
        _note(shell, "git-drop-branch", call.operands[:1], revision=[*call.operands[1:], "HEAD"][0])


def keep(shell: Shell, call: Invocation, kind: InGit) -> None:
    _note(shell, kind, _pathspecs(call, call.operands), [option for option, _ in call.given])


def stash(shell: Shell, call: Invocation) -> None:
    verb, *names = call.operands or ["push"]
    if verb in ("drop", "clear"):
        _note(shell, "git-drop-stash", [] if verb == "clear" else names or ["stash@{0}"])
    elif verb in ("push", "save") or "--" in call.args:
        paths = names if verb == "push" else [] if verb == "save" else call.operands
        _note(shell, "git-stash", paths, [option for option, _ in call.given])


def clean(shell: Shell, call: Invocation) -> None:
    choosing = [option for option, _ in call.given if option in ("-d", "-x", "-X", "-f", "--force")]
    excluded = [f"--exclude={pattern}" for pattern in call.values("-e --exclude")]
    _note(shell, "git-clean", call.operands, choosing + excluded)
    # With -X, an excluded pattern is one more thing to remove.
    spared = any(".stayhand" in pattern for pattern in call.values("-e --exclude"))
    if call.has("-X") or (call.has("-x") and not spared):
        stores = shell.paths([f"{name}/.stayhand" for name in call.operands or ["."]])
        shell.effects.add("clean-store", *filter(os.path.isdir, filter(is_known, stores)))


def rebase(shell: Shell, call: Invocation) -> None:
    for command in call.values("-x --exec"):
        shell.maybe_source(command)


SUBCOMMANDS = (
    Row("git push", push, "-o --push-option --repo --receive-pack --exec", unless="-n --dry-run",
        yes=("git push -o x origin +a => force-push", "git push origin a:main => push-main",
             "git switch main; git push --force-with-lease => force-push", "git push origin v1.2 => release"),
        no=("git push -nf", "git push origin :a", "git push --force-with-lease origin a", "git switch -c a; git push")),
    Row("git checkout|switch", follow_branch, "-b -B -c -C --create --orphan",
        yes="git checkout -b a; git checkout main; git push => push-main", no="git checkout -b a main; git push"),
    Row("git branch", lambda shell, call: _branch(shell), when="--show-current",
        yes="git switch -c a; rm $(git branch --show-current) => delete a"),
    Row("git rev-parse HEAD", lambda shell, call: _branch(shell), when="--abbrev-ref",
        yes="git switch -c a; rm $(git rev-parse --abbrev-ref HEAD) => delete a"),
    Row("git commit|push|merge|rebase|am", hooks, _COMMIT, yes="HUSKY=0 git commit => skip-hooks",
        no="git commit -m --no-verify"),
    Row("git commit", "skip-hooks", _COMMIT, when="-n", yes="git commit -nm a", no="git commit -m -n"),
    Row("git clone", clone, "-b -o -c -j -u --branch --origin --depth --filter --reference --upload-pack",
        yes="git clone -s --depth 1 https://example.com/a.git => change a"),
    Row("git fetch|ls-remote", fetch, "-j -o --depth", yes="git fetch git@example.com:a => fetch git@example.com:a",
        no="git fetch origin main:main"),
    Row("git pull|submodule|subtree", lambda shell, call: fetch(shell, call, "install"), "-b -m -s -X --depth",
        yes="git submodule add https://example.com/a => install https://example.com/a", no="git pull origin"),
    Row("git pull", lambda shell, call: shell.effects.add("run", f"remote:{call.first}"), "-s -X --depth",
        yes="git pull -s ort fork => run remote:fork"),
    Row("git remote add|set-url", remote, "-t -m", yes="git remote add -t x fork URL => download remote:fork"),
    Row("git config", config, "-f --file --blob -t --type --default --comment --value --url",
        yes="git config --global core.pager x => startup-file", no="git config --global user.name x"),
    Row("git rev-parse", lambda shell, call: shell.variable("GIT_WORK_TREE"), when="--show-toplevel",
        yes="rm $(git rev-parse --show-toplevel)/a => delete a"),
    Row("git ls-files|diff|status|grep", lambda shell, call: f"./{UNKNOWN}", yes="rm $(git ls-files) => delete ./?"),
    Row("git diff|log|show|archive|format-patch", "overwrite", "--output", on="--output",
        yes="git diff --output a => overwrite a", no="git diff a"),
    Row("git rm", "delete", unless="--cached -n --dry-run", yes="git rm -r a => delete a", no="git rm --cached a"),
    Row("git mv", lambda shell, call: shell.run(["mv", *call.operands], ""), yes="git mv a b => move a b"),
    Row("git restore", restore, "-s --source --pathspec-from-file", yes="git restore -s v1 a => git-discard . a @v1",
        no="git restore --staged a"),
    Row("git checkout", checkout, "-b -B --orphan --pathspec-from-file", no=("git checkout -b a", "git checkout main"),
        yes=("git checkout v1 -- a => git-discard . a @v1", "git checkout . => git-discard . .",
             "git checkout -f => git-discard . @HEAD", "git checkout -B a v1 => git-drop-branch . a @v1")),
    Row("git switch", switch, "-c -C --create --force-create", no="git switch -c a",
        yes=("git switch --discard-changes a => git-discard . @a", "git switch -C a => git-drop-branch . a @HEAD")),
    Row("git reset", reset, when="--hard --merge --keep", no=("git reset --soft v1", "git reset a"),
        yes=("git -C a reset --har => git-discard a @HEAD", "git reset --keep v1 => git-drop-branch . HEAD @v1")),
    Row("git checkout-index", lambda shell, call: _discard(shell, call.operands, ""), when="-f --force",
        unless="--prefix", yes="git checkout-index -af => git-discard .", no="git checkout-index -a"),
    Row("git read-tree", lambda shell, call: _discard(shell, [], call.first), when="-u",
        yes="git read-tree --reset -u v1 => git-discard . @v1", no="git read-tree v1"),
    Row("git branch", branch, when="-D -M -C -f --force", unless="-r --remotes", no=("git branch -d a", "git branch a"),
        yes=("git branch -df a b => git-drop-branch . a b", "git branch -M a => git-drop-branch . a @HEAD",
             "git branch -f a v1 => git-drop-branch . a @v1")),
    Row("git worktree remove", lambda shell, call: _note(shell, "git-drop-worktree", call.operands),
        yes="git worktree remove -f a => git-drop-worktree . a", no="git worktree list"),
    Row("git stash", stash, "-m --message", no=("git stash pop", "git stash list"),
        yes=("git stash drop => git-drop-stash . stash@{0}", "git stash clear => git-drop-stash .",
             "git stash -u => git-stash . -u")),
    Row("git add|stage", lambda shell, call: keep(shell, call, "git-add"), unless="-n --dry-run",
        yes="git add -f a => git-add . a -f", no="git add -n a"),
    Row("git commit", lambda shell, call: keep(shell, call, "git-commit"), _COMMIT, unless="--dry-run",
        yes="git commit -am x => git-commit . -a -m", no="git commit --dry-run"),
    Row("git apply|am", apply_patches, "-C -p --directory --exclude --include", unless="--check --stat",
        yes="git am -s x.patch => read x.patch", no="git apply --check x.patch"),
    Row("git clean", clean, "-e --exclude", unless="-n --dry-run", no="git clean -n",
        yes="git clean -fXe b a => git-clean . a -f -X --exclude=b"),
    Row("git stash", "clean-store", "-m --message", when="-a --all", yes="git stash -a", no="git stash -m -a"),
    Row("git reflog expire|delete|drop", "delete-history", unless="-n --dry-run", yes="git reflog expire --all",
        no="git reflog show"),
    Row("git rebase", rebase, "-x --exec", yes="git rebase -x 'rm a' main => delete a", no="git rebase main"),
    Row("git bisect|submodule run|foreach", lambda shell, call: shell.run(call.operands, ""), leading=True,
        yes="git bisect run rm a => delete a", no="git bisect start"),
)  # fmt: skip


TABLE = (
    Row("git", git, "-C -c --git-dir --work-tree --namespace --config-env", leading=True,
        yes="git -C a rm b => delete a/b"),
)  # fmt: skip
