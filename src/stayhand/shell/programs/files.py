"""Programs that write, move and remove files."""

import os
import re

from stayhand.shell.effects import FETCHED, UNKNOWN, WRITES, Effect, derived, is_known
from stayhand.shell.options import Options
from stayhand.shell.programs import Invocation, Row
from stayhand.shell.state import Shell


def copy(shell: Shell, call: Invocation) -> str:
    sources = list(call.operands)
    target = call.last("-t --target-directory") or (sources.pop() if len(sources) > 1 else ".")
    folder = shell.path(target)
    shell.spend(len(shell.effects.found) // 100)
    is_folder = len(sources) > 1 or target.endswith("/") or call.has("-t --target-directory")
    is_folder = (
        is_folder or not is_known(folder) or os.path.isdir(folder) or folder in shell.effects.targets(*WRITES)
    )
    spares = call.has("-n --no-clobber") or (call.name == "ln" and not call.has("-f --force"))
    for source in sources:
        content = shell.content(source)
        base = os.path.basename(source.rstrip("/"))
        inside = f"{target}/{UNKNOWN if base in ('*', '.', '..') or base.startswith('*.') else base}"
        inside = inside if is_folder and not call.has("-T") else target
        shell.write(inside, content, "change" if spares else "overwrite")
        if call.name == "mv" or call.has("-r -R -a --recursive --archive"):
            shell.note("change", [f"{inside}/*", target])
        if call.name == "mv" and source:
            shell.effects.found.append(Effect("move", shell.path(source), (shell.path(inside),)))
    if call.name == "ln" or call.has("-l -s --link --symbolic-link"):  # a second way to write to the source
        shell.note("change", _with_settings(sources))
    return ""


def tee(shell: Shell, call: Invocation) -> str:
    for target in call.operands:
        shell.write(target, call.stdin, "append" if call.has("-a --append") else "overwrite")
    return call.stdin


def _with_settings(names: list[str]) -> list[str]:
    """What reaches a hidden folder, such as `.claude`, reaches the files in it."""
    return names + [f"{name}/*" for name in names if re.search(r"(?:^|/)\.\w+/?$", name)]


def wipe(shell: Shell, call: Invocation) -> None:
    shell.note("delete", [arg for arg in call.args if arg.startswith("/dev/")])


def dd(shell: Shell, call: Invocation) -> str:
    text = shell.input([arg[3:] for arg in call.args if arg.startswith("if=")], call.stdin)
    for target in [arg[3:] for arg in call.args if arg.startswith("of=")]:
        shell.write(target, text)
        shell.note("delete", re.findall(r"^/dev/(?:sd|vd|xvd|nvme|mmc|r?disk).*", target))
    return text


def tar(shell: Shell, call: Invocation) -> str:
    first, *rest = call.args or [""]
    options = Options([first if first.startswith("-") else f"-{first}", *rest], "-f -C --file --directory")
    archive = options.last("-f --file", "-")
    if options.has("-x --extract"):
        return _unpack(shell, archive, options.operands, options.last("-C --directory"), call.stdin)
    shell.note("read", options.operands)
    if options.has("-c --create") and archive != "-":
        shell.write(archive)
    if options.has("--remove-files"):
        shell.note("move", options.operands)
    return UNKNOWN


def _unpack(shell: Shell, archive: str, members: list[str], folder: str, stdin: str) -> str:
    content = derived(shell.input([archive], stdin))
    for member in members:
        shell.write(f"{folder or '.'}/{member}", content)
    if folder:
        shell.write(folder, content, "change")
    if FETCHED not in content:
        return UNKNOWN
    # An archive usually holds one folder, named like itself.
    name = os.path.basename(shell.fetched_last if archive == "-" else archive)
    shell.write(f"{folder or '.'}/" + re.sub(r"\.(?:tar(?:\.\w+)?|tgz|zip)$", "", name), content, "change")
    return content


def patch(shell: Shell, call: Invocation) -> None:
    with shell.child(call.last("-d --directory")):
        shell.note("edit", call.operands[:1] + call.values("-o --output"))
        apply_patch(shell, call.stdin, call.values("-i --input") + call.operands[1:])


def apply_patch(shell: Shell, text: str, names: list[str]) -> None:
    """Apply a patch that is given as text, or in files."""
    from stayhand.shell.patches import patched_files

    for name in names:
        text += "\n" + shell.content(name).replace(UNKNOWN, shell.disk.text(shell.path(name)) or "", 1)
    writes, deletes = patched_files(text)
    shell.note("edit", writes)
    shell.note("delete", deletes)


TABLE = (
    Row("rm|rmdir|unlink|trash|trash-put|rimraf", "delete", yes="rm -rf -- -a => delete -a", no="rm -f"),
    Row("shred", "delete", "-n -s", yes="shred -n 3 a => delete a", no="shred -n 3"),
    Row("cp|mv|ln", copy, "-t -S --target-directory --suffix",
        yes=("cp a b => overwrite b", "mv -t c a => overwrite c/a"), no=("cp -n a b", "ln -s a b")),
    Row("install", copy, "-t -S -m -o -g --target-directory --suffix", yes="install -m 755 a b => overwrite b"),
    Row("tee|sponge", tee, yes="tee a => overwrite a", no="tee -a a"),
    Row("truncate", "overwrite", "-s -r --size --reference", yes="truncate -s 0 a => overwrite a"),
    Row("touch|mkdir", "change", "-d -r -t -m", yes="mkdir -m 700 a => change a", no="touch -r a"),
    Row("chmod|chown|chgrp|chattr", lambda shell, call: shell.note("change", _with_settings(call.operands)),
        yes="chmod 0 .claude => change .claude/*"),
    Row("vi|vim|nvim|nano|ed|ex|emacs", "edit", yes="ed a => edit a", no="vim --version"),
    Row("mkfs|wipefs|blkdiscard", wipe, yes="mkfs.ext4 /dev/sda1 => delete /dev/sda1", no="mkfs.ext4 a.img"),
    Row("dd", dd, yes="dd if=a of=b => overwrite b", no="dd if=a"),
    Row("tar", tar, yes=("tar xf a.tar -C b c => overwrite b/c", "tar cf a b => overwrite a"), no="tar tf a"),
    Row("unzip", lambda shell, call: _unpack(shell, call.first, call.operands[1:], call.last("-d"), call.stdin),
        "-d -x", yes="unzip a.zip c -d b => overwrite b/c", no="unzip a.zip -x c"),
    Row("patch", patch, "-p -i -d -o --input --directory --output", unless="--dry-run",
        yes="patch -d b a x.patch => edit b/a", no="patch --dry-run a x.patch"),
    Row("apply_patch", lambda shell, call: apply_patch(shell, "\n".join([*call.args, call.stdin]), []),
        yes="apply_patch '*** Delete File: a' => delete a"),
    Row("crontab", "startup-file", "-u", unless="-l", yes="crontab a", no="crontab -u me -l"),
    Row("ssh-keygen", "overwrite", "-f -t -b -C -N", on="-f", unless="-l -y -F",
        yes="ssh-keygen -f a => overwrite a", no="ssh-keygen -lf a"),
    Row("ssh-keygen", "credentials", "-t -b -C -N", unless="-f -l -F", yes="ssh-keygen -t rsa", no="ssh-keygen -f a"),
    Row("ssh-copy-id", "credentials", yes="ssh-copy-id me@example.com"),
)  # fmt: skip
