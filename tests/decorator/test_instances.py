"""The object that a method acts on is part of the call, and its changing state is not."""

import dataclasses
import functools
from typing import NamedTuple

import pydantic
import pytest

import stayhand


class Plain:
    def __init__(self, iban):
        self.iban = iban


class Private:
    __slots__ = ("_iban",)

    def __init__(self, iban):
        self._iban = iban

    @property
    def iban(self):
        raise AssertionError("A property may do anything, so none is run.")


class Inherited(Plain):
    def __init__(self, *args):
        super().__init__(*args)


class Holder:
    def __init__(self, account):
        self.account = Plain(account)


@dataclasses.dataclass
class Numbered:
    customer_id: int


class Row(NamedTuple):
    iban: str


class Model(pydantic.BaseModel):
    iban: str


MAKERS = [Plain, Private, Inherited, Holder, Row, lambda n: Numbered(int(n)), lambda n: Model(iban=n)]


@pytest.mark.parametrize("make", MAKERS)
def test_an_approval_for_one_account_is_not_spent_by_another(project, make):
    @project.tool(ask=True, wait=False)
    def pay(self, amount: int):
        return "paid"

    request = pay(make("1"), 5).request_id
    assert project.approvals.show(request)["args"] == {"amount": 5}
    project.approvals.approve(request)
    assert pay(make("2"), 5).code == "PENDING"
    assert pay(make("1"), 5) == "paid"


def test_bound_methods_callable_objects_and_subclasses_are_told_apart(project):
    class Account(Plain):
        def pay(self, amount: int):
            return "paid"

        __call__ = pay

    class Savings(Account):
        pass

    functions = [Account("1").pay, Account("2"), functools.partial(Account("3").pay), Savings("1").pay]
    tools = [project.tool(each, name="pay", ask=True, wait=False) for each in functions]
    assert len({tool(5).request_id for tool in tools}) == 4


def test_changing_state_does_not_make_a_retry_another_call(project, allowed):
    @dataclasses.dataclass
    class Account:
        iban: str
        balance: int = 100
        status: str = "idle"

        @project.tool(wait=False)
        def pay(self, amount: int):
            self.balance, self.status = self.balance - amount, "paying"
            raise TimeoutError

    account, reloaded = Account("1"), Account("1", 95)
    assert [each.pay(5).code for each in (account, account, reloaded)] == ["OUTCOME_UNKNOWN"] * 3
    assert (account.balance, reloaded.balance) == (95, 95)


def test_the_person_sees_which_object_but_not_its_secret(project):
    @dataclasses.dataclass
    class Bank:
        name: str
        api_key: str

        @project.tool(ask=True, wait=False)
        def pay(self, amount: int): ...

    first, second = (Bank("ada", key).pay(5).request_id for key in ("hunter2", "hunter3"))
    shown = project.approvals.show(first)
    assert first != second
    assert 'self.name = "ada"' in shown["types"]
    assert "hunter2" not in str(shown)
    assert project.request("pay", {"self": Bank("ada", "hunter2"), "amount": 5}) == first


def test_a_long_attribute_is_cut_but_still_counts_and_a_declared_secret_is_masked(project):
    def pay(self): ...

    long, hidden = (project.tool(pay, ask=True, wait=False, secret=names) for names in ([], ["iban"]))
    first, second = (long(Plain("some words " * 500 + end)).request_id for end in "ab")
    assert first != second
    assert len(str(project.approvals.show(first)["types"])) < 400
    assert "DE89" not in str(project.approvals.show(hidden(Plain("DE89")).request_id))


def test_instance_names_the_attributes_and_reads_them_at_each_call(project):
    def pay(self, amount: int): ...

    by_iban, by_nothing, by_typo = (
        project.tool(pay, ask=True, wait=False, instance=names) for names in (["account.iban"], [], "ibn")
    )
    before = by_iban(holder := Holder("1"), 5).request_id
    holder.account.iban = "2"
    assert by_iban(holder, 5).request_id != before
    assert by_nothing(Plain("1"), 5).request_id == by_nothing(Plain("2"), 5).request_id
    assert by_typo(holder, 5).code == "BLOCKED"
    with pytest.raises(stayhand.ConfigError, match="not a method"):
        project.tool(lambda amount: None, instance="iban")
