"""Caps for each subject or agent, caps that ask, and conditions on the run's subject."""

import pytest

ALLOW = '[[rule]]\ndecision = "allow"\n'
CAP = ALLOW + '[[cap]]\ntool = "refund"\nsum = "amount"\nmax = 100\n'


@pytest.fixture
def refund(project):
    @project.tool(effect="write", wait=False)
    def refund(**args):
        return "ran"

    def call(subject, agent="support", **args):
        with project.run(agent=agent, subject=subject):
            return getattr(result := refund(**args), "code", result)

    return call


def test_one_customers_refunds_do_not_block_anothers(configure, refund):
    configure(CAP + 'per = "day"\neach = "subject"')

    assert [refund(who, amount=60) for who in ("ann", "bob", None)] == ["ran"] * 3
    assert [refund(who, "other", amount=41) for who in ("ann", "bob", None)] == ["BLOCKED"] * 3
    assert refund("ann", amount=40) == "ran"


def test_each_agent_has_its_own_count(configure, refund):
    configure(CAP + 'per = "hour"\neach = "agent"')

    said = [refund(who, agent, amount=60) for who, agent in (("ann", "a"), ("ann", "b"), ("bob", "a"))]

    assert said == ["ran", "ran", "BLOCKED"]


def test_past_a_cap_that_asks_each_call_needs_its_own_approval(project, configure, refund):
    configure(CAP + 'per = "day"\neach = "subject"')
    assert refund("ann", amount=60) == "ran"
    configure(CAP + 'per = "day"\neach = "subject"\ndecision = "ask"')

    assert [refund("ann", amount=amount) for amount in (50, -1, "5")] == ["PENDING", "BLOCKED", "BLOCKED"]
    (request,) = project.approvals.list()
    assert request["why"] == "It would pass the cap of 100 in `amount` per day for each subject."
    project.approvals.approve(request["id"])
    assert [refund("ann", amount=amount) for amount in (50, 50, 1)] == ["ran", "PENDING", "PENDING"]


def test_no_grant_and_no_earlier_approval_lifts_a_cap_that_asks(project, configure, refund):
    configure(CAP + 'per = "day"\ndecision = "ask"\n[tools.refund]\nask = true')
    assert [refund("ann", amount=amount) for amount in (60, 70)] == ["PENDING"] * 2
    first, second = project.approvals.list()
    project.approvals.approve(first["id"], always=True)
    project.approvals.approve(second["id"])

    assert [refund("ann", amount=amount) for amount in (60, 60, 70)] == ["ran", "PENDING", "PENDING"]


def test_a_rule_keeps_a_run_to_its_own_subject(configure, refund):
    configure(ALLOW + '[[rule]]\nwhen = { customer = { is_subject = false } }\ndecision = "block"')
    others = ("cus_2", "CUS_1", "cus_1 ", ["cus_1", "cus_2"], {"id": "cus_1"}, None, True, 1)

    assert [refund("cus_1", customer="cus_1"), refund("42", customer=42)] == ["ran", "ran"]
    assert {refund("cus_1", customer=other) for other in others} == {"BLOCKED"}
    assert refund("cus_1", customer="cus_1", Customer="cus_2") == "BLOCKED"
    assert {refund("cus_1"), refund(None, customer="None"), refund(None, customer="")} == {"BLOCKED"}


def test_an_allow_rule_needs_a_subject_to_compare(project, configure):
    configure('[[rule]]\nname = "own"\nwhen = { customer = { is_subject = true } }\ndecision = "allow"')

    def reasons(subject):
        call = {"op": "op_1", "tool": "t", "args": {"customer": "ann"}, "agent": "a", "run": "r"}
        return [check["message"] for check in project.gate.check({**call, "subject": subject})["checks"]]

    allowed = 'The rule "own" allows this call when `customer` is the run\'s subject.'
    assert [allowed in reasons(subject) for subject in ("ann", "bob", None)] == [True, False, False]
