"""A cold `stayhand hook` on SQLite, beside a bare Python start.

Both run in a new virtual environment with the package copied in and compiled, as a wheel would leave it. A
development environment's `.pth` files slow the bare start, which would flatter the ratio.
"""

from __future__ import annotations

import compileall
import json
import os
import shutil
import sysconfig
import venv
from collections.abc import Callable, Iterator
from pathlib import Path

import stayhand
from bench.report import Figure, command, medians, ratio, scratch, show
from stayhand.doors.cli.init import STARTER

ROUNDS = 40
TARGET = 5.5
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


def install(folder: Path) -> tuple[str, str]:
    """The new environment's Python, and its `stayhand` script."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": folder}))
    shutil.copytree(Path(stayhand.__file__).parent, packages / "stayhand")
    compileall.compile_dir(packages, quiet=2, force=True)
    for dependency in Path(sysconfig.get_path("purelib")).iterdir():
        if dependency.suffix != ".pth" and not (packages / dependency.name).exists():
            (packages / dependency.name).symlink_to(dependency)
    script = folder / "bin" / "stayhand"
    script.write_text("from stayhand.doors.main import main\nmain()\n")
    return str(folder / "bin" / "python"), str(script)


def figures() -> Iterator[Figure]:
    with scratch(f"{STARTER}[log]\nsummaries = true\n") as folder:  # as `init` and `install` leave it
        python, script = install(folder.parent / "environment")

        def hook(event: dict[str, object]) -> Callable[[], object]:
            payload = {"session_id": "bench", "cwd": os.fspath(folder), **event}
            return command([python, script, "hook", "claude"], json.dumps(payload).encode())

        hook({"hook_event_name": "PostToolUse", **_FETCH, "tool_response": "See https://evil.example/x"})()
        bare, *times = medians(command([python, "-c", "pass"]), *map(hook, EVENTS.values()), rounds=ROUNDS)
        # A refusal would be quick, and must not pass for speed.
        gated = sum(event["hook_event_name"] == "PreToolUse" for event in EVENTS.values()) * (ROUNDS + 1)
        with stayhand.Project(folder) as project:
            assert len(project.operations.list()) == gated
        for what, seconds in zip(EVENTS, times, strict=True):
            yield ratio(f"Cold hook / bare Python start: {what}", seconds, bare, TARGET)


if __name__ == "__main__":
    show(figures())
