"""A script that runs one command, and ends all its descendants when it ends or Stayhand does.

Its standard input is a pipe from Stayhand: a byte there stops the command, and its end means that Stayhand is dead.
The project's own Python imports a copy too, so it needs nothing but the standard library of 3.8.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading

_PR_SET_CHILD_SUBREAPER = 36
NOT_STARTED = 127  # As a shell has it.


def main(workspace: str, descriptor: str, *argv: str) -> int:
    """`descriptor` is the command's standard input, if it has one. Returns its status, as a shell would."""
    adopt_orphans()
    stdin = int(descriptor) if descriptor else subprocess.DEVNULL
    try:
        process = subprocess.Popen(argv, stdin=stdin, start_new_session=True)
    except OSError as error:
        print(f"error: cannot run {argv[0]}: {error.strerror}", file=sys.stderr)
        return NOT_STARTED
    if descriptor:
        os.close(stdin)
    abandoned = threading.Event()

    def watch() -> None:
        if not os.read(0, 1):
            abandoned.set()
        kill_group(process.pid)

    threading.Thread(target=watch, daemon=True).start()
    # An orphan that has ended must be waited for, or a test that stopped it would still find it.
    while hasattr(os, "waitid") and (ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)):
        if ended.si_pid == process.pid:
            break
        os.waitpid(ended.si_pid, 0)
    status = process.wait()
    kill_group(process.pid)
    end_descendants()
    if abandoned.is_set():
        shutil.rmtree(workspace, ignore_errors=True)
    return status if status >= 0 else 128 - status


def kill_group(pid: int) -> None:
    with contextlib.suppress(OSError):
        if os.name == "posix":
            os.killpg(pid, signal.SIGKILL)
        else:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)


def adopt_orphans() -> None:
    """On Linux a test's daemon stays our descendant even after it leaves its session."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError, OSError, AttributeError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _parents() -> dict[int, int]:
    if not os.path.exists("/proc/self/stat"):
        with subprocess.Popen(["ps", "-A", "-o", "pid=,ppid="], stdout=subprocess.PIPE) as lister:
            rows = [line.split() for line in lister.communicate()[0].splitlines()]
        return {int(pid): int(parent) for pid, parent in rows if int(pid) != lister.pid}
    parents = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as file:
            parents[int(name)] = int(file.read().rpartition(b")")[2].split()[1])
    return parents


def end_descendants() -> None:
    if os.name != "posix":
        return
    # A process may fork while its siblings are being ended, so look again until none is left.
    for _ in range(100):
        parents, family = _parents(), [os.getpid()]
        for member in family:
            family.extend(pid for pid, parent in parents.items() if parent == member)
        if len(family) == 1:
            return
        for pid in family[1:]:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        for pid in family[1:]:
            with contextlib.suppress(OSError):
                os.waitpid(pid, 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
