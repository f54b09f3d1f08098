"""The judge's orders, answered from whole runs of a command: at most two in each tree, one at a time."""

from __future__ import annotations

import math
import os
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from stayhand.core.errors import InputError
from stayhand.core.text import counted, visible
from stayhand.verify.findings import finding, listed
from stayhand.verify.git import SUBMODULE
from stayhand.verify.patch import worktree
from stayhand.verify.patch.changes import Patch
from stayhand.verify.result import Finding
from stayhand.verify.run import keeper, trees
from stayhand.verify.run.messages import Event, Order, Reading, Remark, empty_reading
from stayhand.verify.run.results import VANISHED, Result, Run
from stayhand.verify.run.runner import Ability, Job, Setting
from stayhand.verify.run.suite import PATIENCE_WITHOUT_A_TIME, SLOWDOWN
from stayhand.verify.run.trees import Side, Trees
from stayhand.verify.runners.junit import edits, runs, rust
from stayhand.verify.runners.junit.layout import JunitLayout
from stayhand.verify.runners.junit.naming import Named, Namer
from stayhand.verify.runners.layout import matches
from stayhand.verify.runners.node.installed import Installation

_INSTALLED = re.compile(r"(^|/)(node_modules|vendor)(/|$)")
_NAMES_WHAT_IS_MISSING = re.compile(
    r"is not (a function|a constructor|defined)|Cannot find (module|package)|does not provide an export|"
    r"undefined (local variable or )?(method|function)|uninitialized constant|has no attribute|ENOENT|"
    r"\b(NoSuch(Method|Field|File)|ClassNotFound|NoClassDefFound|FileNotFound|Import|ModuleNotFound|Name)(Error|Exception)"
)


class _Version(NamedTuple):
    """Whose code and whose tests a tree has."""

    new_code: bool
    new_tests: bool


class _Outcome(NamedTuple):
    named: Named
    trouble: str  # Why it is no whole run, if it is not.
    ending: runs.Ending


