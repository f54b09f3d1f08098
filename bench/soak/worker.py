"""One process of the soak. It notes what really happened in a journal of its own, apart from Stayhand."""

from __future__ import annotations

import json
import logging
import os
import random
import time
from pathlib import Path
from typing import Any, NamedTuple

import stayhand
from stayhand.core.errors import StayhandError, StoreError

MAX_PENDING = 8
PAYMENTS_PER_RUN = 20
_STEPS_PER_RUN = 80
_WIRES = 6  # so few that processes race for the same approval
_FAULTS = ("[STORE_", "[SERVER_")
_MIX = {
    "read": 30,
    "pay": 26,
    "send": 8,
    "wire": 6,
    "answer": 10,
    "settle": 1,
    "add": 8,
    "claim": 5,
    "done": 6,
}


def budget(steps: int) -> int:
    """A cap on all payments that runs out late in the soak."""
    return steps * 6 // 10


def config(steps: int) -> str:
    return f"""
[[rule]]
decision = "allow"

[[rule]]
tool = "wire"
decision = "ask"

[[cap]]
name = "budget"
tool = "pay"
per = "day"
sum = "amount"
max = {budget(steps)}

[[cap]]
tool = "pay"
per = "run"
max = {PAYMENTS_PER_RUN}

[limits]
mode = "enforce"
max_pending = {MAX_PENDING}
"""


class Seat(NamedTuple):
    """A place in the soak, which a new process takes over when the last is killed."""

    journal: Path
    agent: str
    steps: int
    keys: int  # how many different operation keys there are
    env: dict[str, str]  # STAYHAND_URL and STAYHAND_TOKEN, for one that works through the server

    @property
    def progress(self) -> Path:
        """A file with one byte for each step done."""
        return self.journal.with_suffix(".steps")


class Worker:
    def __init__(self, seat: Seat) -> None:
        os.environ.update(seat.env)
        logging.disable()
        self._seat, self._random = seat, random.Random()
        self._journal, self._progress = (
            os.open(path, os.O_WRONLY | os.O_APPEND) for path in (seat.journal, seat.progress)
        )
        self._project = project = stayhand.Project()
        self._run = ""
        self._read = project.tool(self._fetch, name="read", effect="read")
        self._pay, self._send, self._wire = (self._write(name) for name in ("pay", "send", "wire"))

    def work(self) -> None:
        kinds = [kind for kind in _MIX if not (self._seat.env and kind in ("answer", "settle"))]
        weights = [_MIX[kind] for kind in kinds]
        while (left := self._seat.steps - self._seat.progress.stat().st_size) > 0:
            try:
                with self._project.run(self._seat.agent, "Pay the invoices") as run:
                    self._run, self._actor = (
                        run.id,
                        self._project.actor(self._seat.agent)._replace(run=run.id),
                    )
                    for kind in self._random.choices(kinds, weights, k=min(left, _STEPS_PER_RUN)):
                        self._step(kind)
            except StoreError:
                time.sleep(0.2)

    def _step(self, kind: str) -> None:
        """A step that met an outage does not count."""
        try:
            result = getattr(self, kind)()
        except StayhandError as error:
            result = stayhand.Refusal(f"[{error.code}]", error.code)
        if isinstance(result, stayhand.Refusal):
            if any(fault in result for fault in _FAULTS):
                self._note("outage")
                time.sleep(0.2)
                return
            capped = "pass the cap" in result
            self._note("refused", code="CAP" if capped else result.code, why=None if capped else result[:400])
        os.write(self._progress, b".")

    def _note(self, what: str, **facts: Any) -> None:
        os.write(self._journal, json.dumps({"what": what, **facts}).encode() + b"\n")

    # The tools

    def _fetch(self, page: int) -> str:
        self._note("ran", tool="read", op=stayhand.operation_id())
        return f"Invoice {page} is due. Questions go to billing{page}@example.com."

    def _write(self, name: str) -> Any:
        def write(to: str, amount: int = 0) -> str:
            self._note("ran", tool=name, op=stayhand.operation_id(), to=to, amount=amount, run=self._run)
            if name == "send" and self._random.random() < 0.1:
                raise TimeoutError  # after its effect
            return "ok"

        return self._project.tool(write, name=name, target=["to"], wait=0.3 if name == "wire" else False)

    # The steps

    def read(self) -> object:
        return self._read(self._random.randrange(1000))

    def pay(self) -> object:
        return self._pay(os.urandom(8).hex(), self._random.randint(1, 5))

    def send(self) -> object:
        key = f"letter-{self._random.randrange(self._seat.keys)}"
        with stayhand.operation_key(key):
            return self._send(key)

    def wire(self) -> object:
        return self._wire(f"{self._seat.agent} account-{self._random.randrange(_WIRES)}")

    def answer(self) -> None:
        if waiting := self._project.approvals.list(limit=5):
            request, answer = self._random.choice(waiting), self._random.choice(["once"] * 4 + ["deny"])
            self._project.approvals.answer(request["id"], answer)
            self._note("acknowledged", about=request["id"], fact=answer)

    def settle(self) -> None:
        for operation in self._project.operations.list(unknown=True, limit=3):
            self._project.operations.resolve(operation["id"], happened=True)
            self._note("acknowledged", about=operation["id"], fact="completed")

    def add(self) -> None:
        self._moved(self._project.tasks.add("Check an invoice", actor=self._actor))

    def claim(self) -> None:
        self._moved(self._project.tasks.claim(actor=self._actor))

    def done(self) -> None:
        if held := self._project.tasks.list(state="IN_PROGRESS", agent=self._seat.agent, actor=self._actor):
            self._moved(
                self._project.tasks.done(self._random.choice(held)["id"], "Checked", actor=self._actor)
            )

    def _moved(self, task: dict[str, Any]) -> None:
        self._note("acknowledged", about=task["id"], fact=task["state"])
