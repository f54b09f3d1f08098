"""What the judges share: the patch, what was read from it, a suite for each tree, and the findings so far."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from stayhand.core.values import Json
from stayhand.verify.findings import BLOCK, KINDS, Finding
from stayhand.verify.patch.changes import Patch
from stayhand.verify.policy import Policy
from stayhand.verify.run.results import Result
from stayhand.verify.run.runner import Died, Runner
from stayhand.verify.run.suite import Suite, Timings
from stayhand.verify.run.trees import Trees

_SOURCE_FOLDERS = ("src", "lib", "python")


@dataclass
class Evidence:
    """Filled in as the runs end, so that a verification that is cut short still reports what it had."""

    findings: list[Finding] = field(default_factory=list)
    regressions: dict[str, Result] = field(default_factory=dict)
    flaky: set[str] = field(default_factory=set)
    already_red: list[str] = field(default_factory=list)
    proofs: dict[str, tuple[str, Result]] = field(
        default_factory=dict
    )  # Whose test, and its baseline result.
    claims: list[Json] = field(default_factory=list)
    lines: dict[str, dict[int, bool]] = field(default_factory=dict)  # Whether each changed line ran.
    mutants: int = 0
    killed: int = 0
    survivors: list[Json] = field(default_factory=list)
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
        self.findings.append(Finding(kind, message, path, line, tests))

    @property
    def is_refuted(self) -> bool:
        """Blocked by something that no person should be asked to accept."""
        return any(
            KINDS[found.kind].effect == BLOCK and not KINDS[found.kind].reviewable for found in self.findings
        )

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
        self, patch: Patch, policy: Policy, runner: Runner, evidence: Evidence, lay_out: Callable[[], Trees]
    ) -> None:
        self.patch, self.policy, self.evidence, self.runner = patch, policy, evidence, runner
        probes = os.path.join(runner.workspace, "probes")
        reading = runner.start(_reading_job(patch, probes))
        trees = lay_out()
        runner.wait_until_ready()
        answers = [
            event for events in runner.follow(reading) for event in events if event["event"] == "analysis"
        ]
        if not answers:
            raise Died("the patch could not be read: " + reading.output().rpartition("\n")[2])
        self.analysis: Json = answers[0]["result"]
        self.probes: list[Json] = self.analysis["probes"]

        changed = [change.path for change in patch.having("source") if change.after]
        shared = {
            "roots": _source_roots(patch),
            "changed": changed,
            "modules": [module_of(path) for path in changed],
        }
        old, new = self.analysis["old_doctests"], self.analysis["new_doctests"]
        old_tests, new_tests = Timings(policy.hang_seconds), Timings(policy.hang_seconds)
        self.baseline = Suite(runner, trees.baseline, patch.root, old_tests, shared)
        self.oracle = Suite(
            runner, trees.oracle, patch.root, old_tests, shared | {"probes": probes, "doctests": old}
        )
        self.patched = Suite(runner, trees.patch, patch.root, new_tests, shared | {"probes": probes})
        self.proof = Suite(runner, trees.proof, patch.root, new_tests, shared | {"doctests": new})

    def acts_at_import(self, suite: Suite) -> bool:
        """Whether changed code ran while the tests were imported, or is cached: any test may then feel it."""
        early = (self.probes[number] for number in suite.first.import_hits)
        return any(not probe["inert"] for probe in early) or any(probe["cached"] for probe in self.probes)


def module_of(path: str) -> str:
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    starts = [place + 1 for place, part in enumerate(parts[:-1]) if part in _SOURCE_FOLDERS]
    return ".".join(parts[starts[0] if starts else 0 :])


def _source_roots(patch: Patch) -> list[str]:
    """Folders such as `src`, which must win over a copy of the project that is installed for good."""
    roots = set()
    for change in patch.having("source"):
        parts = change.path.split("/")[:-1]
        for depth, part in enumerate(parts, 1):
            if "/".join([*parts[:depth], "__init__.py"]) in patch.files:
                break
            if part in _SOURCE_FOLDERS:
                roots.add("/".join(parts[:depth]))
                break
    return sorted(roots)


def _reading_job(patch: Patch, probes: str) -> Json:
    def described(*roles: str) -> list[Json]:
        return [
            {
                "path": change.path,
                "old": change.former,
                "new": change.new,
                "lines": [line.new for line in change.lines("added")],
            }
            for change in patch.having(*roles)
            if change.path.endswith(".py") and change.is_text and not change.renamed
        ]

    roles = {path: patch.roles.of_path(path) for path in patch.files.keys() | patch.changes.keys()}
    roles |= {change.path: change.role for change in patch.changes.values()}
    ours = {path for path, role in roles.items() if role in ("test", "support")}
    others = {part for path in roles.keys() - ours for part in path.split("/")}
    python = [path for path in patch.files if path.endswith(".py")]
    return {
        "kind": "analyse",
        "tree": patch.snapshot,
        "probes": probes,
        "sources": described("source"),
        "tests": described("test", "support"),
        "test_files": [path for path in python if path in ours],
        "source_files": [path for path in python if roles[path] == "source"],
        # Names of files and folders that only the tests have.
        "test_names": sorted({part for path in ours for part in path.split("/")} - others),
        "new_modules": [module_of(c.path).rpartition(".")[2] for c in patch.having("source") if not c.before],
        "gone_modules": [[c.path, module_of(c.path)] for c in patch.having("source") if not c.after],
    }
