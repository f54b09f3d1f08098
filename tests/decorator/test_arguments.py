"""Binding: which calls are the same call, what is refused, and that what was approved is what runs."""

import collections
import dataclasses
import datetime
import enum
import functools
import threading
import types
import uuid
from decimal import Decimal
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Literal, NotRequired, TypedDict

import pytest
from pydantic import BaseModel, Field, SecretStr

import stayhand
from tests.decorator.guarding import in_thread, sqlite_only, waiting

pytestmark = sqlite_only


class Unit(enum.StrEnum):
    EUR = "EUR"


@dataclasses.dataclass
class Line:
    amount: int


class Payee(BaseModel):
    amount: int = 1


class Order(TypedDict):
    amount: int
    parts: NotRequired[list["Order"]]


def test_spellings_of_one_call_share_a_request(project):
    @project.tool(ask=True, wait=False)
    def pay(iban, amount=1, **more): ...

    calls = [pay("a", x=1, y=2), pay("a", 1, y=2, x=1), pay(amount=1, y=2, iban="a", x=1)]
    assert len({call.request_id for call in calls}) == 1
    assert project.approvals.list()[0]["args"] == {"iban": "a", "amount": 1, "x": 1, "y": 2}


def test_calls_that_differ_never_share_a_request(project):
    @project.tool(ask=True, wait=False)
    def send(value): ...

    id, noon = uuid.UUID(int=1), datetime.datetime(2030, 1, 1, 12)
    values = [
        *(1, "1", True, 1.0, None, "None", 0.0, -0.0, 2**53, 2**53 + 1, Decimal(1), Decimal("1.0"), b"1"),
        *([1], (1,), {1}, frozenset({1}), collections.deque([1]), [[1]], [(1,)], "é", "e\u0301"),
        *({1: 1}, {"1": 1}, {True: 1}, {1: 1, "1": 1}, {"amount": 1}, Line(1), Payee(), Payee(amount=1)),
        *(Unit.EUR, "EUR", Path("EUR"), id, str(id), noon, noon.isoformat(), b"\xff", b"/w=="),
    ]
    calls = [send(value) for value in values]
    assert {call.code for call in calls} == {"PENDING"}
    assert len({call.request_id for call in calls}) == len(values)
    assert [send(value).request_id for value in values] == [call.request_id for call in calls]


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (collections.namedtuple("Point", "x")(1), {"x": 1}),
        (types.SimpleNamespace(x=(1,)), {"x": [1]}),
        (collections.OrderedDict(x=HTTPStatus.OK), {"x": 200}),
        (datetime.date(2030, 1, 2), "2030-01-02"),
        (Decimal("0.12345678901234567890"), "0.12345678901234567890"),
        ({"b", "a"}, ["a", "b"]),
        (stayhand.Refusal("text"), "text"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_person_sees_json_and_the_tool_gets_its_own_type(project, value, shown):
    send = project.tool(lambda value: [value], ask=True, wait=False)
    request = send(value).request_id
    assert project.approvals.show(request)["args"] == {"value": shown}
    project.approvals.approve(request)
    (got,) = send(value)
    assert (got, type(got)) == (value, type(value))


def test_changing_an_argument_during_the_wait_does_not_change_what_runs(project, guard):
    @guard(ask=True)
    def send(to: list[str], line: Line, **more):
        return to, line, more

    to, line, tags = ["ada"], Line(1), {"a": [1]}
    call = in_thread(send, to, line, tags=tags)
    request = waiting(project)
    to.append("eve")
    line.amount = 999
    tags["a"].clear()
    project.approvals.approve(request["id"])
    assert request["args"] == {"to": ["ada"], "line": {"amount": 1}, "tags": {"a": [1]}}
    assert call.result(60) == (["ada"], Line(1), {"tags": {"a": [1]}})


def test_each_attempt_gets_the_arguments_afresh(project):
    seen = []

    @project.tool(effect="read", attempts=2)
    def read(names: list[str]):
        seen.append(names.pop())
        raise TimeoutError

    with pytest.raises(TimeoutError):
        read(["a", "b"])
    assert seen == ["b", "b"]


@pytest.mark.parametrize(
    ("hint", "good", "bad"),
    [
        (int, [1], ["1", 1.0, True, None]),
        (float, [1, 1.5], ["1.5", False]),
        (str | None, ["a", None], [1, b"a"]),
        (Literal["EUR", 1], ["EUR", 1], ["eur", True]),
        (list[int], [[], [1]], [["1"], "[1]", "[1,", (1,)]),
        (tuple[int, str], [(1, "a")], [(1,), ("a", 1)]),
        (dict[str, list[int]], [{"a": [1]}], [{"a": ["1"]}, {1: [1]}]),
        (Order, [{"amount": 1, "parts": [{"amount": 2}]}], [{}, {"amount": 1, "parts": [{"amount": "2"}]}]),
        (Annotated[int, Field(gt=0, le=5)], [5], [0, 6]),
        (Unit, [Unit.EUR], ["EUR"]),
        (Payee, [Payee()], [{"amount": 1}]),
        ("NotImported", [1, "a"], []),
    ],
    ids=str,
)
def test_arguments_are_held_to_their_annotations_with_no_coercion(project, hint, good, bad):
    def echo(value):
        return [value]

    echo.__annotations__["value"] = hint
    guarded = project.tool(echo, effect="read")
    for value in good:
        assert repr(guarded(value)) == repr([value])
    for value in bad:
        assert guarded(value).startswith("BLOCKED") and "`value` must be" in guarded(value)


def cycle():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("args", "kwargs", "said"),
    [
        ((), {}, "`value` is missing"),
        ((1, 2), {}, "at most 1"),
        ((1,), {"value": 1}, "twice"),
        ((1,), {"valeu": 1}, "Did you mean `value`"),
        ((float("nan"),), {}, "NaN"),
        (([Decimal("Infinity")],), {}, "NaN or infinite"),
        (("\ud800",), {}, "surrogate"),
        (("x" * 5_000_000,), {}, "larger than"),
        ((cycle(),), {}, "nest deeper"),
        ((functools.reduce(lambda inner, _: [inner] * 100, range(6), [0] * 1000),), {}, "more than"),
        ((threading.Lock(),), {}, 'context=["value"]'),
        ((iter([1]),), {}, "plain data"),
    ],
    ids=range(12),
)
def test_bad_arguments_are_refused_and_nothing_runs(project, args, kwargs, said):
    refusal = project.tool(lambda value: pytest.fail("it ran"), effect="read")(*args, **kwargs)
    assert refusal.code == "BLOCKED"
    assert said in refusal


