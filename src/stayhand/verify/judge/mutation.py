"""Would the tests notice if the changed lines were wrong?

A mutant counts as killed only when the same tests, in the same order and the same kind of process, pass without
it. So a test that needs an earlier one, or that cannot live in a fork, never kills anything by accident.
"""

from __future__ import annotations

import threading
import zlib
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from itertools import takewhile
from typing import NamedTuple

from stayhand.core.text import counted
from stayhand.verify.findings import listed, percent
from stayhand.verify.judge.trial import Trial
from stayhand.verify.patch.changes import Change
from stayhand.verify.result import Survivor
from stayhand.verify.run import trees
from stayhand.verify.run.messages import Mutant, Order
from stayhand.verify.run.results import COLLECTION, FAILING, Run, file_of
from stayhand.verify.run.suite import SLOWDOWN, Suite

_SPARE_CPU_SECONDS = 0.5
_SPARE_SECONDS = 3
_MAX_EQUIVALENT = 2
_WORTH_A_START = 4  # Mutants that take as long as starting one more process that reloads its tests.
_SHOWN = 900


class _NotAlone(Exception):
    """The tests touch something outside their process, which a mutant beside this one could be touching too."""


class _Invalid(Exception):
    """The mutant does not compile, so it says nothing of the tests."""


class _Hunter:
    """Sets the tests of one tree on mutants."""

    def __init__(
        self, trial: Trial, suite: Suite, tests: list[str], is_hollow: Callable[[str], bool]
    ) -> None:
        self.trial, self.suite, self.first = trial, suite, suite.first
        self.tests = [
            test
            for test in tests
            if (result := self.first.results[test]).status == "passed"
            and not (result.hollow or is_hollow(test))
        ]
        # Each run loads its files of tests afresh. So any mutant can go into one, and fewer runs beat smaller ones.
        self.reloads = "reloads" in self.first.signals
        self.trusted = set(self.tests)
        self.killers: set[str] = set()
        self.distrusted: set[str] = set()
        self.controls: list[tuple[bool, list[str]]] = []
        self.slowest = max((result.seconds for result in self.first.results.values()), default=0)
        # Running all of a quick suite costs less than starting a second process.
        seconds = self.first.collection_seconds + sum(
            result.seconds for result in self.first.results.values()
        )
        self.is_quick = seconds < 1
        self.lock = threading.Lock()

    def kills(self, mutant: Mutant | Change, alone: bool) -> bool:
        """A changed file's mutant is the baseline's version of it."""
        if isinstance(mutant, Change):
            # One test may load it for all the others.
            readers = set(self.first.readers(mutant.path))
            stages = [[test for test in self.tests if test in readers], self.tests if readers else []]
            return any(self._hunt(mutant, tests, True, alone) for tests in stages)
        number = mutant["probe"]
        everywhere = number in self.first.import_hits or self.trial.probes[number]["cached"]
        is_early = everywhere or number in self.first.afar or not mutant["function"]
        fresh = not self.suite.forks or (is_early and not self.reloads)
        covering = [test for test in self.tests if number in self.first.results[test].hits]
        known = self.killers.union(self.trial.evidence.proofs)
        likely = [test for test in (self.tests if everywhere else covering) if test in known]
        if self.reloads:
            likely = _by_file(self.tests if everywhere else covering, likely)
        elif len(covering) <= 2 * len(likely) + 5 and not everywhere:
            likely = []  # Not worth a run of their own.
        stages = [likely, covering, self.tests if everywhere else []]
        tried: set[str] = set()
        for stage in stages[2:] if everywhere and self.is_quick else stages:
            tests = [test for test in stage if test not in tried]
            tried.update(tests)
            if self._hunt(mutant, tests, fresh, alone):
                return True
        return False

    def _hunt(self, mutant: Mutant | Change, tests: list[str], fresh: bool, alone: bool) -> bool:
        in_order = False
        while tests := [test for test in tests if in_order or test in self.trusted]:
            run = self._run(tests, fresh, alone, mutant)
            if run.hung:  # It may only have been the machine that stalled.
                run = self._run(tests, fresh, alone, mutant)
            if "invalid" in run.signals:
                raise _Invalid
            if "needs_fresh" in run.signals:
                fresh = True
                continue
            killer = self._killer(run, tests)
            if killer is None:
                return False
            selection = tests[: tests.index(killer) + 1]
            if self._passes_unmutated(selection, tests, fresh, alone, "side_effect" in run.signals):
                self.killers.add(killer)
                return True
            if not fresh:
                fresh = True
            elif not in_order:
                in_order = True
                tests = [
                    test for test in self.suite.up_to(tests) if test not in self.trial.evidence.already_red
                ]
            else:
                self.trusted.discard(killer)
                self.distrusted.add(killer)
                tests = [test for test in tests if test != killer]
        return False

    def _killer(self, run: Run, tests: list[str]) -> str | None:
        for test in run.having(*FAILING):
            if test in self.trusted and not run.results[test].hollow:
                return test
        broken = run.uncollected.keys() - self.first.uncollected.keys()
        unimported = (
            test for test in tests if run.collected is None or COLLECTION in broken or file_of(test) in broken
        )
        return next((test for test in unimported if test in self.trusted), None)

    def _passes_unmutated(
        self, tests: list[str], among: list[str], fresh: bool, alone: bool, again: bool
    ) -> bool:
        """`again`: the mutant's run may have damaged the tree, so an earlier answer will not do."""
        with self.lock:
            if again or not any(
                way == fresh and known[: len(tests)] == tests for way, known in self.controls
            ):
                # The rest of the last file costs little more, and may answer for the next mutant.
                rest = _by_file(among[len(tests) :], tests[-1:]) if self.reloads else []
                passed = set(self._run(tests + rest, fresh, alone).having("passed"))
                if tests[-1] not in passed:
                    return False
                self.controls.append((fresh, tests + list(takewhile(passed.__contains__, rest))))
            return True

    def _run(self, tests: list[str], fresh: bool, alone: bool, mutant: Mutant | Change | None = None) -> Run:
        results = self.first.results
        usual = {test: results[test].seconds if test in results else self.slowest for test in tests}
        # The first test pays for the imports and the shared fixtures that another one paid for before.
        usual[tests[0]] += self.slowest / SLOWDOWN
        usual[COLLECTION] = self.first.collection_seconds
        limits = {test: _SPARE_CPU_SECONDS + SLOWDOWN * seconds for test, seconds in usual.items()}
        order: Order = {"hunt": True, "cpu_seconds": limits, "confined": True}
        swapped: AbstractContextManager[None] = nullcontext()
        if isinstance(mutant, Change):
            order["put_back"], swapped = (
                mutant.path,
                trees.put_back(mutant, getattr(self.trial.trees, self.suite.side)),
            )
        elif mutant:
            order["mutant"] = mutant
        with swapped:
            run = self.suite.run(
                tests,
                order,
                fresh=fresh,
                patience=lambda test, elapsed: elapsed > _SPARE_SECONDS + SLOWDOWN * usual.get(test, 0),
            )
        if "side_effect" in run.signals and not alone and not (run.complete and not run.having(*FAILING)):
            raise _NotAlone
        return run


