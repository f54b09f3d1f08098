"""Reads and idempotent writes against a real HTTP service."""

import dataclasses
import time
from email.utils import formatdate

import pytest
import requests

import stayhand
from bench.bank import Trouble
from tests.decorator.guarding import outcomes, sqlite_only
from tests.recovery.clients import CLIENTS, with_httpx

pytestmark = [sqlite_only, pytest.mark.usefixtures("allowed")]
PAID_BUT_LOST = Trouble(effect="at once", reply="drop")


@pytest.fixture
def reader(bank):
    return lambda client=with_httpx: lambda: client("GET", f"{bank.url}/balance/a")


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(
    ("trouble", "kind"),
    [
        (Trouble(503), "server"),
        (Trouble(429), "rate_limit"),
        (
            Trouble(403, headers=(("X-RateLimit-Remaining", "0"), ("X-RateLimit-Reset", "1000000001"))),
            "rate_limit",
        ),
        (Trouble(reply="drop"), "connection"),
        (Trouble(reply="cut"), "connection"),
    ],
    ids=["503", "429", "403", "drop", "cut"],
)
def test_a_read_is_retried_and_its_failed_attempts_stay_visible(project, bank, reader, client, trouble, kind):
    bank.trouble("a", trouble, trouble)
    assert project.tool(reader(client), effect="read")()["id"] == "a"
    (operation,) = project.operations.list()
    assert operation["outcome"] == "completed"
    assert [failure["kind"] for failure in operation["failures"]] == [kind, kind]


@pytest.mark.parametrize(("options", "count"), [({}, 3), ({"attempts": 2}, 2), ({"attempts": 1}, 1)])
def test_attempts_are_bounded_and_the_tool_stays_usable(project, guard, bank, reader, options, count):
    read = guard(reader(), effect="read", **options)
    bank.trouble("a", *[Trouble(503)] * 9)
    with pytest.raises(Exception, match="503"):
        read()
    assert len(bank.keys["a"]) == count
    bank.trouble("a")
    assert read()["id"] == "a"
    assert outcomes(project) == ["failed", "completed"]


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize(
    ("status", "said"),
    [(401, "authentication failed.*renew"), (403, "permission.*grant access"), (422, "invalid.*Correct")],
)
def test_what_retrying_cannot_cure_stops_at_once_and_says_what_to_do(
    project, bank, reader, client, status, said
):
    bank.trouble("a", Trouble(status))
    with pytest.raises(Exception, match=said):
        project.tool(reader(client), effect="read")()
    assert len(bank.keys["a"]) == 1


def test_retry_after_is_honoured(project, guard, bank, reader):
    bank.trouble("a", Trouble(429, headers=(("Retry-After", "0.2"),)))
    start = time.monotonic()
    assert guard(reader(), effect="read")()["id"] == "a"
    assert time.monotonic() - start >= 0.2


@pytest.mark.parametrize(
    "form", [str, lambda seconds: formatdate(time.time() + seconds, usegmt=True)], ids=["seconds", "date"]
)
def test_a_wait_past_the_deadline_is_not_begun(project, bank, reader, form):
    bank.trouble("a", Trouble(503, headers=(("Retry-After", form(3600)),)))
    failure = project.tool(reader(), effect="read", on_failure="return")()
    assert failure.code == "FAILED" and "deadline" in failure
    assert len(bank.keys["a"]) == 1


def test_a_response_that_is_returned_counts_as_one_that_is_raised(project, bank):
    read = project.tool(lambda: requests.get(f"{bank.url}/balance/a", timeout=60), effect="read")
    bank.trouble("a", Trouble(503), Trouble(404))
    assert read().status_code == 404
    assert [failure["status"] for failure in stayhand.last_operation()["failures"]] == [503, 404]


@pytest.fixture
def pay(bank):
    def pay(to: str, key: str = ""):
        return with_httpx("POST", f"{bank.url}/payments/{to}?key={key}&once")

    return pay


def test_an_idempotent_write_is_retried_with_one_key(project, guard, bank, pay):
    guarded = guard(pay, effect="idempotent", key_argument="key")
    bank.trouble("a", PAID_BUT_LOST, Trouble(502))
    assert guarded("a")["id"] == "a"
    assert (bank.keys["a"], bank.effects["a"]) == ([stayhand.last_operation()["id"]] * 3, 1)
    guarded("a")
    assert bank.effects["a"] == 2


def test_a_key_that_the_caller_chose_is_kept_and_never_runs_twice(project, bank, pay):
    guarded = project.tool(pay, effect="idempotent", key_argument="key")
    bank.trouble("a", PAID_BUT_LOST)
    guarded("a", "mine")
    assert [guarded("a", "mine").code, guarded("b", "mine").code] == ["ALREADY_DONE", "BLOCKED"]
    assert bank.keys["a"] == ["mine", "mine"]


def test_the_config_may_name_the_key(project, configure, bank, pay):
    configure('[tools.pay]\neffect = "idempotent"\nkey_argument = "key"\n[[rule]]\ndecision = "allow"')
    bank.trouble("a", PAID_BUT_LOST)
    assert project.tool(pay)("a")["key"] == stayhand.last_operation()["id"]


@pytest.mark.parametrize(
    ("options", "troubles"),
    [
        ({"effect": "idempotent"}, [PAID_BUT_LOST]),
        ({"effect": "write", "key_argument": "key"}, [PAID_BUT_LOST]),
        ({"effect": "idempotent", "key_argument": "key"}, [PAID_BUT_LOST] * 3),
        ({"effect": "idempotent", "key_argument": "key"}, [PAID_BUT_LOST, Trouble(401)]),
    ],
    ids=["no key", "not idempotent", "out of attempts", "then a 401"],
)
def test_when_retries_end_in_doubt_the_outcome_is_unknown(project, bank, pay, options, troubles):
    bank.trouble("a", *troubles)
    assert project.tool(pay, **options)("a").code == "OUTCOME_UNKNOWN"
    assert len(bank.keys["a"]) == len(troubles)


def test_the_tools_own_exception_reaches_the_caller(project, guard):
    @dataclasses.dataclass(frozen=True)
    class Frozen(Exception):
        pass

    def read(error):
        raise error

    with pytest.raises(Frozen):
        guard(read, effect="read", context=["error"])(Frozen())
    with pytest.raises(StopIteration):
        project.tool(read, effect="read", context=["error"])(StopIteration())