class _Answer:
    """A job that has already ended."""

    exited = True

    def __init__(self, outcome: _Outcome, side: Side, wanted: list[str] | None) -> None:
        (tests, broken), self._trouble = outcome.named, outcome.trouble
        if broken and side == "oracle":
            # A report does not say which tests a broken package held, so this is why any has vanished.
            broken = broken | {".": self._trouble}
        chosen = list(tests) if wanted is None else [test for test in wanted if test in tests]
        self._events: list[Event] = [
            {"event": "collected", "tests": list(tests), "doctests": [], "seconds": 0},
            *(Event(event="uncollected", file=place, message=why) for place, why in broken.items()),
            {"event": "selected", "tests": chosen},
        ]
        for test in chosen:
            case = tests[test]
            self._events.append(
                Event(
                    event="ended", test=test, status=case.status, seconds=case.seconds, message=case.message
                )
            )
        if not self._trouble:
            self._events.append({"event": "finished", "loaded": outcome.ending.opened})
        elif not tests and not broken:
            self._events = [{"event": "refused"}]

    def news(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def follow(self) -> Iterator[list[Event]]:
        yield self.news()

    def kill(self) -> None:
        """Nothing of it is left."""

    def output(self) -> str:
        return self._trouble


class JunitRunner:
    abilities: frozenset[Ability] = frozenset()

    def __init__(self, layout: JunitLayout, patch: Patch, setting: Setting) -> None:
        self.layout, self.patch, self.setting = layout, patch, setting
        self.clock, self.sandbox = setting.clock, setting.sandbox
        given = layout.table["command"]
        program = (given.split() if isinstance(given, str) else given)[0]
        self.about: dict[str, str | None] = {
            "path": ("/" not in program and shutil.which(program)) or program
        }
        self._prefix: list[str] = []
        if self.sandbox.covers == "all":
            needed = [*patch.repository.checkouts, patch.repository.common_dir, *os.get_exec_path()]
            self._prefix = self.sandbox.command(setting.workspace, needed)
        self._outcomes: dict[tuple[_Version, bool], _Outcome] = {}
        self._repeats: Counter[Side] = Counter()

    def wait_until_ready(self) -> None:
        """Only running the command shows whether it can run."""

    def read(self, lay_out: Callable[[], Trees]) -> Reading:
        patch = self.patch
        # What an earlier build left could stand in for code that is gone, so each tree is built afresh.
        patch.ambient, patch.borrowed = [path for path in patch.ambient if self._is_needed(path)], {}
        self._trees = lay_out()
        if self._trees.hidden:
            raise self.layout.no_hidden_tests()
        packages = (os.path.dirname(path) for path in patch.files if os.path.basename(path) == "package.json")
        installation = Installation(patch.repository, packages)
        for tree in set(filter(None, self._trees)):
            installation.lend(tree)
        self._doubts = dict(edits.doubts(patch))
        self._mixed = [change for change in patch.having("source") if change.path in self._doubts]
        # Read before any run can dirty the snapshot.
        self._test_files = {is_new: dict(self._holding_tests(is_new)) for is_new in (False, True)}
        unmet: list[Remark] = [
            {"path": change.path, "line": 1, "message": "changes dependencies, which cannot be checked here"}
            for change in patch.concerning("dependencies")
            if "checks" not in change.concerns
        ]
        return empty_reading() | {"unread_tests": self._doubts, "unmet": unmet}

    def _is_needed(self, ambient: str) -> bool:
        entry, named = self.patch.files.get(ambient.rstrip("/")), self.layout.ignored
        return bool(
            _INSTALLED.search(ambient)
            or matches(ambient, named)
            or any(glob.startswith(ambient) for glob in named)
            or (entry and entry.mode == SUBMODULE)
            or worktree.is_environment(os.path.join(self.patch.repository.top, ambient))
        )

    def _holding_tests(self, is_new: bool) -> Iterator[tuple[str, bytes]]:
        patch = self.patch
        for path in filter(self.layout.is_code, patch.files if is_new else patch.baseline.files):
            role = self.layout.of_path(path)
            if role == "test" or path.endswith(rust.SUFFIX):
                data = (
                    patch.changes[path].new if is_new and path in patch.changes else patch.read_baseline(path)
                )
                if role == "test" or rust.TEST_MARK.search(data):
                    yield path, data if role != "source" else rust.split(data).tests or data

    def start(self, side: Side, order: Order, kept: Job | None = None) -> Job:
        """Repeats take turns between a second run and the first, which is enough to see a test that differs."""
        self._repeats[side] += not order.get("keep")
        is_second = not order.get("keep") and self._repeats[side] % 2 == 1
        return _Answer(self._outcome(side, is_second), side, order.get("tests"))

    def _outcome(self, side: Side, is_second: bool) -> _Outcome:
        changes_code = not all(map(trees.is_oracle, self.patch.changes.values()))
        version = _Version(side in ("oracle", "patch") and changes_code, side in ("patch", "proof"))
        if (version, is_second) not in self._outcomes:
            self._outcomes[version, is_second] = self._run(side, version)
        return self._outcomes[version, is_second]

    def _run(self, side: Side, version: _Version) -> _Outcome:
        limit = math.inf
        if any(version):
            patience = self.setting.policy.hang_seconds * (
                PATIENCE_WITHOUT_A_TIME if version.new_tests else 1
            )
            usual = self._outcome("baseline", False)
            # A baseline that broke off says nothing of how long the tests take.
            limit = math.inf if usual.trouble else patience + SLOWDOWN * usual.ending.seconds
        tree: str = getattr(self._trees, side)
        for change in self._mixed:
            if change.after if version.new_code else change.before:
                code, tests = (change.new if is_new else change.former for is_new in version)
                trees.write(tree, change.path, code if code is tests else rust.with_tests_of(code, tests))
        ending = runs.run(self.layout, self.setting, self._prefix, tree, list(self.patch.changes), limit)
        if ending.status == keeper.NOT_STARTED and not any(version):
            raise InputError(
                "NO_RUNNER",
                f"The command of the runner {self.layout.name} needs a program that is missing "
                f"({visible(ending.last_words)}). Install it and put it on the PATH, or correct "
                f"{self.layout.key}.command in stayhand.toml and commit that.",
            )
        namer = Namer(tree, self.layout.root, self._test_files[version.new_tests], self.patch.baseline.files)
        named = namer.name(ending.report.cases)
        return _Outcome(named, _trouble(ending, named), ending)

    def shows_fault(self, result: Result) -> bool:
        return not _NAMES_WHAT_IS_MISSING.search(result.message)

    def missing_dependency(self, result: Result) -> str | None:
        """The baseline's tests are built by the baseline's files, which lack whatever the patch adds to them."""
        files = [change.path for change in self.patch.concerning("dependencies")]
        is_unbuilt = result.status == "missing" and result.message != VANISHED
        return f"what the patch adds to {listed(files)}" if is_unbuilt else None

    def check_imports(self, oracle: Run, patched: Run, baseline: Run) -> Iterator[Finding]:
        # A test inside the source, or behind a failure of the baseline, is no old failure though it has no twin.
        if failed := [test for test in oracle.having("failed") if not baseline.has(test)]:
            sentence = f"Tests fail that did not run on the baseline: {listed(failed)}."
            yield finding("new_test_failed" if baseline.complete else "run_died", sentence, tests=failed)
        last = patched if self._doubts else oracle
        if not last.complete:
            return
        code = [change for change in self.patch.having("source", "test") if change.new.strip()]
        if unread := [change.path for change in code if change.path not in last.loaded]:
            sentence = (
                f"The command never opened {listed(unread)}, so not even a syntax error there would show."
            )
            yield finding("unmeasured_file", sentence, unread[0])
        added = [change.path for change in code if change.role == "test" and change.status == "added"]
        if added and len(last.results) <= len(oracle.results):
            yield finding("no_tests", f"The patch adds {listed(added)}, and no more tests ran.", added[0])

    def close(self) -> None:
        """Each run ended all its processes."""


def _trouble(ending: runs.Ending, named: Named) -> str:
    if ending.status is None:
        return "the command did not end"
    failures = sum(case.status == "failed" for case in ending.report.cases)
    exited = f"the command exited with status {ending.status}"
    if not ending.report.cases:
        return f"{exited}, and reported no test: {ending.last_words}"
    if named.broken:
        return "these could not run: " + listed(f"{place} ({why})" for place, why in named.broken.items())
    if bool(ending.status) != bool(failures):
        return f"{exited}, though its report has {counted(failures, 'failure')}"
    if ending.status and ending.report.tally > failures:
        return f"its report counts {counted(ending.report.tally, 'failure')}, and names only {failures}"
    return ""
