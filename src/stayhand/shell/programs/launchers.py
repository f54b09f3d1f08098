"""Programs that run another command: wrappers, `xargs`, shells and scripts."""

import os

from stayhand.shell.effects import UNKNOWN, derived, is_known
from stayhand.shell.programs import Invocation, Row
from stayhand.shell.state import Shell

_SIGNS = ("stayhand ", "stayhand.", ".stayhand", "STAYHAND_", "import stayhand", '"stayhand"', "'stayhand'")
_STDIN = ("", "-", "/dev/stdin")


def wrapper(shell: Shell, call: Invocation) -> str:
    argv = call.operands[1:] if call.name in ("timeout", "gtimeout", "flock") else call.operands
    if call.name == "command" and call.has("-v -V"):
        return call.first
    if call.name in ("command", "builtin"):
        return shell.run(argv, call.stdin)
    with shell.child(call.last("-C -D --chdir") if call.name in ("env", "sudo") else ""):
        if call.name in ("sudo", "doas") or argv[:1] == ["-"] or call.has("-i -c --ignore-environment"):
            shell.disguised = True
        for variable in call.values("-u --unset") if call.name == "env" else []:
            shell.assign(variable, "")
        start = 0
        while start < len(argv) and (argv[start] == "-" or "=" in argv[start]):
            shell.assign(*argv[start].partition("=")[::2])
            start += 1
        if call.name == "env" and call.has("-S --split-string"):
            return shell.source(" ".join([call.last("-S --split-string"), *argv]), call.stdin)
        return shell.run(["sh", *argv] if argv[:1] == ["-c"] else argv[start:], call.stdin)


def joined(shell: Shell, call: Invocation) -> None:
    """Programs that hand their arguments to a shell as text."""
    shell.disguised |= call.name in ("su", "tmux", "screen")  # the command gets another process's variables
    named_first = call.name == "tmux" or (call.name == "script" and len(call.operands) > 1)
    words = call.operands[1:] if named_first else call.operands
    for code in [*call.values("-c --command"), " ".join(words)]:
        shell.maybe_source(code)


def xargs(shell: Shell, call: Invocation) -> str:
    argv, items = call.operands or ["echo"], call.stdin
    if ":::" in argv:
        argv, items = argv[: argv.index(":::")], "\n".join(argv[argv.index(":::") + 1 :])
    for source in call.values("-a --arg-file"):
        items = shell.content(source)
    slot = call.last("-I -J") or ("{}" if any("{}" in word for word in argv) else "")
    if not slot:
        return shell.run([*argv, *(items.split() or [UNKNOWN])], "")
    outputs = []
    for line in items.splitlines() or [UNKNOWN]:
        shell.spend(sum(len(word) + word.count(slot) * len(line) for word in argv) // 100)
        outputs.append(shell.run([word.replace(slot, line) for word in argv], ""))
    return "".join(outputs)


def sh(shell: Shell, call: Invocation) -> str:
    if call.name in ("source", "."):
        return shell.source(program_text(shell, call.first, call.stdin), "")
    with shell.child():
        if call.has("-c"):
            shell.arguments = call.operands[1:]
            return shell.source(call.first, call.stdin)
        if not (call.stdin or call.has("--version --help")) and (call.first in _STDIN or call.has("-s")):
            shell.effects.add("interactive", call.name)
        shell.arguments = call.operands
        return shell.source(program_text(shell, "" if call.has("-s") else call.first, call.stdin), "")


def program_text(shell: Shell, name: str, stdin: str) -> str:
    """A script's code, where it matters: the agent wrote it, or it speaks of Stayhand.

    Any other script is the project's own code, as much as its tests are.
    """
    if name in _STDIN:
        return stdin
    shell.effects.add("run", path := shell.path(name))
    if name.endswith(".sh"):  # such as `deploy.sh`
        from stayhand.shell.programs import verbs

        verbs.read(shell, [os.path.basename(name).removesuffix(".sh")], own=True)
    path = os.path.normpath(path)
    if path in shell.files:
        return shell.files[path]
    shell.spend(10)
    text = shell.disk.text(path) or UNKNOWN
    matters = is_known(text) and (shell.disk.is_agents(path) or any(sign in text for sign in _SIGNS))
    return text if matters else derived(name)


TABLE = (
    Row("command|builtin|nohup|setsid|chronic|unbuffer|busybox|noglob|cross-env", wrapper, leading=True,
        yes="nohup rm a => delete a", no="command -v rm a"),
    Row("sudo|doas", wrapper, "-u -g -h -p -C -D -R -T -U --user --group --chdir", leading=True,
        yes="sudo -u me -D b rm a => delete b/a"),
    Row("env", wrapper, "-u -C -S -P --unset --chdir --split-string", leading=True, yes="env A=1 rm a => delete a"),
    Row("exec|nice", wrapper, "-a -n --adjustment", leading=True, yes="nice -n 5 rm a => delete a"),
    Row("ionice", wrapper, "-c -n", leading=True, yes="ionice -c 3 rm a => delete a"),
    Row("stdbuf", wrapper, "-i -o -e", leading=True, yes="stdbuf -o L rm a => delete a"),
    Row("time", wrapper, "-f -o --format --output", leading=True, yes="time -f %e rm a => delete a"),
    Row("timeout|gtimeout", wrapper, "-s -k --signal --kill-after", leading=True, yes="timeout 5 rm a => delete a"),
    Row("caffeinate|flock", wrapper, "-t -w -E --timeout", leading=True, yes="flock -w 1 b rm a => delete a"),
    Row("xvfb-run", wrapper, "-n -s -f -e --server-args", leading=True, yes="xvfb-run -n 1 rm a => delete a"),
    Row("strace", wrapper, "-e -o -p -s", leading=True, yes="strace -f -o b rm a => delete a"),
    Row("watch", joined, "-n --interval", leading=True, yes="watch -n 1 rm -f a => delete a"),
    Row("su|script|tmux|screen", joined, "-c -n -s -t -S --command", yes="su -c 'rm a' => delete a"),
    Row("xargs|parallel", xargs, "-I -J -n -P -L -s -d -E -a -j --max-args --max-procs --delimiter --arg-file --jobs",
        leading=True, yes=("echo a | xargs -n 1 rm => delete a", "parallel rm ::: a => delete a")),
    Row("sh|bash|zsh|dash|ksh|ash|fish|source|.", sh, "-o -O +o +O --rcfile --init-file", unless="-n", leading=True,
        yes="bash -o pipefail -c 'rm $1' - a => delete a", no="bash -nc 'rm a'"),
)  # fmt: skip
