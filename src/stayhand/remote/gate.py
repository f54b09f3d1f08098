"""The gate of a project that is on a server. `protocol.Gate` says what each method promises."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from stayhand.calls import unseen, wording
from stayhand.core.errors import InputError, StayhandError, StoreError
from stayhand.core.origins import Origin
from stayhand.core.values import Json, check_arguments
from stayhand.remote.client import PASSING, Client, Hangup, encode
from stayhand.remote.outbox import Outbox
from stayhand.remote.wire import LONGEST_WAIT_SECONDS

if TYPE_CHECKING:
    from stayhand.calls.protocol import Call, Recalled, Ruling, RunSpec, Verdict
    from stayhand.calls.upkeep import Heartbeats
    from stayhand.recovery.outcome import Outcome


class RemoteGate:
    """Whatever agent a call names, the server takes the token's."""

    def __init__(self, client: Client, home: str, marks: unseen.Marks) -> None:
        self._client, self._marks = client, marks
        self._outbox = Outbox(client, home)
        self._heartbeats: Heartbeats | None = None
        self._waiting: dict[str, Ruling] = {}
        self._in_doubt: set[str] = set()
        self._sleepers: dict[str, Hangup] = {}

    def check(self, call: Call) -> Verdict:
        check_arguments(call["args"])
        self._catch_up(call["run"])
        verdict: Verdict = self._judge("gate/check", encode({"call": call}))
        return verdict

    def before(self, call: Call) -> Ruling:
        try:
            return self._admit(call)
        except Exception as error:
            return wording.fault(call, error)

    def _admit(self, call: Call) -> Ruling:
        op = call["op"]
        waited = self._waiting.pop(op, None)
        check_arguments(call["args"])  # JSON would turn a key that is a number into text without a word
        data = encode({"call": call})
        try:
            self._outbox.flush()
            self._catch_up(call["run"])
            self._in_doubt.add(op)
            ruling: Ruling = self._client.ask("gate/before", data)
        except StoreError as error:
            if waited and error.code in PASSING:  # its request is still there, and so is any answer
                self._waiting[op] = waited
                return waited
            if op in self._in_doubt:  # the server may have let it through, unheard
                self._outbox.keep("gate/stop", self._farewell(call))
            raise
        finally:
            if op not in self._waiting:  # else its doubt lasts until the next ruling, or `stop`
                self._in_doubt.discard(op)
        if ruling["status"] == "wait":
            self._waiting[op] = ruling
        elif ruling["status"] == "run" and "detached" not in call:
            self._attend(ruling["op"])
        return ruling

    def wait(self, call: Call, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        hangup = self._sleepers[call["op"]] = Hangup()
        try:
            while not hangup.wanted.is_set():
                hold = max(0, min(deadline - time.monotonic(), LONGEST_WAIT_SECONDS))
                try:
                    if self._client.ask_once(
                        "wait", encode({"op": call["op"], "seconds": hold}), hold, hangup
                    ):
                        return True
                except StayhandError as error:
                    if error.code not in PASSING:
                        return True  # `before` will meet the same refusal, and say it
                    # At random, so that a fleet does not come back in one instant.
                    hangup.wanted.wait(min(0.25 + os.urandom(1)[0] / 256, deadline - time.monotonic()))
                if time.monotonic() >= deadline:
                    break
            return hangup.wanted.is_set()
        finally:
            self._sleepers.pop(call["op"], None)

    def stop(self, call: Call) -> None:
        self._waiting.pop(call["op"], None)
        with suppress(StayhandError):  # the missing heartbeats will say the same
            self._outbox.send("gate/stop", self._farewell(call))
        self._in_doubt.discard(call["op"])
        self._release(call["op"])
        if hangup := self._sleepers.get(call["op"]):
            hangup()

    def _farewell(self, call: Call) -> bytes:
        """`unheard` tells the server that its last ruling on the call, if it made one, never arrived."""
        brief = {"op": call["op"], "tool": call["tool"], "run": call["run"], "args": {}}
        return encode({"call": brief, "unheard": call["op"] in self._in_doubt})

    def after(self, call: Call, outcome: Outcome) -> None:
        try:
            try:
                data = encode({"call": call, "outcome": outcome})
            except InputError:  # too large, or no JSON
                data = encode({"call": call, "outcome": {**outcome, "result": None, "unseen": True}})
            self._outbox.send("gate/after", data)
        except StayhandError:
            if unseen.was_read(outcome):
                self.missed(call["run"])
            raise
        finally:
            self._release(call["op"])

    def recall(self, call: Call) -> Recalled | None:
        found: Recalled | None = self._judge("gate/recall", encode({"call": call}))
        return found

    def settle(self, call: Call, op: str, happened: bool) -> None:
        self._judge("gate/settle", encode({"call": call, "op": op, "happened": happened}))

    def open_run(self, run: RunSpec) -> None:
        self._outbox.send("gate/open_run", encode({"run": run}))

    def end_run(self, run: RunSpec) -> None:
        self._outbox.send("gate/end_run", encode({"run": run}))

    def saw(self, run: RunSpec, content: object, origin: str, trusted: bool = False) -> None:
        try:
            data = encode({"run": run, "content": content, "origin": origin, "trusted": trusted})
        except InputError:  # too large, or no JSON, as `MISSING` is not
            self._outbox.send("gate/missed", encode({"run": run["id"]}))
        else:
            self._outbox.send("gate/saw", data)

    def missed(self, run: str) -> None:
        self._marks.leave(run)

    def _catch_up(self, run: str) -> None:
        self._marks.hand_over(run, lambda: self._client.ask("gate/missed", {"run": run}))

    def pin(self, agent: str, server: str, definitions: list[Json]) -> None:
        self._outbox.send("gate/pin", encode({"server": server, "definitions": definitions}))

    def trace(self, run: str, args: Json) -> list[Origin]:
        self._catch_up(run)
        origins: list[Origin] = self._judge("gate/trace", encode({"run": run, "args": args}))
        return origins

    def _judge(self, method: str, data: bytes) -> Any:
        """Ask something whose answer depends on all that has happened so far."""
        self._outbox.flush()
        return self._client.ask(method, data)

    def _attend(self, op: str) -> None:
        if self._heartbeats is None:
            from stayhand.calls.upkeep import Heartbeats

            self._heartbeats = self._heartbeats or Heartbeats(
                lambda _, ops: self._client.ask("gate/beat", {"ops": ops})
            )
        self._heartbeats.add("", op)

    def _release(self, op: str) -> None:
        if self._heartbeats:
            self._heartbeats.discard(op)
