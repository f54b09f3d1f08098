"""Which test runners judge a patch."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress

from stayhand.core.errors import InputError, StayhandError
from stayhand.core.text import visible
from stayhand.verify.patch.changes import Patch, judges_of, runner_of
from stayhand.verify.patch.roles import CODE, Layout
from stayhand.verify.policy import Policy, committed
from stayhand.verify.run.runner import Runner, Setting
from stayhand.verify.runners.junit.layout import JunitLayout
from stayhand.verify.runners.node.layout import NodeLayout
from stayhand.verify.runners.node.projects import KINDS
from stayhand.verify.runners.pytest.layout import PytestLayout

_BUILT_IN = ("pytest", "vitest", "jest")
_HOW_TO_ADD = "Name any other that writes JUnit XML under [verify.runners] in stayhand.toml, and commit that."


def _every(patch: Patch, policy: Policy, name: str | None) -> list[Layout]:
    """Of two that own a file, the first judges it."""
    given = (patch.baseline.files, patch.read_baseline, policy)
    python = PytestLayout(*given)
    # It needs no settings, so a patch can bring a project's first tests.
    python.is_found |= any(python.of_path(path) == "test" for path in patch.changes)
    named = [JunitLayout(each, *given, patch.changes) for each in policy.runners]
    return [*named, python, NodeLayout(*given, name if name in KINDS else None)]


def runner(part: Patch, setting: Setting) -> Runner:
    if isinstance(part.layout, JunitLayout):
        from stayhand.verify.runners.junit.runner import JunitRunner

        return JunitRunner(part.layout, part, setting)
    if isinstance(part.layout, NodeLayout):
        from stayhand.verify.runners.node.runner import NodeRunner

        return NodeRunner(part.layout, part, setting)
    from stayhand.verify.runners.pytest.runner import PytestRunner

    assert isinstance(part.layout, PytestLayout)
    return PytestRunner(part.layout, part, setting)


def layouts(patch: Patch, policy: Policy, name: str | None = None, also: Sequence[str] = ()) -> list[Layout]:
    """The one of this name, or else each that the patch concerns. `also` are files of tests that have to run."""
    every = _every(patch, policy, name)
    if name is not None:
        if named := [layout for layout in every if layout.name == name]:
            return named[:1]
        known = ", ".join(dict.fromkeys([*_BUILT_IN, *(layout.name for layout in every if layout.is_found)]))
        raise InputError(
            "UNKNOWN_RUNNER",
            f"There is no test runner `{visible(name[:60])}`. Choose one of {known}. {_HOW_TO_ADD}",
        )
    found = [layout for layout in every if layout.is_found]
    if not found:
        return [layout for layout in every if layout.name == "pytest"]  # which says that there are no tests
    concerned = {runner_of(path, found) for path in also}
    for path in patch.changes:
        # Nothing names a file that is found by its folder, so the innermost project stands in.
        around = [layout for layout in found if path.startswith(layout.root + "/" if layout.root else "")]
        depth = max((len(layout.root) for layout in around), default=0)
        near = [
            each for each in around if len(each.root) == depth and each.of_path(path) not in ("docs", "inert")
        ]
        concerned.update(judges_of(path, found) or near)
    return [layout for layout in found if layout in concerned] or found[:1]


def why_none(patch: Patch, policy: Policy) -> str | None:
    """The cause and the fix, if no runner was found and the code at hand is plainly not pytest's to run."""
    code = [path for path in patch.changes if CODE.search(path)] or [*filter(CODE.search, patch.files)]
    if patch.layout.is_found or not code or any(map(patch.layout.is_code, code)):
        return None
    packages = NodeLayout(patch.baseline.files, patch.read_baseline, policy, None).packages
    for folder in (folder for folder, package in packages.items() if package.is_broken):
        path = visible(os.path.join(folder, "package.json"))
        return f"No test runner was found: the baseline's {path} is not valid JSON. Commit a corrected file."
    return (
        f"No test runner was found for {visible(code[0])}: the baseline has no project on pytest, Vitest "
        f"or Jest. {_HOW_TO_ADD}"
    )


def for_showing(patch: Patch) -> list[Layout]:
    """A diff is shown even where no test could run."""
    with suppress(StayhandError):
        return layouts(patch, committed(patch.repository, patch.baseline))
    return [PytestLayout(patch.baseline.files, patch.read_baseline, Policy())]
