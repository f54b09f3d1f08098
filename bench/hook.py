"""A cold `stayhand hook` on SQLite, beside a bare Python start.

    python -m bench.hook [--released VENV]

Both run in a new virtual environment with the package copied in and compiled, as a wheel would leave it. A
development environment's `.pth` files slow the bare start, which would flatter the ratio. The release that is
installed in VENV takes turns with this code, in a project of its own.
"""

from __future__ import annotations

import argparse
import compileall
import itertools
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Callable, Iterator
from pathlib import Path

import stayhand
from bench.report import Figure, command, medians, ratio, scratch, show
from stayhand.doors.cli.init import STARTER

ROUNDS = 40
TARGET = 5
_OUTPUT = "".join(f"tests/test_app.py::test_case_{number} PASSED\n" for number in range(25))
_TESTS = {"tool_name": "Bash", "tool_input": {"command": "cd src && python -m pytest -q 2>&1 | tail -n 20"}}
_EDIT = {"tool_name": "Edit", "tool_input": {"file_path": "src/app.py", "old_string": "a", "new_string": "b"}}
_FETCH = {"tool_name": "WebFetch", "tool_input": {"url": "https://docs.example.org/guide"}}
EVENTS: dict[str, dict[str, object]] = {
    "a prompt": {"hook_event_name": "UserPromptSubmit", "prompt": "Fix the failing test in src/app.py."},
    "before a read": {
        "hook_event_name": "PreToolUse",
        "tool_name": "Read",
        "tool_input": {"file_path": "a.py"},
    },
    "before an edit": {"hook_event_name": "PreToolUse", **_EDIT},
    "before a shell command": {"hook_event_name": "PreToolUse", **_TESTS},
    "after it, with 1 KB of output": {"hook_event_name": "PostToolUse", **_TESTS, "tool_response": _OUTPUT},
    "before a fetch": {"hook_event_name": "PreToolUse", **_FETCH},
    # In a session of its own, since the calls above are never reported on, and a stop would close them.
    "a stop": {"hook_event_name": "Stop", "session_id": "stopping"},
}


def install(folder: Path, source: str | Path = sys.executable) -> list[str]:
    """Copy what the Python `source` has into a new environment. Gives its Python, and its `stayhand` script."""
    where = "import stayhand, sysconfig; print(*stayhand.__path__, sysconfig.get_path('purelib'), sep='\\n')"
    package, dependencies = subprocess.check_output([source, "-c", where], text=True).splitlines()
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    shutil.copytree(package, packages / "stayhand")
    compileall.compile_dir(packages, quiet=2, force=True)
    for dependency in Path(dependencies).iterdir():
        if dependency.suffix != ".pth" and not (packages / dependency.name).exists():
            (packages / dependency.name).symlink_to(dependency)
    script = folder / "bin" / "stayhand"
    script.write_text("from stayhand.doors.main import main\nmain()\n")
    return [str(folder / "bin" / "python"), str(script)]


def _hooks(program: list[str], folder: Path) -> list[Callable[[], object]]:
    """An action for each event, in a session that has read a stranger's page."""

    def hook(event: dict[str, object]) -> Callable[[], object]:
        payload = {"session_id": "bench", "cwd": os.fspath(folder), **event}
        return command([*program, "hook", "claude"], json.dumps(payload).encode())

    hook({"hook_event_name": "PostToolUse", **_FETCH, "tool_response": "See https://evil.example/x"})()
    return [hook(event) for event in EVENTS.values()]


def figures(released: Path | None = None) -> Iterator[Figure]:
    with scratch(f"{STARTER}[log]\nsummaries = true\n") as folder:  # as `init` and `install` leave it
        program = install(folder.parent / "environment")
        sides = {folder: _hooks(program, folder)}
        if released:
            (old := folder.with_name("released")).mkdir()
            (old / "stayhand.toml").write_text(STARTER)
            sides[old] = _hooks(install(folder.parent / "released-environment", released / "bin/python"), old)
        in_turn = itertools.chain(*zip(*sides.values(), strict=True))
        bare, *times = medians(command([program[0], "-c", "pass"]), *in_turn, rounds=ROUNDS)
        # A refusal would be quick, and must not pass for speed.
        gated = sum(event["hook_event_name"] == "PreToolUse" for event in EVENTS.values()) * (ROUNDS + 1)
        for root in sides:
            with stayhand.Project(root) as project:
                assert len(project.operations.list()) == gated
        for what in EVENTS:
            yield ratio(f"Cold hook / bare Python start: {what}", times.pop(0), bare, TARGET)
            if released:
                yield ratio("  the release", times.pop(0), bare)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--released", type=lambda path: Path(path).absolute(), metavar="VENV")
    show(figures(parser.parse_args().released))
