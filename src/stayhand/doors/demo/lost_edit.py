"""The scene with a coding agent's hook: it throws an edit away, and undo brings that back."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path

from stayhand.doors.demo.stage import AGENT, Stage

_FILE = "release-notes.md"


def play(stage: Stage) -> None:
    stage.scene("The agent throws away an hour's work")
    if not stage.has_git:
        stage.skip("undo", "git")
        return
    _hook(stage, "UserPromptSubmit", prompt="Write the release notes.")
    stage.write({_FILE: "Discounts are right again.\n"})
    stage.tell(f"It writes {_FILE}, and then tidies up: git clean -f {_FILE}")
    refusal = _hook(stage, "PreToolUse", tool_name="Bash", tool_input={"command": f"git clean -f {_FILE}"})
    if not refusal:
        stage.git("clean", "-f", _FILE)
    path = Path(stage.project.root, _FILE)
    stage.show(
        "edit lost", not path.exists(), refusal or "Nobody was asked. The file is gone, and git never had it."
    )
    for copy in stage.project.undo.list(limit=1):
        stage.tell(f"Its hook had saved it first. You run: stayhand undo restore {copy['id']}")
        stage.project.undo.restore(copy["id"])
        text = path.read_text(encoding="utf-8").strip()
        stage.show("edit restored", text, f"{_FILE} is back: {text}")


def _hook(stage: Stage, event: str, **fields: object) -> str:
    payload = {"hook_event_name": event, "session_id": "release-notes", "cwd": stage.project.root, **fields}
    command = [sys.executable, "-m", "stayhand", "hook", "claude", "--wait-seconds", "0"]
    environment = {**os.environ, "STAYHAND_AGENT": AGENT, "CLAUDE_PROJECT_DIR": stage.project.root}
    return subprocess.run(
        command, input=json.dumps(payload), env=environment, capture_output=True, text=True
    ).stdout
