"""A hook that has waited for a person looks at the machine again."""

import json

from tests.decorator.guarding import in_thread, waiting
from tests.support import stayhand

PUSH = "git push --force origin main\n"


def test_a_script_that_changes_while_it_waits_is_judged_as_it_now_stands(agent, repo, project):
    assert agent.call("Write", {"file_path": str(repo / "go.sh"), "content": PUSH}) is None
    (repo / "go.sh").write_text(PUSH)
    event = agent.payload("PreToolUse", tool_name="Bash", tool_input={"command": "sh go.sh"})
    hook = in_thread(stayhand, "hook", "claude", "--wait-seconds", 60, input=json.dumps(event))
    request = waiting(project)
    (repo / "go.sh").write_text(PUSH + "rm stayhand.toml\n")
    project.approvals.approve(request["id"])
    assert agent.reason("PreToolUse", json.loads(hook.result(60).stdout)).startswith("BLOCKED")


def test_an_approval_does_not_cover_what_the_script_gained_since(agent, repo, project):
    assert agent.call("Write", {"file_path": str(repo / "go.sh"), "content": PUSH}) is None
    for script in (PUSH, PUSH + "npm publish\n"):
        (repo / "go.sh").write_text(script)
        assert agent.shell("sh go.sh").startswith("PENDING")
        project.approvals.approve(project.approvals.list()[0]["id"])
    assert agent.shell("sh go.sh") is None