def _by_file(tests: list[str], chosen: list[str]) -> list[str]:
    """Those that share a file with a chosen one."""
    files = set(map(file_of, chosen))
    return [test for test in tests if file_of(test) in files]


def sample(mutants: list[Mutant], most: int) -> list[Mutant]:
    """Every statement gives one mutant before any gives a second. The choice depends on the patch alone."""
    shuffled = sorted(
        mutants, key=lambda one: zlib.crc32(ascii((one["path"], one["before"], one["after"])).encode())
    )
    taken: Counter[int] = Counter()
    turns = []
    for place, mutant in enumerate(shuffled):
        taken[mutant["probe"]] += 1
        turns.append((taken[mutant["probe"]], place))
    chosen = [shuffled[place] for _, place in sorted(turns)[:most]]
    return sorted(chosen, key=lambda one: (one["path"], one["start"], one["text"]))


class Hunt(NamedTuple):
    survivors: list[Mutant]
    distrusted: list[str]  # Tests that fail without a mutant too, as we run them.


def hunt(
    trial: Trial,
    witnesses: dict[Suite, list[str]],
    ran: set[int],
    data: list[Change],
    is_hollow: Callable[[str], bool],
    progress: Callable[[int, int], None],
) -> Hunt:
    evidence = trial.evidence
    candidates = [mutant for mutant in trial.reading["mutants"] if mutant["probe"] in ran]
    mutants = sample(candidates, trial.policy.max_mutants)
    hunters = [
        _Hunter(trial, suite, tests, is_hollow if suite is trial.patched else lambda _: False)
        for suite, tests in witnesses.items()
    ]
    killed = _try_all(trial, mutants, hunters, progress)
    evidence.mutants = len(candidates) - (len(mutants) - len(killed)) + len(data)
    evidence.killed = sum(killed.values())
    alive = [mutants[place] for place in sorted(killed) if not killed[place]]
    evidence.survivors = [_survivor(mutant) for mutant in alive]
    unnoticed = [change for change in data if not any(hunter.kills(change, True) for hunter in hunters)]
    evidence.killed += len(data) - len(unnoticed)
    for change in unnoticed:
        added, removed = change.lines("added"), change.lines("removed")
        new, old = ("\n".join(line.text for line in lines)[:_SHOWN] for lines in (added, removed))
        line, old_line = added[0].new if added else 1, removed[0].old if removed and not added else None
        evidence.survivors.append(Survivor(change.path, line or 1, "file", new, old, old_line))
    if paths := [change.path for change in unnoticed]:
        evidence.find(
            "unnoticed_file", f"No test notices when the baseline's {listed(paths)} is put back.", paths[0]
        )
    return Hunt(alive, sorted(test for hunter in hunters for test in hunter.distrusted))


