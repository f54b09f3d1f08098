"""The same scenarios through every door, locally and through `serve`."""

import pytest

from tests.decorator.guarding import in_thread, waiting
from tests.flow.doors import LOST, Decorated, Error, Hooked, Proxied
from tests.proxy.driver import ALLOW, PAYMENT, outcomes
from tests.support import until

ASK = '[[rule]]\ntool = "pay"\ndecision = "ask"\n'
LOOKUP = '[tools.pay]\nkey_argument = "key"\nlookup = "find_payment"\n'
# A hook runs no tool, so it can neither hand one a key nor call a lookup.
running_doors = pytest.mark.parametrize(
    "bank", [Decorated, Proxied], ids=["decorator", "proxy"], indirect=True
)


def test_an_answer_is_collected_once_by_the_retry(bank, project, configure):
    configure(ASK)
    assert bank.pay() == "PENDING"
    (request,) = project.approvals.list()
    assert request["status"] == "stopped"
    project.approvals.approve(request["id"])
    assert [bank.pay(), bank.pay()] == ["ran", "PENDING"]
    project.approvals.deny(project.approvals.list()[0]["id"])
    assert (bank.pay(), len(bank.paid), outcomes(project)) == ("DENIED", 1, ["completed"])


def test_a_call_that_waited_is_judged_afresh(bank, project, configure):
    configure(ASK)
    call = in_thread(bank.pay, wait=60)
    project.approvals.approve(waiting(project)["id"])
    assert call.result(60) == "ran"
    call = in_thread(bank.pay, wait=60)
    request = waiting(project)
    configure(ASK + '[[rule]]\ntool = "pay"\ndecision = "block"\n')
    project.approvals.approve(request["id"])
    assert (call.result(60), len(bank.paid)) == ("BLOCKED", 1)


def test_of_identical_calls_that_wait_together_one_runs(bank, project, configure):
    configure(ASK)
    calls = []
    for count in (1, 2):
        calls.append(in_thread(bank.pay, wait=60))
        until(lambda count=count: len(waiting(project)["waiters"]) == count)
    project.approvals.approve(waiting(project)["id"], always=True)
    # No result is stored, so a hook, which is a process of its own, has none to give.
    retry = "DUPLICATE_CALL" if isinstance(bank, Hooked) else "ran"
    assert ([call.result(60) for call in calls], len(bank.paid)) == (["ran", retry], 1)


def test_a_lost_reply_is_never_repeated(bank, project, configure):
    configure(ALLOW)
    assert [bank.pay(LOST), bank.pay()] == ["OUTCOME_UNKNOWN"] * 2
    project.operations.resolve(project.operations.list()[0]["id"], happened=True)
    assert (bank.pay(), len(bank.paid)) == ("ALREADY_DONE", 1)


@pytest.mark.parametrize("bank", [Proxied, Hooked], ids=["proxy", "hook"], indirect=True)
def test_an_unclear_error_troubles_a_person_only_if_its_call_is_tried_again(bank, project, configure):
    configure(ALLOW)
    assert [bank.pay(Error("This operation was aborted")), bank.pay(amount=6)] == ["ran"] * 2
    assert outcomes(project) == ["unknown", "completed"]
    (unclear,) = project.operations.list(unknown=True)
    assert project.operations.list(unknown=True, quiet=False) == project.approvals.list() == []
    assert (bank.pay(), len(bank.paid)) == ("OUTCOME_UNKNOWN", 2)
    (shown,) = project.operations.list(unknown=True, quiet=False)
    assert (shown["id"], shown["args"]) == (unclear["id"], PAYMENT)
    project.operations.resolve(shown["id"], happened=False)
    assert bank.pay() == "ran"


def test_a_body_that_breaks_the_error_contract_is_no_success(bank, project, configure):
    configure(ALLOW + '[tools.pay]\nerror_contract = "ok"\n')
    bank.pay('{"ok": false, "error": "no_funds"}')
    bank.pay('{"ok": false, "error": "The bank timed out"}')
    assert (outcomes(project), bank.pay()) == (["failed", "unknown"], "OUTCOME_UNKNOWN")


@running_doors
def test_a_lookup_finds_a_payment_by_its_key_even_one_of_nought(bank, project, configure):
    configure(ALLOW + LOOKUP)
    assert [bank.pay(LOST, key=0), bank.pay(LOST, to="bob")] == ["ALREADY_DONE"] * 2
    assert [str(each["key"])[:3] for each in bank.paid] == ["0", "op_"]


def test_a_key_that_the_caller_chose_is_an_operation_key(bank, configure):
    configure(ALLOW + '[tools.pay]\nkey_argument = "key"\n')
    assert [bank.pay(key="k1"), bank.pay(key="k1"), bank.pay(key="k1", amount=6)] == [
        "ran",
        "ALREADY_DONE",
        "BLOCKED",
    ]


@running_doors
def test_a_lookup_that_would_ask_leaves_no_request(bank, project, configure):
    configure(ALLOW + LOOKUP + "[tools.find_payment]\nask = true\n")
    assert (bank.pay(LOST), project.approvals.list()) == ("OUTCOME_UNKNOWN", [])