def test_an_argument_that_cannot_be_copied_is_refused(project):
    @dataclasses.dataclass
    class Stubborn:
        def __deepcopy__(self, memo):
            raise RuntimeError

    assert project.tool(lambda value: "ran", effect="read")(Stubborn()).code == "BLOCKED"


def test_star_arguments_and_sentinels(project):
    unset = object()

    @project.tool(effect="read")
    def total(*amounts: int, limit=unset):
        return sum(amounts), limit

    assert (total(1, 2), total(1, "2").code) == ((3, unset), "BLOCKED")


def test_context_is_passed_as_it_is_and_stays_out_of_the_request(project):
    @project.tool(ask=True, wait=False, context=["db"])
    def save(db, name: str):
        return db

    project.approvals.approve(save(threading.Lock(), "a").request_id)
    assert save(other := threading.Lock(), "a") is other


def test_rules_and_caps_read_models_and_decimals(project, configure):
    configure("""
        [[rule]]
        decision = "allow"
        [[rule]]
        decision = "block"
        when = { "line.amount" = { above = 10 } }
        [[cap]]
        per = "day"
        sum = "fee"
        max = 1
    """)
    pay = project.tool(lambda line, fee: "paid", name="pay")
    assert pay(Line(11), 0).code == "BLOCKED"
    assert pay(Payee(amount=10), Decimal("0.60")) == "paid"
    assert pay(Payee(amount=10), Decimal("0.60")).code == "BLOCKED"


def test_a_secret_type_is_part_of_the_call_but_is_not_kept(project):
    @project.tool(ask=True, wait=False)
    def connect(word: SecretStr):
        return word.get_secret_value()

    grant = project.approvals.approve(connect(SecretStr("open sesame")).request_id, always=True)
    assert connect(SecretStr("open sesame")) == "open sesame"
    assert connect(SecretStr("other")).code == "PENDING"
    assert grant["grantId"] and "sesame" not in str(project.grants.list())


def test_a_result_that_breaks_its_annotation_is_returned_and_marked(project, guard, allowed, caplog):
    original = {"amount": "private"}

    @guard
    def order() -> Order:
        return original

    assert order() is original
    assert stayhand.last_operation()["mismatch"] is True
    (operation,) = project.operations.list()
    assert (operation["outcome"], operation["mismatch"]) == ("completed", True)
    assert "`amount` is an integer" in caplog.text and "private" not in caplog.text


class Unprintable:
    def __str__(self):
        raise RuntimeError


@pytest.mark.parametrize(
    "result",
    [cycle(), {(1, 2): 3}, "\ud800", [float("nan")], Unprintable(), b"\xff", 10**5000, "a\0b"],
    ids=range(8),
)
def test_any_result_reaches_the_caller(project, allowed, result):
    assert project.tool(lambda: result, name="odd")() is result
    assert project.operations.list()[0]["outcome"] == "completed"
