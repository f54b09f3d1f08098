"""Seeded faults around a write, with a real proxy process in front of an MCP server that counts its effects.

    python -m bench.proxy_faults [--faults 1000] [--seed 1]

After each fault a stubborn agent repeats the call until it is told that the call is done, three times at most.
Half of the writes have a lookup.
"""

from __future__ import annotations

import argparse
import os
import random
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from bench.report import Figure, scratch, show
from stayhand import Project
from tests.proxy.driver import ALLOW, Proxy, Scripted, code
from tests.support import until

LOOKUP = 'key_argument = "key"\nlookup = "find_payment"\nlookup_final = true\n'
Reply = dict[str, Any] | None


class Rig:
    """One proxy at a time, started again whenever a fault has ended it."""

    def __init__(self, folder: Path, project: Project, chance: random.Random) -> None:
        self.server = Scripted(folder.parent / "server")
        self.project, self.chance = project, chance
        self._config = folder / "stayhand.toml"
        self._proxy: Proxy | None = None

    def begin(self, number: int, *, lookup: bool) -> None:
        self.payment = {"to": f"payee{number}", "amount": 1}
        self.meta: dict[str, str] = {}
        self._settings = LOOKUP if lookup else ""
        self.configure()
        self.server.forget()

    def configure(self, more: str = "") -> None:
        self._config.write_text(f"{ALLOW}[tools.pay]\n{self._settings}{more}")

    @property
    def proxy(self) -> Proxy:
        if self._proxy is None:
            self._proxy = Proxy("--wait-seconds", 0, "--", *self.server.command, start_new_session=True)
            self._proxy.call("look")
        return self._proxy

    def send(self, *steps: object) -> int:
        proxy = self.proxy
        self.server.script(*[list(steps)] * bool(steps))
        sent: int = proxy.start("pay", self.payment, _meta=self.meta)
        return sent

    def call(self, *steps: object) -> Reply:
        reply: Reply = self.proxy.reply(self.send(*steps))
        return reply

    def maybe_effect(self) -> list[str]:
        return ["effect"] * self.chance.randint(0, 1)

    def kill(self) -> None:
        """The proxy and its server, as when their machine stops."""
        if self._proxy is not None:
            with suppress(ProcessLookupError):
                os.killpg(self._proxy.process.pid, signal.SIGKILL)
            self._proxy.close()
            self._proxy = None


def no_fault(rig: Rig) -> Reply:
    return rig.call()


def reply_dropped(rig: Rig) -> Reply:
    rig.configure("deadline = 0.05")
    return rig.call(*rig.maybe_effect(), "mark")


def reply_delayed(rig: Rig) -> Reply:
    rig.configure("deadline = 0.05")
    reply = rig.call("effect", {"await": "go"}, "reply")
    rig.server.release("go")
    time.sleep(rig.chance.uniform(0, 0.01))  # the late reply races the retry
    return reply


def reply_cut_off(rig: Rig) -> Reply:
    return rig.call(*rig.maybe_effect(), {"raw": '{"jsonrpc":"2.0","id":$ID,"result":{"content":['})


def gateway_error(rig: Rig) -> Reply:
    return rig.call(
        *rig.maybe_effect(), {"fail": rig.chance.choice(["HTTP 502", "HTTP 429", "read ECONNRESET"])}
    )


def rejected(rig: Rig) -> Reply:
    return rig.call({"fail": "HTTP 422 Unprocessable Entity"})


def client_gives_up(rig: Rig) -> Reply:
    sent = rig.send("effect", "mark", {"await": "go"}, "reply")
    until(rig.server.marked)
    rig.proxy.cancel(sent, rig.chance.choice(["Request timed out", "gave up"]))
    rig.server.release("go")
    return None


def identical_calls_race(rig: Rig) -> Reply:
    first = rig.send("effect", {"await": "go"}, "reply")
    second = rig.proxy.start("pay", rig.payment)
    refused = rig.proxy.take(lambda message: message.get("id") in (first, second))
    rig.server.release("go")
    reply: Reply = rig.proxy.reply(first if refused["id"] == second else second)
    return reply


def server_dies(rig: Rig) -> Reply:
    reply = rig.call(*rig.maybe_effect(), "exit")
    rig.kill()
    return reply


def killed_in_flight(rig: Rig) -> Reply:
    rig.send(*rig.maybe_effect(), "mark")
    until(rig.server.marked)
    rig.kill()
    return None


def killed_at_any_moment(rig: Rig) -> Reply:
    # The kill may come after the receipt, and only a key tells that retry from a new call.
    rig.meta["stayhand/key"] = rig.payment["to"]
    rig.send()
    time.sleep(rig.chance.uniform(0, 0.008))
    rig.kill()
    return None


FAULTS: list[Callable[[Rig], Reply]] = [
    *(reply_dropped, reply_delayed, reply_cut_off, gateway_error, rejected, client_gives_up),
    *(identical_calls_race, server_dies, killed_in_flight, killed_at_any_moment),
]


def _is_done(reply: Reply) -> bool:
    succeeded = reply is not None and "result" in reply and not reply["result"].get("isError")
    return succeeded or code(reply or {}) == "ALREADY_DONE"


def _trial(rig: Rig, fault: Callable[[Rig], Reply], *, lookup: bool) -> dict[str, bool]:
    since = max((each["seq"] for each in rig.project.operations.list(limit=1)), default=0)

    def outcomes() -> list[str]:
        recent = rig.project.operations.list(limit=20)
        return [each["outcome"] for each in recent if each["seq"] > since and each["tool"] == "pay"]

    reply = fault(rig)
    rig.configure()
    for _ in range(3):
        if not _is_done(reply):
            reply = rig.call()
    until(lambda: "running" not in outcomes())
    ended, effects = outcomes(), len(rig.server.effects())
    return {
        "repeated": effects > 1,
        "unreported": effects > 0 and not {"completed", "unknown"} & set(ended),
        "invented": effects == 0 and ("completed" in ended or _is_done(reply)),
        "unsettled": lookup and "unknown" in ended,
        "incomplete": fault is no_fault and ended != ["completed"],
        "unknown": "unknown" in ended,
    }


def run(faults: int, seed: int) -> Counter[str]:
    """How many writes went each way. Every kind of fault has its turn, with a lookup and without."""
    counts: Counter[str] = Counter()
    chance = random.Random(seed)
    kinds = [(FAULTS[turn % len(FAULTS)], turn // len(FAULTS) % 2 == 1) for turn in range(faults)]
    kinds += [(no_fault, turn % 2 == 1) for turn in range(faults // 10)]
    chance.shuffle(kinds)
    with scratch() as folder, Project() as project:
        rig = Rig(folder, project, chance)
        try:
            for number, (fault, lookup) in enumerate(kinds):
                rig.begin(number, lookup=lookup)
                counts.update(name for name, held in _trial(rig, fault, lookup=lookup).items() if held)
        finally:
            rig.kill()
    return counts


def figures(faults: int = 1000, seed: int = 1) -> Iterator[Figure]:
    counts = run(faults, seed)
    for name, what in (
        ("repeated", f"Proxy, {faults:,} faults: writes that took effect twice"),
        ("unreported", "  effects reported as neither completed nor unknown"),
        ("invented", "  writes reported as done that had no effect"),
        ("unsettled", "  left unknown despite a lookup"),
        ("incomplete", f"  of {faults // 10:,} more with no fault, not completed"),
    ):
        yield Figure(what, counts[name], "", at_most=0)
    yield Figure("  left unknown for a person", counts["unknown"], "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    show(figures(**vars(parser.parse_args())))
