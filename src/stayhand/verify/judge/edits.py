"""What the patch does to the tests, read from their source: which to run, and which it edits."""

from __future__ import annotations

import re

from stayhand.verify.judge.trial import Trial
from stayhand.verify.patch.changes import Change
from stayhand.verify.run.messages import Order
from stayhand.verify.run.results import file_of, function_of


def short(name: str) -> str:
    return name.rpartition("::")[2]


class Edits:
    def __init__(self, trial: Trial) -> None:
        patch = trial.patch
        self.files = trial.reading["tests"]
        self.moves = {c.renamed_from.path: c.path for c in patch.changes.values() if c.renamed_from}
        self.functions: dict[str, set[str]] = {}  # The test functions that differ, by file.
        self.mixed_in: set[str] = set()  # Those that a helper module lends to test classes anywhere.
        self.whole: set[str] = set()  # Files that have to run in full.
        self.reworked: set[str] = set()  # Those of them where something that old tests stand on was edited.
        self.everything = self.reworks_everything = False
        self.harness = [change.path for change in patch.concerning("runner")]
        for change in patch.having("test", "support") + patch.concerning("runner"):
            if not change.renamed:
                self._add(change)
        unread = trial.reading.get("unread_tests", {})
        self.reworked.update(unread)
        # Tests that are built together can stand on each other's files.
        self.reworks_everything |= any(unread.values())
        self.everything |= bool(self.harness or unread)
        # Anything that is new among the tests could turn a red one green, merely by being collected.
        is_red = trial.evidence.already_red or trial.oracle.first.uncollected
        self.collects_all = bool(is_red and patch.having("test", "support"))
        self.red = [self.moved(test) for test in trial.evidence.already_red] if self.collects_all else []
        documented = [change.path for change in patch.having("docs") if b">>> " in change.old]
        with_doctests = {file_of(test) for test in trial.oracle.first.doctests}
        self.reworked |= with_doctests & {*documented, *trial.reading["old_doctests"]}
        self.whole |= self.reworked

    def _add(self, change: Change) -> None:
        facts = self.files.get(change.path)
        tests: set[str] = set()
        adds, edits = True, bool(change.before)
        if facts:
            names = facts["before"].keys() | facts["after"].keys()
            helpers = names - facts["tests"].keys()
            tests = set(map(short, facts["tests"]))
            # Cases with computed names cannot be picked out beforehand.
            adds = facts["shared_added"] or bool(helpers) or any(facts["tests"].values())
            edits = facts["shared_edited"] or bool(helpers & facts["before"].keys())
        if change.role == "test":
            self.functions[change.path] = tests
            if edits or change.renamed_from:
                self.reworked.add(change.path)
            elif adds or not change.before:
                self.whole.add(change.path)
        # A new module of helpers reaches only the tests that import it.
        elif change.before or not facts or facts.get("implicit"):
            self.mixed_in |= tests
            self.everything |= adds or edits
            self.reworks_everything |= edits and (bool(facts) or change.role != "harness")

    @property
    def selection(self) -> Order | None:
        """The job that runs the patch's own tests, or None if it has none."""
        if self.everything:
            return {}
        functions: dict[str, list[str] | None] = {
            path: sorted(names) for path, names in self.functions.items()
        }
        functions |= dict.fromkeys(self.whole)
        if not (functions or self.mixed_in or self.collects_all):
            return None
        return {
            "functions": functions,
            "anywhere": sorted(self.mixed_in),
            "also": self.red,
            "files": None if self.mixed_in or self.collects_all else [*functions],
        }

    def moved(self, test: str) -> str:
        """A baseline test's id in the patch."""
        file = file_of(test)
        return self.moves.get(file, file) + test[len(file) :]

    def declared(self, test: str) -> str:
        """The name of the function or declaration that a test is a case of."""
        name, facts = function_of(test), self.files.get(file_of(test))
        if not facts or name in facts["tests"]:
            return name
        sources = (
            each for each, cases in facts["tests"].items() if cases and re.fullmatch(cases, name, re.DOTALL)
        )
        return short(next(sources, name))

    def is_test(self, path: str, name: str) -> bool:
        return name in self.files[path]["tests"]

    def is_named(self, test: str) -> bool:
        name = self.declared(test)
        return name in self.mixed_in or name in self.functions.get(file_of(test), ())

    def runs(self, test: str) -> bool:
        """Whether the patch's own run should hold this test."""
        return self.everything or file_of(test) in self.whole or self.is_named(test) or test in self.red

    def rewrites(self, test: str) -> bool:
        """Whether the patch edits this test, or something that it stands on."""
        return self.reworks_everything or file_of(test) in self.reworked or self.is_named(test)

    def is_hollow(self, test: str) -> bool:
        facts = self.files.get(file_of(test))
        return facts is not None and self.declared(test) in map(short, facts["hollow"])
