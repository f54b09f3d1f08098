"""What the guests tell of single files, several of them at once, put together as the one run that the judge sees."""

from __future__ import annotations

import os
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import TypedDict

from stayhand.verify.run.messages import Event, Failure
from stayhand.verify.run.results import COLLECTION, file_of

_FRAME = re.compile(r"(?m)^\s+at (?:.*?\()?(?:async )?(?:file://)?(/.+?):(\d+):\d+\)?$")
_DOES_NOT_COMPILE = re.compile(r"SyntaxError|TSError|error TS\d|Transform failed|PARSE_ERROR|Parse fail")
_WORST_FIRST = ("failed", "xpassed", "passed", "xfailed", "skipped")


class Told(TypedDict, total=False):
    """One line from a guest."""

    event: str
    file: str | None
    files: list[str]
    test: str
    tests: list[str]
    selected: list[str]
    status: str
    seconds: float
    hollow: bool
    hits: list[int]
    read: list[str]
    error: str
    message: str
    stack: str
    reusable: bool


class Account:
    def __init__(
        self, tree: str, inert: Collection[int], watched: Collection[str], is_mutant: bool, is_quick: bool
    ) -> None:
        """`inert` are the probes whose running at import changes nothing. A quick run takes short cuts."""
        self.tree, self._inert, self._watched = tree, inert, watched
        self._is_mutant, self.is_quick = is_mutant, is_quick
        self.found: set[str] = set()  # The files of tests that the runners have.
        self.loaded: set[str] = set()
        self.set_up: set[str] = set()
        self.outside: list[str] = []  # What the results depend on, besides the tree.
        self.closing: list[Event] = []  # For a run that reaches its end.
        self.last_words = ""
        self.is_refused = False  # The runner did not take its settings.
        self._began = time.monotonic()
        self._listed: dict[str, list[str]] = {}
        self._selected: list[str] = []
        self._results: dict[str, Event] = {}
        self._running: list[str] = []
        self._unlisted: set[str] = set()
        self._failed: set[str] = set()  # Files.
        # Each file loads the modules afresh, so what runs outside its tests bears on all of them, and no others.
        self._hits: dict[str, set[int]] = defaultdict(set)
        self._read: dict[str, set[str]] = defaultdict(set)

    def take(self, told: Told) -> Iterator[Event]:
        kind, file = told["event"], told.get("file") or ""
        if kind in ("listed", "began"):
            self._hits[file].update(told["hits"])
            self._read[file].update(told["read"])
        if kind == "listed":
            self._listed[file] = list(dict.fromkeys(self._listed.get(file, []) + told["tests"]))
            self._selected += told["selected"]
        elif kind == "began":
            self._running.append(told["test"])
        elif kind == "ended":
            yield from self._ended(told, file)
        elif kind == "broke":
            yield from self._broke(told, file)
        elif kind == "refused":
            self.last_words, self.is_refused = self._brief(told), True
        elif kind in ("found", "loaded", "set_up"):
            getattr(self, kind).update(told["files"])
        elif kind == "done":
            self._unlisted.update(told["files"])
        elif kind in ("started", "side_effect"):
            yield {"event": kind}

    def standing(self) -> Iterator[Event]:
        """The judge times one thing at a time: the test that has run longest, or else loading and hooks."""
        yield {"event": "selected", "tests": self._in_order(self._selected)}
        yield {"event": "began", "test": self._running[0] if self._running else COLLECTION}

    def cut_short(self) -> Iterator[Event]:
        """Its list of tests is not whole, and so is not given: the rest would seem to have vanished."""
        if self._is_mutant and not self._running:
            yield {"event": "uncollected", "file": COLLECTION, "message": "the process ended"}

    def finished(self) -> Iterator[Event]:
        for file in self._unlisted - self._listed.keys() - self._failed:
            yield {"event": "uncollected", "file": file, "message": "the runner ran none of its tests"}
        loaded = {path[len(self.tree) + 1 :] for path in self.loaded if path.startswith(self.tree + os.sep)}
        in_tests = sum(result["seconds"] for result in self._results.values())
        yield {
            "event": "collected",
            "tests": [test for file in sorted(self._listed) for test in self._listed[file]],
            "doctests": [],
            "seconds": time.monotonic() - self._began - in_tests,
            "hits": [hit for hits in self._hits.values() for hit in hits if hit in self._inert],
            "read": [path for path in self._watched if path in loaded],
        }
        yield {"event": "selected", "tests": self._in_order(self._selected)}
        if self.last_words:
            return
        others = sorted(path for path in self.loaded if not path.startswith(self.tree + os.sep))
        strays = {path: path for path in others}
        yield {
            "event": "finished",
            "loaded": sorted(loaded),
            "strays": strays,
            "outside": self.outside + others,
        }
        yield from self.closing
        if not self._failed:
            yield {"event": "succeeded"}

    @staticmethod
    def _in_order(tests: list[str]) -> list[str]:
        return sorted(dict.fromkeys(tests), key=file_of)

    def _ended(self, told: Told, file: str) -> Iterator[Event]:
        test = told["test"]
        with suppress(ValueError):
            self._running.remove(test)
        shared = [hit for hit in self._hits[file] if hit not in self._inert]
        event: Event = {
            "event": "ended",
            "test": test,
            "status": told["status"],
            "seconds": told["seconds"],
            "hollow": told["hollow"],
            "hits": told["hits"] + shared,
            "read": [*told["read"], *self._read[file]],
        }
        if told["status"] == "failed":
            self._failed.add(file)
            event |= {"message": self._brief(told), "failure": self._failure(told, file)}
        if earlier := self._results.get(test):
            # Several projects run its file, as under two environments. It has to pass in each.
            worst = min(earlier, event, key=lambda each: _WORST_FIRST.index(each["status"]))
            event = worst | {"hits": earlier["hits"] + event["hits"]}
        self._results[test] = event
        yield event

    def _broke(self, told: Told, file: str) -> Iterator[Event]:
        """An error outside the tests fails the real run, so a test has to answer for it."""
        message = self._brief(told)
        if self._is_mutant and _DOES_NOT_COMPILE.search(told["error"] + told["message"] + told["stack"]):
            yield {"event": "needs_fresh" if self.is_quick else "invalid"}
        self._failed.add(file)
        if file and file not in self._listed:
            yield {"event": "uncollected", "file": file, "message": message}
            return
        ours = [result for test, result in self._results.items() if file in ("", file_of(test))]
        if passed := [result for result in ours if result["status"] == "passed"]:
            blamed = passed[-1:]
        else:
            blamed = [result for result in ours if result["status"] == "skipped"]  # By a failing `beforeAll`.
        hits = sorted({hit for result in ours for hit in result["hits"]})
        for result in blamed:
            result |= {"status": "failed", "message": f"outside the test, {message}", "hits": hits}
            yield result.copy()
        if not ours and not file:
            self.last_words = message

    def _brief(self, told: Told) -> str:
        words = told["message"].replace(self.tree + os.sep, "").split("\n    at ")[0].split()
        name = (
            []
            if told["error"] in ("", "Error") or told["error"] in told["message"]
            else [told["error"] + ":"]
        )
        return " ".join(name + words)[:300]

    def _failure(self, told: Told, file: str) -> Failure:
        frames = [
            (path[len(self.tree) + 1 :], int(line))
            for path, line in _FRAME.findall(told["stack"])
            if path.startswith(self.tree + os.sep)
        ]
        raised_in, line = frames[0] if frames else (file, 0)
        test_line = next((line for path, line in frames if path == file), 0)
        statement = ""
        with suppress(OSError, IndexError), open(os.path.join(self.tree, file), errors="replace") as text:
            statement = text.readlines()[test_line - 1].strip()[:300] if test_line else ""
        return {
            "error": told["error"],
            "statement": statement,
            "raised_in": raised_in,
            "line": line,
            "test_line": test_line,
        }
