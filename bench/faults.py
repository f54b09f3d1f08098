"""Seeded faults around a guarded write: killed processes, lost and late replies, errors and races.

Each trial makes one payment at a real HTTP service, injects a fault, and lets the agent retry as agents do.
The service's own count of effects is the truth. The same faults without Stayhand are the control.
"""

from __future__ import annotations

import random
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import stayhand
from bench.bank import Bank, Trouble
from bench.payer import STEPS, Payer
from bench.report import Figure, scratch, show

CONFIG = '[[rule]]\ntool = "pay"\ndecision = "allow"\n'
TOOLS = ("plain", "lookup", "idempotent")
TROUBLES = {
    "request lost": Trouble(reply="drop"),
    "reply lost": Trouble(effect="at once", reply="drop"),
    "reply cut off": Trouble(effect="at once", reply="cut"),
    "reply delayed": Trouble(effect="at once", reply="hold"),
    "request delayed": Trouble(effect="late", reply="hold"),
    "503 before the effect": Trouble(503),
    "500 after the effect": Trouble(500, "at once"),
    "429": Trouble(429),
    "422": Trouble(422),
}
FAULTS = (*TROUBLES, *["kill"] * 6, "race", "race", "plan killed, then raced", "plan raced")
WRONGS = (
    "ran twice",
    "effect reported as neither completed nor unknown",
    "reported completed without an effect",
    "stayed unknown despite a lookup",
    "never completed",
)


class Trials:
    def __init__(self, project: stayhand.Project, bank: Bank, payer: Payer) -> None:
        self._project, self._bank, self._payer = project, bank, payer
        self._count = 0
        self.seen: Counter[str] = Counter()  # each of WRONGS, and each code that a first call ended with

    def job(self, tool: str, **more: Any) -> dict[str, Any]:
        self._count += 1
        return {"url": self._bank.url, "tool": tool, "ref": f"ref{self._count}x", **more}

    def points(self, tool: str) -> int:
        """At how many points a call can be killed."""
        return int(self._payer.run(self.job(tool, kill_at=None))["points"])

    def trial(self, job: dict[str, Any], fault: str | None = None, kill_at: int | None = None) -> str:
        code = self._inject(job, fault, kill_at)
        self.seen[code] += 1
        if job["tool"] == "plan":
            self._resume(job)
        elif job["tool"] == "unguarded":
            if code != "OK":
                self._payer.run(job)
            self._bank.release(job["ref"])
            self.seen["ran twice"] += self._bank.effects[job["ref"]] > 1
        else:
            self._retry(job)
        return code

    def _inject(self, job: dict[str, Any], fault: str | None, kill_at: int | None) -> str:
        bank, payer, ref = self._bank, self._payer, job["ref"]
        if fault == "race":
            bank.trouble(ref, Trouble(effect="at once", reply="hold"))
            payer.start(job, copies=2)
            code = str(payer.answer()["code"])
            bank.release(ref)
            payer.answer()
            return code
        if fault == "plan raced":
            return "NOT_STARTED"
        if fault in TROUBLES:
            bank.trouble(ref, TROUBLES[fault])
            held = TROUBLES[fault].reply == "hold"
            code = str(payer.run({**job, "timeout": 0.25} if held else job)["code"])
            bank.await_request(ref)
            return code
        return str(payer.run(job if kill_at is None else {**job, "kill_at": kill_at})["code"])

    def _outcomes(self, ref: str) -> dict[str, str]:
        return {
            op["id"]: op["outcome"] for op in self._project.operations.list(limit=20) if op["subject"] == ref
        }

    def _retry(self, job: dict[str, Any]) -> None:
        bank, ref = self._bank, job["ref"]
        # Without an operation key, a completed call that is made again is meant to run again.
        if job.get("keyed") or "completed" not in self._outcomes(ref).values():
            self._payer.run(job)
        bank.release(ref)
        outcomes = self._outcomes(ref)
        effects, reported = bank.effects[ref], Counter(outcomes.values())
        self.seen[WRONGS[1]] += effects > reported["completed"] + reported["unknown"]
        self.seen[WRONGS[2]] += effects < reported["completed"]
        self.seen[WRONGS[3]] += job["tool"] != "plain" and "unknown" in reported
        for op in (op for op, outcome in outcomes.items() if outcome == "unknown"):
            self._project.operations.resolve(op, bank.look_up(op))  # a person reads the bank's statement
            self._payer.run(job)
        self._count_effects([ref])

    def _resume(self, job: dict[str, Any]) -> None:
        self._payer.start(job, copies=2)
        codes = [self._payer.answer()["code"] for _ in range(2)]
        if "OK" not in codes:  # each may have met a step that the other was running
            self._payer.run(job)
        self.seen[WRONGS[3]] += "unknown" in self._outcomes(job["ref"]).values()
        self._count_effects([job["ref"] + step for step in STEPS])

    def _count_effects(self, refs: list[str]) -> None:
        self.seen[WRONGS[0]] += any(self._bank.effects[ref] > 1 for ref in refs)
        self.seen[WRONGS[4]] += any(self._bank.effects[ref] == 0 for ref in refs)

    def seeded(self, seeds: Iterable[int], *, guarded: bool = True) -> None:
        points = {tool: self.points(tool) for tool in ((*TOOLS, "plan") if guarded else ("unguarded",))}
        for seed in seeds:
            chance = random.Random(seed)
            fault = chance.choice([each for each in FAULTS if guarded or not each.startswith("plan")])
            tool = "plan" if fault.startswith("plan") else chance.choice(TOOLS) if guarded else "unguarded"
            job = self.job(tool, keyed=chance.random() < 0.5, run=chance.choice([None, f"run{seed}"]))
            self.trial(job, fault, chance.randrange(points[tool]) if "kill" in fault else None)


@contextmanager
def trials(project: stayhand.Project) -> Iterator[Trials]:
    """Trials in the current folder's project, which needs `CONFIG`."""
    with Payer() as payer, Bank() as bank:
        yield Trials(project, bank, payer)


def figures(count: int = 1000) -> Iterator[Figure]:
    with scratch(CONFIG), stayhand.Project() as project, trials(project) as each:
        clean = [each.trial(each.job(TOOLS[place % 3])) for place in range(count // 10)]
        share = 100 * clean.count("OK") / len(clean)
        yield Figure("Writes with no fault that complete", share, "%", f"of {len(clean)}", at_least=100)
        each.seen.subtract(clean)
        each.seeded(range(count))
        endings = ", ".join(f"{n} {code}" for code, n in each.seen.most_common() if n and code not in WRONGS)
        yield Figure("Seeded faults", count, "", f"first call: {endings}")
        for wrong in WRONGS:
            yield Figure(f"  {wrong}", each.seen[wrong], "", at_most=0)
        each.seen.clear()
        each.seeded(range(count, count + count // 10), guarded=False)
        yield Figure("Control, without Stayhand: ran twice", each.seen[WRONGS[0]], "", f"of {count // 10}")


def main() -> None:
    show(figures(*map(int, sys.argv[1:2])))


if __name__ == "__main__":
    main()
