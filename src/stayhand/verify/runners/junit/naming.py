"""Giving a report's cases their ids. Most reports name no file, so it is found by what the files of tests say."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from stayhand.verify.run.results import escaped
from stayhand.verify.runners.junit.reports import Case

_WORD = re.compile(r"\w+")
_LITERAL = re.compile(r"""(["'`])((?:\\.|(?!\1)[^\\\n]){1,300})\1""")
# A function, after its modules and before its arguments or subtest: `cart::tests::fee`, `fee(int)[1]`, `TestFee/a`.
_FUNCTION = re.compile(r"(?:\w+::)*(\w+)(?:[(\[/].*)?", re.DOTALL)
# The cases that stand for a package or class that could not be built or set up.
_NO_TEST = re.compile(r"(TestMain|Failure|initializationError|\[\w+ failed\])?")
_WHOLE_FILE = "(the file)"


class Named(NamedTuple):
    tests: dict[str, Case]
    broken: dict[str, str]  # The files and packages whose tests could not run, and why.


class Namer:
    def __init__(self, tree: str, root: str, files: Mapping[str, bytes], old: Container[str]) -> None:
        """`files` are those of this tree that hold tests, and `old` has those of them that the baseline has."""
        self.tree, self.root, self.files, self.old = tree, root, files, old
        self.holders: dict[str, set[str]] = defaultdict(set)  # By word, and by the text of a literal.
        self.by_stem: dict[str, set[str]] = defaultdict(set)
        for path, data in files.items():
            text = data.decode(errors="replace")
            literals = (re.sub(r"\\(.)", r"\1", found[2]) for found in _LITERAL.finditer(text))
            for mention in {*_WORD.findall(text), *literals}:
                self.holders[mention].add(path)
            self.by_stem[_stem(path)].add(path)

    def name(self, cases: Iterable[Case]) -> Named:
        named = Named({}, {})
        alike: dict[tuple[str, str, tuple[str, ...], str], list[Case]] = defaultdict(list)
        for case in map(self._tidied, cases):
            alike[case.classname, case.file, case.suites, case.name].append(case)
        seen: Counter[str] = Counter()
        # Sorted, since many runners list their tests as they end.
        for _, twins in sorted(alike.items()):
            # A title that several files have goes to each in turn, and a new file takes none from an old one.
            files = sorted(self._files(twins[0]), key=lambda path: (path not in self.old, path))
            files = sorted(files[: len(twins)]) or [""]
            for turn, case in enumerate(twins):
                file, whole = files[min(turn, len(files) - 1)], self._as_file(case.name)
                if case.status == "failed" and (whole or _NO_TEST.fullmatch(case.name)):
                    place = whole or case.classname or " ".join(case.suites) or "a suite"
                    named.broken[place] = case.message
                    continue
                test = (
                    f"{whole}::{_WHOLE_FILE}"
                    if whole
                    else f"{file or self.root or '.'}::{_title(case, file)}"
                )
                seen[test] += 1
                named.tests[test if seen[test] == 1 else f"{test}[{seen[test]}]"] = case
        return named

    def _tidied(self, case: Case) -> Case:
        def tidy(text: str) -> str:
            # Node escapes a quotation mark twice.
            return text.replace(self.tree + os.sep, "").replace("&quot;", '"')

        # Node gives every case this class.
        classname = "" if case.classname == "test" else tidy(case.classname)
        outer = ("", classname, classname.partition("$")[0])
        return replace(
            case,
            suites=tuple(suite for suite in map(tidy, case.suites) if suite not in outer),
            classname=classname,
            name=tidy(case.name),
            file=tidy(case.file),
            message=tidy(case.message),
        )

    def _as_file(self, text: str) -> str | None:
        paths = (os.path.normpath(os.path.join(start, text)) for start in (self.root, ""))
        return next((path for path in paths if path in self.files), None)

    def _files(self, case: Case) -> set[str]:
        """The likeliest: one, unless nothing tells them apart."""
        if stated := next(filter(None, map(self._as_file, (case.file, case.classname))), None):
            return {stated}
        outer = case.classname.partition("$")[0].replace(".", "/")
        of_class = {
            path
            for path in self.by_stem.get(outer.rpartition("/")[2], ())
            if f"/{os.path.splitext(path)[0]}".endswith(f"/{outer}")
        }
        function = _FUNCTION.fullmatch(case.name)
        files = self.holders.get(case.name) or (function and self.holders.get(function[1])) or set()
        if of_class and ("/" in outer or of_class & files or not files):
            return of_class
        modules = case.name.split("::")[:-1]
        words = {*_WORD.findall(case.classname), *modules}
        files = files & set[str]().union(*(self.by_stem.get(word, ()) for word in words - {"tests"})) or files
        for title in reversed((*case.suites, *modules)):
            holders = self.holders.get(title, set())
            files = (files & holders or files) if files else holders

        def likeness(path: str) -> int:
            folders = _WORD.findall(os.path.dirname(path).removeprefix(self.root)) if words else []
            return sum(1 if folder in words else -1 for folder in folders)

        best = max(map(likeness, files), default=0)
        return {path for path in files if likeness(path) == best}


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _title(case: Case, file: str) -> str:
    """With as much of its class as the file's name does not say."""
    inner = re.search(rf"\b{re.escape(_stem(file))}[.$](\w[\w$]*)$", case.classname)
    own = (inner[1] if inner and not file.endswith(inner[0]) else "") if file else case.classname
    titles = filter(None, (*case.suites, own, case.name))
    return " > ".join(escaped(title.replace("::", " > ")) for title in titles)