def _survivor(mutant: Mutant) -> Survivor:
    kind = "removal" if mutant["kind"] == "duplicate" else mutant["kind"]
    return Survivor(
        mutant["path"], mutant["line"], kind, mutant["before"], mutant["after"], mutant["old_line"]
    )


def check_strength(trial: Trial, found: Hunt, is_equivalent: Callable[[Mutant], bool]) -> None:
    evidence, floor = trial.evidence, trial.policy.strength_floor
    if (evidence.strength or 0) < floor and len(found.survivors) <= _MAX_EQUIVALENT:
        for mutant in filter(is_equivalent, found.survivors):
            evidence.survivors.remove(_survivor(mutant))
            evidence.mutants -= 1
            sentence = f"A mutant of {mutant['path']}:{mutant['line']} changes no answer, and is not counted."
            evidence.find("equivalent_mutant", sentence, mutant["path"], mutant["line"])
    if evidence.strength is None:
        # A fix that has no mutants, such as another default, is still told from the baseline by its proof.
        if evidence.differences and not evidence.proofs:
            first = evidence.differences[0]
            evidence.find(
                "strength_unmeasured",
                f"The changed lines have no mutants, and no test shows that {first.call} now {first.after}.",
            )
    elif evidence.strength < floor:
        tried = evidence.killed + len(evidence.survivors)
        sentence = (
            f"The tests killed {evidence.killed} of {counted(tried, 'mutant')} ({percent(evidence.strength)}), "
            f"under the floor of {percent(floor)}."
        )
        if found.distrusted and trial.runner.sandbox.covers == "invented":
            sentence += (
                f" {listed(found.distrusted)} fails in the sandbox with no mutant too, so it kills none."
            )
        evidence.find("weak_tests", sentence)


def _try_all(
    trial: Trial, mutants: list[Mutant], hunters: list[_Hunter], progress: Callable[[int, int], None]
) -> dict[int, bool]:
    """Whether each valid mutant was killed: side by side, and then one at a time where that is not safe."""
    killed: dict[int, bool] = {}
    postponed: list[int] = []
    workers = trial.policy.at_once
    if any(hunter.reloads for hunter in hunters):
        workers = min(workers, max(1, len(mutants) // _WORTH_A_START))

    def attempt(place: int, alone: bool) -> None:
        try:
            if postponed and not alone:
                raise _NotAlone
            killed[place] = any(hunter.kills(mutants[place], alone) for hunter in hunters)
        except _NotAlone:
            postponed.append(place)
        except _Invalid:
            pass

    with ThreadPoolExecutor(workers) as pool:
        try:
            for _ in pool.map(lambda place: attempt(place, workers == 1), range(len(mutants))):
                progress(len(killed), len(mutants))
        except BaseException:
            trial.runner.clock.abandoned = True
            raise
    for place in postponed:
        attempt(place, True)
        progress(len(killed), len(mutants))
    return killed
