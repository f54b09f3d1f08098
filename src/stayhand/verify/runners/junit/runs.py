"""One run of the command in one tree, from clearing the old reports to reading the new."""

from __future__ import annotations

import glob
import os
import re
import shlex
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from stayhand.core.text import uncoloured
from stayhand.verify.policy import PLACEHOLDER, STDOUT
from stayhand.verify.run import command, trees
from stayhand.verify.run.results import Run
from stayhand.verify.run.runner import Setting
from stayhand.verify.runners.junit import reports
from stayhand.verify.runners.junit.layout import JunitLayout

# An outer `node --test` would take the report, and a shared folder would mix the builds of the trees.
_WITHHELD = ("NODE_TEST_", "CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR")
# A compiler's own complaint says more than the build tool's last words.
_COMPLAINT = re.compile(r"(?im)^\W*error(\[E\d+\]|.*\.\w+:\[?\d+).*")


class Ending(NamedTuple):
    status: int | None  # None if it hung.
    seconds: float
    report: reports.Report
    last_words: str
    opened: list[str]


def run(
    layout: JunitLayout, setting: Setting, prefix: list[str], tree: str, changed: list[str], limit: float
) -> Ending:
    """`prefix` goes before the command, and `changed` are the files to watch."""
    folder, cwd = tempfile.mkdtemp(dir=setting.workspace), os.path.join(tree, layout.root).rstrip(os.sep)
    written, log = os.path.join(folder, "report.xml"), os.path.join(folder, "log")
    given, place = layout.table["command"], layout.table.get("report", STDOUT)
    if isinstance(given, str):
        argv = ["sh", "-c", given.replace(PLACEHOLDER, shlex.quote(written))]
    else:
        argv = [word.replace(PLACEHOLDER, written) for word in given]

    def find_reports() -> list[str]:
        if place == STDOUT:
            return [written] if os.path.isfile(written) else []
        found = glob.glob(place, root_dir=cwd, recursive=True, include_hidden=True)
        return _files_within(tree, sorted(os.path.join(cwd, path) for path in found))

    for stale in find_reports():
        os.unlink(stale)
    watched = _files_within(tree, (os.path.join(tree, path) for path in changed))
    for path in watched:
        _mark_unread(path)
    began = time.monotonic()
    process = command.Command(
        [*prefix, *argv],
        cwd=cwd,
        env=command.environment(*_WITHHELD),
        log=log,
        workspace=setting.workspace,
        stdout=written if layout.table.get("report") == STDOUT else None,
    )
    try:
        for pause in command.pauses():
            status, seconds = process.status, time.monotonic() - began
            if status is not None or seconds > limit:
                break
            setting.clock.check()
            time.sleep(pause)
    finally:
        process.kill()
    unread = {path for path in watched if _is_unread(path)} if _notes_reads(log) else set()
    opened = [path for path in changed if os.path.join(tree, path) not in unread]
    complaint = _COMPLAINT.search(said := uncoloured(command.tail(log, tree)))
    report, words = reports.Report(), Run(output=complaint[0] if complaint else said).last_words
    try:
        report = report if status is None else reports.read(find_reports())
    except reports.BadReport as error:
        words = str(error)
    return Ending(status, seconds, report, words, opened)


def _files_within(tree: str, paths: Iterable[str]) -> list[str]:
    """Not those that a link leads out to."""
    return [path for path in paths if os.path.isfile(path) and trees.stays_inside(path, tree)]


def _mark_unread(path: str) -> None:
    """And as newer than anything that was built from it."""
    os.utime(path, (0, time.time()))


def _is_unread(path: str) -> bool:
    with suppress(OSError):
        return os.stat(path).st_atime == 0
    return False


def _notes_reads(path: str) -> bool:
    """Whether this file system keeps the time of a read."""
    _mark_unread(path)
    with open(path, "a+b") as file:
        file.write(b"\n")
        file.seek(0)
        file.read(1)
    return not _is_unread(path)
