"""Approvals and operations in any order, held against a model of what the manual promises."""

import itertools
import queue
from dataclasses import dataclass, field

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import stayhand
from tests.decorator.guarding import in_thread

CALLS = [("ada", 1), ("ada", 2), ("bob", 1)]
ENDINGS = {"completed": None, "failed": stayhand.DefiniteFailure, "unknown": TimeoutError}
SUBJECTS = itertools.count()


@dataclass
class Known:
    """What the model knows of one call."""

    request: str | None = None  # while it is open
    answer: str | None = None  # until it is collected
    grant: str | None = None
    running: tuple | None = None  # its operation, its run, the queue that ends it, and its future
    unknown: tuple | None = None  # its operation and run
    done_in: set = field(default_factory=set)  # the runs in which it was settled as having happened
    told: set = field(default_factory=set)
    repeated: set = field(default_factory=set)  # those of `done_in` that a person has let be made again


class Calls(RuleBasedStateMachine):
    def __init__(self, project, seen):
        super().__init__()
        self.project, self.seen, self.subject = project, seen, f"subject{next(SUBJECTS)}"
        self.known = {call: Known() for call in CALLS}
        self.outcomes = {}
        self.news = queue.Queue()

        @project.tool(ask=True, wait=False, on_failure="return")
        def pay(to: str, amount: int):
            self.news.put((stayhand.operation_id(), ending := queue.Queue()))
            if error := ENDINGS[ending.get()]:
                raise error

        self.pay = pay

    def having(self, name):
        return [call for call in CALLS if getattr(self.known[call], name)]

    def pick(self, data, name):
        return self.known[data.draw(st.sampled_from(self.having(name)))]

    def expected(self, call, run):
        known = self.known[call]
        if known.answer == "deny":
            return {"DENIED"}
        if known.unknown or known.running:
            return {"OUTCOME_UNKNOWN" if known.unknown else "DUPLICATE_CALL"}
        if run in known.done_in or (known.done_in and run not in known.told):
            return {"ALREADY_DONE"}
        if known.done_in - known.repeated or any(to == call[0] for to, _ in self.having("unknown")):
            # No grant covers this, and an answer does only if it was given in view of the earlier call.
            return {"PENDING", "RUNS"} if known.answer else {"PENDING"}
        return {"RUNS" if known.answer == "once" or known.grant else "PENDING"}

    @rule(call=st.sampled_from(CALLS), run=st.sampled_from(["first", "second"]))
    def call(self, call, run):
        def make():
            with self.project.run(id=f"{self.subject}-{run}", subject=self.subject):
                return self.pay(*call)

        known, expected = self.known[call], self.expected(call, run)
        future = in_thread(make)
        future.add_done_callback(lambda _: self.news.put(None))
        started = self.news.get(timeout=60)
        code = "RUNS" if started else future.result().code
        if started:
            known.running, known.request = (started[0], run, started[1], future), None
            self.outcomes[started[0]] = "running"
            known.repeated |= known.done_in
        elif code == "PENDING":
            assert known.request in (None, future.result().request_id)
            known.request = future.result().request_id
        elif code == "ALREADY_DONE":
            known.told.add(run)
        known.answer = None
        self.seen.add(code)
        assert code in expected

    @rule(call=st.sampled_from(CALLS), run=st.sampled_from(["first", "second"]))
    def lose_a_reply(self, call, run):
        """Four steps in one, so that short sequences reach unknown outcomes too."""
        self.call(call, run)
        if (known := self.known[call]).request:
            self.give(known, "once")
            self.call(call, run)
        if known.running:
            self.end(known, "unknown")

    @precondition(lambda self: self.having("request"))
    @rule(data=st.data(), answer=st.sampled_from(["once", "always", "deny"]))
    def answer(self, data, answer):
        self.give(self.pick(data, "request"), answer)

    def give(self, known, answer):
        if answer == "always" and (
            known.grant or answer not in self.project.approvals.show(known.request)["offers"]
        ):
            answer = "once"
        known.grant = self.project.approvals.answer(known.request, answer).get("grantId") or known.grant
        known.request, known.answer = None, answer

    @precondition(lambda self: self.having("grant"))
    @rule(data=st.data())
    def revoke(self, data):
        known = self.pick(data, "grant")
        self.project.grants.revoke(known.grant)
        known.grant, known.answer = None, None if known.answer == "always" else known.answer

    @precondition(lambda self: self.having("running"))
    @rule(data=st.data(), outcome=st.sampled_from(["unknown", "completed", "failed"]))
    def finish(self, data, outcome):
        self.end(self.pick(data, "running"), outcome)

    def end(self, known, outcome):
        op, run, ending, future = known.running
        ending.put(outcome)
        assert self.news.get(timeout=60) is None
        codes = {"completed": None, "failed": "FAILED", "unknown": "OUTCOME_UNKNOWN"}
        assert getattr(future.result(), "code", None) == codes[outcome]
        known.running, known.unknown = None, (op, run) if outcome == "unknown" else None
        self.outcomes[op] = outcome

    @precondition(lambda self: self.having("unknown"))
    @rule(data=st.data(), happened=st.booleans())
    def resolve(self, data, happened):
        known = self.pick(data, "unknown")
        (op, run), known.unknown = known.unknown, None
        self.project.operations.resolve(op, happened)
        self.outcomes[op] = "completed" if happened else "failed"
        known.done_in |= {run} if happened else set()

    @invariant()
    def the_store_agrees(self):
        listed = self.project.operations.list(limit=len(self.outcomes) + 1)
        assert {op["id"]: op["outcome"] for op in listed if op["subject"] == self.subject} == self.outcomes
        asked = {each["id"] for each in self.project.approvals.list()}
        assert asked == {self.known[call].request for call in self.having("request")}

    def teardown(self):
        for call in self.having("running"):
            self.end(self.known[call], "completed")
        for request in self.project.approvals.list():
            self.project.approvals.deny(request["id"])


def test_any_order_of_calls_answers_outcomes_and_settlements(project, engine):
    seen = set()
    examples = 20 if engine == "sqlite" else 6
    run_state_machine_as_test(
        lambda: Calls(project, seen),
        settings=settings(
            max_examples=examples, stateful_step_count=50, derandomize=True, database=None, deadline=None
        ),
    )
    assert seen >= {"RUNS", "PENDING", "OUTCOME_UNKNOWN"}
    assert project.record.verify()["ok"]
