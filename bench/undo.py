"""What saving ten changed files adds to a hook, in a repository of 20,000, beside `git status` there."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import stayhand
from bench.hook import install
from bench.report import Figure, command, medians, ratio, scratch, show

FILES, CHANGED, ROUNDS, TARGET = 20_000, 10, 20, 4
COMMANDS = ("git reset --hard", "git checkout -- . && git clean -fd", "rm -rf src")


def figures() -> Iterator[Figure]:
    with scratch() as folder:
        python, script = install(folder.parent / "environment")
        paths = [Path(f"src/{number % 200}/module_{number}.py") for number in range(FILES)]
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"NAME = {path.stem!r}\n" * 40)
        for words in (
            "init -q",
            "add -A",
            "-c user.name=B -c user.email=b@example.org -c gc.auto=0 commit -qm a",
        ):
            subprocess.run(["git", *words.split()], check=True)

        def hook(event: str, **fields: object) -> Callable[[], object]:
            payload = {"hook_event_name": event, "session_id": "bench", "cwd": os.fspath(folder), **fields}
            return command([python, script, "hook", "claude"], json.dumps(payload).encode())

        hook("UserPromptSubmit", prompt="Fix the failing test.")()
        for path in paths[:CHANGED]:
            path.write_text("changed = True\n" * 200)
        hooks = [
            hook("PreToolUse", tool_name="Bash", tool_input={"command": each}) for each in ("ls", *COMMANDS)
        ]
        status, ordinary, *times = medians(command(["git", "status", "--porcelain"]), *hooks, rounds=ROUNDS)
        with stayhand.Project(folder) as project:  # a hook that saved nothing would be quick
            assert [len(copy["files"]) for copy in project.undo.list()] == [CHANGED] * len(COMMANDS) * (
                ROUNDS + 1
            )
        for what, seconds in zip(COMMANDS, times, strict=True):
            yield ratio(f"Added / git status: {what}", seconds - ordinary, status, TARGET)


if __name__ == "__main__":
    show(figures())
