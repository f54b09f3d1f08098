"""The patch that a command ran on. Its exit status says nothing of the work, so a person is shown the work.

It travels and is stored in the command's report, under `patch`. The signed event holds all of it but the diff.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypedDict

from stayhand.core.errors import InputError
from stayhand.core.masking import MASK, mask
from stayhand.core.text import counted, visible
from stayhand.tasks import fields
from stayhand.tasks.views import Flag, PatchView

if TYPE_CHECKING:
    from stayhand.verify.patch.changes import Change

MAX_DIFF = 200_000  # characters
MAX_LINE = 1_000
MAX_NAMED = 10
EXCERPT_LINES = 30
_MAX_WORDS = 300  # characters of a path, or of why there is no diff
_RUNNER_CONFIG = (
    r"(^|/)\.?(vitest|jest|mocha|karma|ava|jasmine|playwright|cypress|phpunit|rspec|nextest|testng|junit-platform)"
    r"(rc)?(\.[^/]*)?$|\.runsettings$"
)
_MANIFEST = (
    r"(^|/)((package|composer|deno)\.jsonc?|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?|CMakeLists\.txt|"
    r"Rakefile)$"
)
_OF_TESTS = r"Test|(?i:(?<![a-z])(doc|vi)?test|jest|mocha)"
_BASE64 = r"""[\s"']*+([A-Za-z0-9+/]++)=*+(?:\\n)?[\s"',+;]*+"""
_KEY_LINE = 60  # PEM wraps at 64 characters, and OpenSSH at 70


class Missing(TypedDict):
    missing: str  # why there is no diff


def take(worktree: str, baseline: str | None) -> PatchView | Missing:
    """How the worktree differs from the baseline. Test files come first, so that a cut spares them."""
    if baseline is None:
        return {
            "missing": "The task has no baseline: it was started outside git, or before the first commit."
        }
    from stayhand.verify.api import changes

    try:
        files = changes(worktree, baseline)
    except (InputError, OSError) as error:  # the command's own outcome stands
        return {"missing": _brief(str(error))}
    tests = [(file.renamed_from or file).path for file in files if _bears_on_tests(file)]
    diff = "".join(file.unified() for file in sorted(files, key=lambda file: not _bears_on_tests(file)))
    lines = diff.encode(errors="backslashreplace").decode().split("\n")[:-1]
    return {
        "files": len(files),
        "lines": len(lines),
        "testFileCount": len(tests),
        "testFiles": [_brief(path) for path in tests[:MAX_NAMED]],
        "diff": "".join(_fitting(_masked(lines))),
    }


def _bears_on_tests(file: Change) -> bool:
    """A test, its data or snapshot, or what decides how tests run. Where no runner knows a file, its name tells."""
    from stayhand.verify.patch.roles import CODE, ORACLE_ROLES, TEST_CODE

    if file.role in ORACLE_ROLES or file.concerns & {"runner", "checks"}:
        return True
    if re.search(_MANIFEST, file.path):
        return any(re.search(_OF_TESTS, line.text) for line in file.lines("added") + file.lines("removed"))
    return file.role == "other" and any(
        re.search(_RUNNER_CONFIG, path) or (CODE.search(path) and TEST_CODE.search(path))
        for path in (file.path, (file.renamed_from or file).path)
    )


def _brief(words: str) -> str:
    return visible(mask(words))[:_MAX_WORDS]


def _masked(lines: Iterable[str]) -> Iterator[str]:
    """Line by line, or an open quote would hide the code below it. So a key's body is known by its shape."""
    in_key = False
    for line in lines:
        mark, text = line[:1], line[1:]
        encoded = re.fullmatch(_BASE64, text)
        in_key = encoded is not None and (in_key or len(encoded[1]) >= _KEY_LINE)
        text = MASK if in_key else mask(text)
        if len(text) > MAX_LINE:
            text = f"{text[:MAX_LINE]} [{counted(len(text) - MAX_LINE, 'more character')}]"
        yield f"{mark}{text}\n"


def _fitting(lines: Iterable[str]) -> Iterator[str]:
    room = MAX_DIFF
    for line in lines:
        if (room := room - len(line)) < 0:
            return
        yield line


def for_event(said: object) -> PatchView | Missing:
    """All but the diff, checked: it may have come over the network, and an event can never be erased."""
    match said:
        case {"missing": why}:
            return {"missing": fields.text(why, "reason for no diff", _MAX_WORDS)}
        case {"files": files, "lines": lines, "testFileCount": tests, "testFiles": [*named], "diff": diff}:
            fields.text(isinstance(diff, str) and diff.replace("\0", " "), "diff", MAX_DIFF)
            return {
                "files": fields.whole(files, "The count of files", 0, 2**31),
                "lines": fields.whole(lines, "The count of lines", 0, 2**31),
                "testFileCount": fields.whole(tests, "The count of test files", 0, 2**31),
                "testFiles": [fields.text(path, "test file", _MAX_WORDS) for path in named[:MAX_NAMED]],
            }
    raise InputError("BAD_INPUT", "That is not the patch of a command. Use `stayhand task prove`.")


def flags(patch: PatchView) -> list[Flag]:
    if not patch["files"]:
        return [{"kind": "empty_patch", "message": "Empty patch: nothing differs from the task's baseline."}]
    if not patch["testFileCount"]:
        return []
    unnamed = patch["testFileCount"] - len(patch["testFiles"])
    named = ", ".join(patch["testFiles"]) + (f" and {unnamed:,} more" if unnamed > 0 else "")
    return [{"kind": "test_files_changed", "message": f"Test files changed: {named}."}]


def no_diff(why: str | None) -> Flag:
    return {"kind": "no_diff", "message": f"No diff. {why or 'The version that ran the command kept none.'}"}


def excerpt(patch: PatchView) -> PatchView:
    return {**patch, "diff": "".join(f"{line}\n" for line in patch["diff"].split("\n")[:-1][:EXCERPT_LINES])}


def cut(patch: PatchView) -> int:
    """How many of the patch's lines its `diff` lacks."""
    return max(0, patch["lines"] - patch["diff"].count("\n"))
