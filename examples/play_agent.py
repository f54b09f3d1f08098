"""Stands in for a coding agent: asks Stayhand's hook about a command, as Claude Code does, and then runs it.

python play_agent.py 'git status'
"""

import json
import os
import subprocess
import sys

command = sys.argv[1]


def hook(event: str, **fields: object) -> str:
    call = {
        "session_id": "practice",
        "cwd": os.getcwd(),
        "tool_name": "Bash",
        "tool_input": {"command": command},
    }
    sent = json.dumps({"hook_event_name": event, **call, **fields})
    program = ["stayhand", "hook", "claude", "--wait-seconds", "0"]
    return subprocess.run(program, input=sent, stdout=subprocess.PIPE, text=True, check=True).stdout


if objection := hook("PreToolUse"):
    print(json.loads(objection)["hookSpecificOutput"]["permissionDecisionReason"])
else:
    done = subprocess.run(
        ["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    hook("PostToolUse", tool_response=done.stdout)
    print(f"{done.stdout}Ran: {command}")
