"""Settling an unknown write by its lookup."""

import pytest
import requests

import stayhand
from bench.bank import Trouble
from stayhand.recovery.lookups import happened
from tests.decorator.guarding import outcomes, sqlite_only
from tests.recovery.clients import with_httpx

LANDED, NEVER_CAME = Trouble(effect="at once", reply="drop"), Trouble(reply="drop")


@pytest.fixture
def pay(bank, allowed):
    def pay(to: str) -> dict:
        return with_httpx("POST", f"{bank.url}/payments/{to}?key={stayhand.operation_id()}")

    return pay


@pytest.fixture
def find(bank):
    def find(operation_id: str, to: str) -> dict | None:
        reply = requests.get(f"{bank.url}/payments/{to}?key={operation_id}", timeout=60)
        return reply.json() if reply.ok else None

    return find


def test_what_it_finds_stands_in_for_the_lost_reply(project, guard, bank, pay, find):
    guarded = guard(pay, lookup=find)
    bank.trouble("a", LANDED)
    result = guarded("a")
    (operation,) = project.operations.list()
    assert result == {"id": "a", "key": operation["id"]}
    assert (operation["outcome"], operation["settledBy"]) == ("completed", "lookup")
    assert (guarded("a").code, bank.effects["a"]) == ("ALREADY_DONE", 1)


@sqlite_only
def test_a_bare_yes_is_already_done(project, bank, pay):
    async def find(key):
        return bank.look_up(key)

    bank.trouble("a", LANDED)
    assert project.tool(pay, lookup=find)("a").code == "ALREADY_DONE"
    assert stayhand.last_operation()["outcome"] == "completed"


def test_not_found_settles_only_if_it_is_final(project, guard, bank, pay, find):
    bank.trouble("a", NEVER_CAME, NEVER_CAME)
    assert guard(pay, lookup=find)("a").code == "OUTCOME_UNKNOWN"
    final = guard(pay, lookup=find, lookup_final=True)
    with pytest.raises(Exception, match="safe to call again"):
        final("a")
    assert final("a")["id"] == "a"
    assert (outcomes(project), bank.effects["a"]) == (["failed", "failed", "completed"], 1)


@sqlite_only
def test_a_request_that_lands_late_is_found_by_the_retry(project, bank, allowed):
    @project.tool(lookup=lambda key: bank.effects["a"] > 0)
    def pay():
        return with_httpx("POST", f"{bank.url}/payments/a", timeout=0.1)

    bank.trouble("a", Trouble(effect="late", reply="hold"))
    assert [pay().code, pay().code] == ["OUTCOME_UNKNOWN"] * 2
    bank.await_request("a")
    bank.release("a")
    assert (pay().code, bank.effects["a"]) == ("ALREADY_DONE", 1)


@sqlite_only
@pytest.mark.parametrize(
    "trouble", [Trouble(404), Trouble(401), Trouble(body={"status": "pending"})], ids=str
)
def test_a_lookup_that_fails_or_is_unsure_settles_nothing(project, bank, pay, trouble):
    bank.trouble("a", LANDED, trouble)
    guarded = project.tool(
        pay, lookup=lambda key: with_httpx("GET", f"{bank.url}/balance/a"), lookup_final=True
    )
    assert guarded("a").code == "OUTCOME_UNKNOWN"
    assert outcomes(project) == ["unknown"]


@sqlite_only
@pytest.mark.parametrize(("status", "outcome"), [(404, "failed"), (401, "unknown")])
def test_of_returned_responses_only_a_404_means_not_found(project, bank, pay, status, outcome):
    def find(**arguments):
        return requests.get(f"{bank.url}/balance/{arguments['to']}", timeout=60)

    bank.trouble("a", NEVER_CAME, Trouble(status))
    project.tool(pay, lookup=find, lookup_final=True, on_failure="return")("a")
    assert outcomes(project) == [outcome]


@sqlite_only
def test_a_lookup_is_retried_as_a_read_is(project, bank, pay):
    bank.trouble("a", LANDED, Trouble(503))
    project.tool(pay, lookup=lambda key: requests.get(f"{bank.url}/balance/a", timeout=60))("a")
    assert (outcomes(project), len(bank.keys["a"])) == (["completed"], 3)


@sqlite_only
@pytest.mark.parametrize(("effect", "outcome"), [("read", "completed"), ("write", "unknown")])
def test_the_config_may_name_another_tool_if_it_only_reads(
    project, guard, configure, bank, pay, find, effect, outcome
):
    configure('[tools.pay]\nlookup = "find"\n[[rule]]\ndecision = "allow"')
    project.tool(find, effect=effect)
    bank.trouble("a", LANDED)
    guard(pay)("a")
    assert outcomes(project)[0] == stayhand.last_operation()["outcome"] == outcome


@pytest.mark.parametrize(
    ("answer", "ours", "foreign"),
    [
        *((yes, True, True) for yes in (True, 1, {"found": True}, {"id": 7, "key": "op_1"})),
        ('{"result": [{"status": "succeeded"}]}', True, True),
        *((record, True, None) for record in ({"id": 7}, "receipt 7", "ch_3Nx", "Paid 98.70", 90210)),
        *((no, False, False) for no in (None, False, 0, [], "Not found.", {"status": "not_found"})),
        *((no, False, False) for no in ({"found": False, "key": "op_1"}, {"query": "op_1", "results": []})),
        *(
            (unclear, None, None)
            for unclear in (
                *(
                    "No payment for op_1",
                    "ambiguous",
                    "Service Unavailable",
                    "<h1>Oops</h1>",
                    "found 0",
                    "503",
                ),
                *("Try again in 5 seconds", "error_42", '{"found": tr', 404, [{"id": 7}, {"id": 8}]),
                *({"ambiguous": True}, {"key": "op_1", "payment": None}, {"key": "op_1", "paid": False}),
                *({"key": "op_1", "status": "pending"}, {"ok": True}, {"ok": False, "found": False}),
                *({"detail": "Not Found"}, {"message": "Bad credentials", "documentation_url": "/docs"}),
                *({"status": 404, "path": "/op_1", "time": 1}, {"key": "op_1", "page": 1, "count": 0}),
            )
        ),
    ],
    ids=str,
)
def test_how_an_answer_is_read(answer, ours, foreign):
    assert happened(answer, "op_1", final=True) is ours
    assert happened(answer, "op_1", final=True, foreign=True) is foreign
    assert happened(answer, "op_1", final=False) is (ours or None)
