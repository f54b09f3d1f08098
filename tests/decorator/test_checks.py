"""Checks written as Python functions, and the dry run."""

import pytest

from tests.decorator.guarding import in_thread, sqlite_only, waiting

pytestmark = sqlite_only


def pay(to: list[str], amount: int = 1):
    return to


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        *((answer, None) for answer in (None, True, "allow")),
        *((answer, "PENDING") for answer in ("ask", ("ask", "Large."))),
        *(
            (answer, "BLOCKED")
            for answer in ("block", False, ("block", "No."), "yes", 1, [], {"decision": "allow"})
        ),
    ],
    ids=str,
)
def test_what_a_check_may_answer(project, allowed, answer, code):
    project.check(lambda call: answer)
    assert getattr(project.tool(pay, wait=False)(["ada"]), "code", None) == code


def test_the_strictest_wins_and_a_check_cannot_allow(project, guard):
    project.check(lambda call: "allow")
    guarded = guard(pay, ask=True, wait=False)
    assert guarded(["ada"]).code == "PENDING"

    @project.check(tool="pa*")
    async def closed(call):
        return "block", "The books are closed."

    project.check(lambda call: pytest.fail("it is for another tool"), tool="send")
    assert "The books are closed." in guarded(["ada"])


def test_a_check_that_raises_blocks_without_its_text(project, guard, allowed):
    @project.check
    def broken(call):
        raise KeyError("hunter2")

    refusal = guard(pay)(["ada"])
    assert refusal.code == "BLOCKED" and "`broken` raised KeyError" in refusal and "hunter2" not in refusal


def test_a_check_sees_the_call_and_cannot_change_it(project, guard, allowed):
    seen = []

    @project.check
    def meddle(call):
        seen.append((call.tool, call.agent, call.run, call.subject, call.args["amount"]))
        call.args["to"].append("eve")

    with project.run(agent="billing", id="r1", subject="ada"):
        assert guard(pay)(["ada"]) == ["ada"]
    assert seen == [("pay", "billing", "r1", "ada", 1)]


def test_checks_run_again_after_the_approval(project, guard):
    frozen = []
    project.check(lambda call: "block" if frozen else "ask")
    call = in_thread(guard(pay), ["ada"])
    request = waiting(project)
    frozen.append(True)
    project.approvals.approve(request["id"])
    assert call.result(60).code == "BLOCKED"


def test_a_grant_for_like_calls_past_one_check_does_not_cover_its_namesake(project, allowed):
    project.check(lambda call: "ask")
    guarded = project.tool(pay, wait=False)
    project.approvals.approve(guarded(["ada"]).request_id, like="hour")
    assert guarded(["ada"]) == ["ada"]
    project.check(lambda call: "ask")
    assert guarded(["ada"]).code == "PENDING"


def test_the_dry_run_agrees_with_the_call_and_writes_nothing(project, allowed, folder):
    project.check(
        lambda call: "ask" if call.args["amount"] > 5 or call.agent == "intern" else None, name="large"
    )
    guarded = project.tool(pay, wait=False)
    assert guarded.dry_run(["ada"])["decision"] == "allow"
    assert guarded.dry_run(["ada"], 6)["checks"][0]["rule"] == "large"
    assert project.check("pay", {"to": ["ada"]}, agent="intern")["decision"] == "ask"
    assert project.dry_run("pay", {"to": "ada"})["decision"] == "block"
    assert project.dry_run("undeclared", {"amount": 6})["decision"] == "ask"
    assert not (folder / ".stayhand").exists()
    assert guarded(["ada"], 6).code == "PENDING"
