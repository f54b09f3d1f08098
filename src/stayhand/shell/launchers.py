"""Programs that run another command: wrappers, `xargs`, shells and scripts."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from stayhand.shell.effects import UNKNOWN, derived, is_known
from stayhand.shell.options import Options

if TYPE_CHECKING:
    from stayhand.shell.walk import Shell

# For each wrapper, its options that take a value.
_VALUED = {
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group --chdir",
    "doas": "-u -C",
    "env": "-u -C -S -P --unset --chdir --split-string",
    "exec": "-a",
    "nice": "-n --adjustment",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "time": "-f -o --format --output",
    "timeout": "-s -k --signal --kill-after",
    "gtimeout": "-s -k --signal --kill-after",
    "caffeinate": "-t -w",
    "xvfb-run": "-n -s -f -e --server-args",
    "flock": "-w -E --timeout",
    "strace": "-e -o -p -s",
}
_XARGS_VALUED = "-I -J -n -P -L -s -d -E -a -j --max-args --max-procs --delimiter --arg-file --jobs"
_SIGNS = ("stayhand ", "stayhand.", ".stayhand", "STAYHAND_", "import stayhand", '"stayhand"', "'stayhand'")
_STDIN = ("", "-", "/dev/stdin")


def wrapper(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    options = Options(args, _VALUED.get(name, ""), leading=True)
    argv = options.operands[name in ("timeout", "gtimeout", "flock") :]
    if name == "command" and options.has("-v -V"):
        return options.first
    if name in ("command", "builtin"):
        return shell.run(argv, stdin)
    with shell.child(options.last("-C -D --chdir") if name in ("env", "sudo") else ""):
        if name in ("sudo", "doas") or argv[:1] == ["-"] or options.has("-i -c --ignore-environment"):
            shell.disguised = True
        for variable in options.values("-u --unset") if name == "env" else []:
            shell.assign(variable, "")
        start = 0
        while start < len(argv) and (argv[start] == "-" or "=" in argv[start]):
            shell.assign(*argv[start].partition("=")[::2])
            start += 1
        if name == "env" and options.has("-S --split-string"):
            return shell.source(" ".join([options.last("-S --split-string"), *argv]), stdin)
        return shell.run(["sh", *argv] if argv[:1] == ["-c"] else argv[start:], stdin)


def joined(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    """Programs that hand their arguments to a shell as text."""
    options = Options(args, "-c -n -s -t -S --command --interval", leading=name == "watch")
    shell.disguised |= name in ("su", "tmux", "screen")  # the command gets another process's variables
    words = options.operands[name == "tmux" or (name == "script" and len(options.operands) > 1) :]
    for code in [*options.values("-c --command"), " ".join(words)]:
        shell.maybe_source(code)


def xargs(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    options = Options(args, _XARGS_VALUED, leading=True)
    argv = options.operands or ["echo"]
    if ":::" in argv:
        argv, stdin = argv[: argv.index(":::")], "\n".join(argv[argv.index(":::") + 1 :])
    for source in options.values("-a --arg-file"):
        stdin = shell.content(source)
    slot = options.last("-I -J") or ("{}" if any("{}" in word for word in argv) else "")
    if not slot:
        return shell.run([*argv, *(stdin.split() or [UNKNOWN])], "")
    outputs = []
    for line in stdin.splitlines() or [UNKNOWN]:
        shell.spend(sum(len(word) + word.count(slot) * len(line) for word in argv) // 100)
        outputs.append(shell.run([word.replace(slot, line) for word in argv], ""))
    return "".join(outputs)


def sh(shell: Shell, name: str, args: list[str], stdin: str) -> str:
    options = Options(args, "-o -O +o +O --rcfile --init-file", leading=True)
    if name in ("source", "."):
        return shell.source(program_text(shell, options.first, stdin), "")
    with shell.child():
        if options.has("-n"):  # it only checks the syntax
            return ""
        if options.has("-c"):
            shell.arguments = options.operands[1:]
            return shell.source(options.first, stdin)
        shell.arguments = options.operands
        return shell.source(program_text(shell, "" if options.has("-s") else options.first, stdin), "")


def script(shell: Shell, name: str, args: list[str], stdin: str) -> None:
    """A program that is called by its path."""
    code = program_text(shell, name, stdin)
    first = code.partition("\n")[0]
    if not first.startswith("#!") or first.rstrip().endswith("sh"):
        with shell.child():
            shell.arguments = [name, *args]
            shell.runs_code(code)
            shell.maybe_source(code)
    elif os.path.basename(name) != "stayhand":
        from stayhand.shell.code import inline

        inline(shell, code, "")


def program_text(shell: Shell, name: str, stdin: str) -> str:
    """A script's code, where it matters: the agent wrote it, or it speaks of Stayhand.

    Any other script is the project's own code, as much as its tests are.
    """
    if name in _STDIN:
        return stdin
    shell.effects.runs.append(path := shell.path(name))
    path = os.path.normpath(path)
    if path in shell.files:
        return shell.files[path]
    shell.spend(10)
    text = shell.disk.text(path) or UNKNOWN
    matters = is_known(text) and (shell.disk.is_agents(path) or any(sign in text for sign in _SIGNS))
    return text if matters else derived(name)
