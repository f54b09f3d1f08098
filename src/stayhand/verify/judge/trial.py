"""What the judges share: the patch, what was read from it, a suite for each tree, and the findings so far."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from stayhand.verify.findings import BLOCK, finding
from stayhand.verify.patch.changes import Patch
from stayhand.verify.policy import Policy
from stayhand.verify.result import Claim, Difference, Finding, HiddenTests, Oracle, Survivor
from stayhand.verify.run import trees
from stayhand.verify.run.cache import Cache, digest
from stayhand.verify.run.results import Result
from stayhand.verify.run.runner import Runner
from stayhand.verify.run.suite import Suite, Timings
from stayhand.verify.run.trees import Trees


@dataclass
class Evidence:
    """Filled in as the runs end, so that a verification that is cut short still reports what it had."""

    findings: list[Finding] = field(default_factory=list)
    regressions: dict[str, Result] = field(default_factory=dict)
    flaky: set[str] = field(default_factory=set)
    already_red: list[str] = field(default_factory=list)
    proofs: dict[str, tuple[Oracle, Result]] = field(default_factory=dict)  # With the baseline's result.
    claims: list[Claim] = field(default_factory=list)
    lines: dict[str, dict[int, bool]] = field(default_factory=dict)  # Whether each changed line ran.
    mutants: int = 0
    killed: int = 0
    survivors: list[Survivor] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    hidden: HiddenTests | None = None
    tests_ran: int = 0
    tests_passed: int = 0

    def find(
        self,
        kind: str,
        message: str,
        path: str | None = None,
        line: int | None = None,
        tests: Sequence[str] = (),
    ) -> None:
        self.findings.append(finding(kind, message, path, line, tests))

    def __add__(self, other: Evidence) -> Evidence:
        """Of two runners. Each was held to the floors by itself, so the stricter verdict stands."""
        total = Evidence()
        for name, mine in vars(self).items():
            theirs = getattr(other, name)
            if mine and theirs:
                mine = mine | theirs if isinstance(mine, dict | set) else mine + theirs
            setattr(total, name, mine or theirs)
        return total

    @property
    def is_refuted(self) -> bool:
        """Blocked by something that no person should be asked to accept."""
        return any(found.effect == BLOCK and not found.reviewable for found in self.findings)

    @property
    def coverage(self) -> float | None:
        ran = [covered for lines in self.lines.values() for covered in lines.values()]
        return sum(ran) / len(ran) if ran else None

    @property
    def strength(self) -> float | None:
        tried = self.killed + len(self.survivors)
        return self.killed / tried if tried else None


class Trial:
    def __init__(
        self,
        patch: Patch,
        policy: Policy,
        runner: Runner,
        evidence: Evidence,
        cache: Cache,
        may_change: Callable[[str], bool],
        with_hidden: bool,
    ) -> None:
        self.patch, self.policy, self.evidence, self.runner = patch, policy, evidence, runner
        self.may_change = may_change
        self.scripts: set[str] = set()  # Source that the floors do not apply to.

        def lay_out() -> Trees:
            self.trees = trees.build(patch, runner.clock.check, with_hidden)
            return self.trees

        self.reading = runner.read(lay_out)
        self.probes = self.reading["probes"]
        changes = [(change.path, change.after, trees.is_oracle(change)) for change in patch.changes.values()]
        # The oracle watches for reads of the changed data, so the names of that count for it too.
        code = digest(
            patch.layout.name,
            [
                (path, None if is_test else entry)
                for path, entry, is_test in changes
                if not (is_test and patch.layout.is_code(path))
            ],
        )
        whole = digest(patch.layout.name, changes)
        old_tests, new_tests = Timings(policy.hang_seconds), Timings(policy.hang_seconds)
        self.baseline = Suite(runner, "baseline", old_tests, cache, patch.layout.name)
        self.oracle = Suite(runner, "oracle", old_tests, cache, code)
        self.patched = Suite(runner, "patch", new_tests, cache, whole)
        self.proof = Suite(runner, "proof", new_tests, cache, whole)

    def acts_at_import(self, suite: Suite) -> bool:
        """Whether changed code ran while the tests were imported, or is cached: any test may then feel it."""
        if "coverage" not in self.runner.abilities:
            return True
        early = (self.probes[number] for number in suite.first.import_hits)
        return any(not probe["inert"] for probe in early) or any(probe["cached"] for probe in self.probes)
