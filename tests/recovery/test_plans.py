import asyncio

import pytest

import stayhand
from bench.bank import Trouble
from tests.decorator.guarding import in_thread, sqlite_only
from tests.recovery.clients import with_httpx
from tests.support import stored_bytes

pytestmark = pytest.mark.usefixtures("allowed")
LOST = Trouble(effect="at once", reply="drop")


@pytest.fixture
def pay(bank):
    def pay(to: str):
        return with_httpx("POST", f"{bank.url}/payments/{to}?key={stayhand.operation_id()}")

    return pay


@pytest.fixture
def plan(project, pay):
    """a, then b, then c; and d, which depends on nothing. Built anew each time, as after a restart."""

    def build(requires=None, **options):
        tool = project.tool(pay, wait=False, **options)
        return (
            project.plan("p")
            .step("a", tool, {"to": "a"}, keep=["id"])
            .step("b", tool, lambda done: {"to": done["a"]["id"] + "b"}, after="a", keep=["id"])
            .step("c", tool, {"to": "c"}, after=["a", "b"], requires=requires)
            .step("d", tool, {"to": "d"})
        )

    return build


def states(report):
    return ["".join(steps) for steps in (report.completed, report.failed, report.unknown, report.not_started)]


ONCE_EACH = {"a": 1, "ab": 1, "c": 1, "d": 1}


def test_an_unknown_step_pauses_what_depends_on_it_until_it_is_settled(project, bank, plan):
    bank.trouble("ab", LOST)
    for _ in range(2):
        report = plan().run()
        assert (states(report), report.done) == (["ad", "", "b", "c"], False)
    assert "`b`" in report.not_started["c"].reason
    assert (report.completed["a"].evidence, report.completed["a"].resumed) == ({"id": "a"}, True)
    project.operations.resolve(report.unknown["b"].operation_id, True)
    with project.run(agent="another"):
        assert plan().run().done and plan().run().done
    assert bank.effects == ONCE_EACH


def test_a_failed_step_is_tried_again_on_resuming(bank, plan):
    bank.trouble("ab", Trouble(401))
    report = plan().run()
    assert states(report) == ["ad", "b", "", "c"] and "authentication" in report.failed["b"].reason
    assert plan().run().done
    assert bank.effects == ONCE_EACH


def test_resuming_settles_a_step_by_its_lookup_and_keeps_what_that_found(project, bank, plan):
    answers = [{"id": "a"}, None, None]
    find = project.tool(lambda key: answers.pop(), name="find", effect="read")
    bank.trouble("a", LOST)
    for _ in range(2):
        assert states(plan(lookup=find).run()) == ["d", "", "a", "bc"]
    assert plan(lookup=find).run().done
    assert bank.effects == ONCE_EACH


def test_resuming_checks_authorisation_and_prerequisites_again(project, configure, bank, plan):
    report = plan(ask=True).run()
    assert states(report) == ["", "", "", "abcd"]
    grant = project.approvals.approve(report.not_started["a"].request_id, always=True)["grantId"]
    project.grants.revoke(grant)
    assert "a" in plan(ask=True).run().not_started

    assert states(plan(requires=lambda done: False).run()) == ["abd", "c", "", ""]
    configure('[[rule]]\ndecision = "block"')
    assert plan(requires=lambda done: True).run().failed["c"].reason.startswith("BLOCKED")
    assert "c" not in bank.effects


def test_two_resumptions_at_once_repeat_nothing(bank, plan):
    bank.trouble("ab", Trouble(effect="at once", reply="hold"))
    first = in_thread(plan().run)
    bank.await_request("ab")
    assert states(plan().run()) == ["ad", "", "b", "c"]
    bank.release("ab")
    assert first.result(60).done
    assert bank.effects == ONCE_EACH


def test_a_completed_step_is_not_passed_off_as_one_with_other_arguments(project, bank, pay):
    tool = project.tool(pay)
    assert project.plan("p").step("a", tool, {"to": "a"}).run().done
    assert "other arguments" in project.plan("p").step("a", tool, {"to": "b"}).run().failed["a"].reason
    assert bank.effects == {"a": 1}


@sqlite_only
@pytest.mark.parametrize(
    "run", [lambda plan: plan.run(), lambda plan: asyncio.run(plan.run_async())], ids=["sync", "async"]
)
def test_reads_run_again_and_tools_of_either_nature_mix(project, bank, pay, run):
    reads = []

    @project.tool(effect="read")
    async def payee():
        reads.append(1)
        return "a"

    plan = project.plan("p").step("pay", project.tool(pay), lambda done: {"to": done["who"]}, after="who")
    plan.step("who", payee)
    assert run(plan).done and run(plan).done
    assert (len(reads), bank.effects) == (2, {"a": 1})


@sqlite_only
def test_evidence_is_only_what_was_asked_for_and_is_masked(project, folder):
    tool = project.tool(
        lambda n: {"id": n, "token": "hunter2xyzzy", "text": "a private letter" * n}, name="make"
    )
    plan = project.plan("p").step("none", tool, {"n": 1}).step("some", tool, {"n": 2}, keep=["id", "token"])
    report = plan.step("large", tool, {"n": 1000}, keep=True).run()
    assert [step.evidence for step in report.completed.values()] == [
        None,
        {"id": 2, "token": "[masked]"},
        None,
    ]
    assert b"hunter2" not in stored_bytes(folder) and b"private letter" not in stored_bytes(folder)


@sqlite_only
def test_a_malformed_plan_runs_nothing(project, bank, pay):
    tool = project.tool(pay)
    for name, function, after, said in [
        ("a", tool, (), "already has"),
        ("b", pay, (), "@project.tool"),
        ("b", tool, "aa", "Did you mean `a`"),
        ("b", tool, "b", "wait for each other"),
    ]:
        with pytest.raises(stayhand.StayhandError, match=said):
            project.plan("p").step("a", tool, {"to": "a"}).step(name, function, after=after).run()
    assert states(project.plan("p").step("a", tool, lambda done: 1 / 0).step("b", tool).run()) == [
        "",
        "ab",
        "",
        "",
    ]
    assert not bank.effects
