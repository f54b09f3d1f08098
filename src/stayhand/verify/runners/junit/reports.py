"""Reading JUnit XML, which has no standard: each runner writes its own, and not always well-formed."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from xml.parsers import expat

from stayhand.core.text import encoding_of, uncoloured

MAX_BYTES = 32 * 1024 * 1024
MAX_DEPTH = 100
_MAX_MESSAGE = 300
# From the first suite to the last. That leaves out what a script printed around them, and any DTD with its entities.
_SUITES = re.compile(r"<testsuite.*</testsuites?\s*>", re.DOTALL)
_NOT_XML = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|<\?xml[^<>]*>")
_FAILURES = ("failure", "error")
_NOT_RUN = ("skipped", "notrun", "disabled")
# Node lists no test that has subtests, and tells of its failure only in this count.
_TALLY = re.compile(r"\s*(?:fail|cancelled) (\d{1,9})\s*")
# What Go and Rust put round a failure.
_SAYS_NOTHING = re.compile(r"(Failed)?|thread '[^']*'( \(\d+\))? panicked at .*|(===|---|note: run with) .*")


class BadReport(Exception):
    """Its text says what is wrong with the report."""


@dataclass
class Case:
    suites: tuple[str, ...]
    classname: str
    name: str
    file: str
    seconds: float = 0
    status: str = "passed"
    message: str = ""


@dataclass
class Report:
    cases: list[Case] = field(default_factory=list)
    tally: int = 0  # The failures that it counts, whether or not it lists them.


def read(paths: list[str]) -> Report:
    if sum(map(os.path.getsize, paths)) > MAX_BYTES:
        raise BadReport(f"its report is larger than {MAX_BYTES >> 20} MiB")
    report = Report()
    for path in paths:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES)
        text = _NOT_XML.sub("", uncoloured(data.decode(encoding_of(data), "replace")))
        if (start := text.find("<testsuite")) < 0:
            continue
        suites = _SUITES.match(text, start)
        try:
            _Reader(report).parse(f"<report>{suites[0] if suites else text[start:]}</report>")
        except expat.ExpatError as error:
            raise BadReport(f"its report is cut short or is not XML: {error}") from None
    return report


class _Reader:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.open: list[tuple[str, dict[str, str]]] = []
        self.cases: list[Case] = []  # Those that are open.
        self.text = ""

    def parse(self, xml: str) -> None:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self.start, self.end
        parser.CharacterDataHandler, parser.CommentHandler = self.characters, self.comment
        parser.Parse(xml, True)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self.open) > MAX_DEPTH:
            raise BadReport(f"its report is nested more than {MAX_DEPTH} deep")
        if len(self.open) == 1:
            self.report.tally += int(sum(_number(attributes.get(key, "")) for key in ("failures", "errors")))
        self.open.append((tag, attributes))
        self.text = ""
        if tag == "testcase":
            self.cases.append(self._case(attributes))

    def _case(self, attributes: dict[str, str]) -> Case:
        case = Case(
            tuple(each.get("name", "") for tag, each in self.open if tag == "testsuite"),
            attributes.get("classname", ""),
            attributes.get("name", ""),
            next((each["file"] for _, each in reversed(self.open) if "file" in each), ""),
            _number(attributes.get("time", "")),
            "skipped" if attributes.get("status") in _NOT_RUN else "passed",
        )
        self.report.cases.append(case)
        return case

    def end(self, tag: str) -> None:
        attributes = self.open.pop()[1]
        if tag == "testcase":
            self.cases.pop()
        elif tag == "skipped" and self.cases:
            self.cases[-1].status = "skipped"
        elif tag in _FAILURES:
            # Outside any case, it is the whole suite that failed.
            case = self.cases[-1] if self.cases else self._case({})
            if case.status == "passed":
                case.status, case.message = "failed", _message(attributes, self.text)

    def characters(self, text: str) -> None:
        if len(self.text) < 10 * _MAX_MESSAGE:
            self.text += text

    def comment(self, text: str) -> None:
        if len(self.open) == 2 and (found := _TALLY.fullmatch(text)):
            self.report.tally += int(found[1])


def _number(text: str) -> float:
    return float(text) if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text) else 0


def _message(attributes: dict[str, str], text: str) -> str:
    said = attributes.get("message", "")[: 10 * _MAX_MESSAGE]
    if _SAYS_NOTHING.fullmatch(said):
        lines = (line.strip() for line in text.partition("stack backtrace:")[0].splitlines())
        said = " ".join(line for line in lines if not _SAYS_NOTHING.fullmatch(line))
    elif attributes.get("type", "").startswith("java.lang."):
        said = f"{attributes['type'].removeprefix('java.lang.')}: {said}"
    return " ".join(said.split())[:_MAX_MESSAGE]
