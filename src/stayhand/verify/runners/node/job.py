"""One run: each project's tests in turn, each in a host."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, cast

from stayhand.verify.run.command import Reporter
from stayhand.verify.run.messages import Event
from stayhand.verify.run.runner import Clock
from stayhand.verify.runners.node.events import Account, Told
from stayhand.verify.runners.node.hosts import Host


class Step(NamedTuple):
    host: Host
    order: Mapping[str, object]
    release: Callable[[Host], None] | None  # Without it the host ends with its order.


class NodeJob(Reporter):
    def __init__(self, path: str, clock: Clock, account: Account, steps: Iterator[Step]) -> None:
        super().__init__(path, account.tree, clock)
        self._account, self._steps = account, steps
        self._step: Step | None = None
        self._has_started = False
        self._advance()

    def _advance(self) -> None:
        self._step = next(self._steps, None)
        if self._step:
            self._step.host.give({**self._step.order, "events": self.path + ".events"})

    def news(self) -> list[Event]:
        if self.exited:
            return []
        step, account = self._step, self._account
        is_dead = (
            step is not None and step.host.command.status is not None
        )  # First, so that no event is missed.
        told = cast("list[Told]", super().news())
        events = [event for each in told for event in account.take(each)]
        self._has_started |= any(each["event"] == "started" for each in told)
        if any(each["event"] in ("started", "listed", "began", "ended") for each in told):
            events += account.standing()
        if step and self.exited:
            if step.release and any(each.get("reusable") for each in told):
                step.release(step.host)
            else:
                step.host.command.kill()
            if account.is_refused:
                return [*events, {"event": "refused"}]
            self._advance()
        elif step and is_dead:
            self.exited = True
            with open(step.host.log, "rb") as log, open(self.path + ".log", "ab") as own:
                own.write(log.read())
            return [*events, *(account.cut_short() if self._has_started else ())]
        self.exited = self._step is None
        return [*events, *account.finished()] if self.exited else events

    def kill(self) -> None:
        if self._step and not self.exited:
            self._step.host.command.kill()

    def output(self) -> str:
        return self._account.last_words or super().output()
