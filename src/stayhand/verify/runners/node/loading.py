"""Did the runs load the code, and run the tests, that were meant?"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from stayhand.verify.findings import finding, listed
from stayhand.verify.patch.changes import Patch
from stayhand.verify.result import Finding
from stayhand.verify.run.results import Run, file_of
from stayhand.verify.runners.node import builds
from stayhand.verify.runners.node.installed import Installation
from stayhand.verify.runners.node.layout import NodeLayout

_INJECTED = re.compile(r"/\.pnpm/[^/]*file\+")  # pnpm's copy of a package of the workspace.
_ONLY = re.compile(
    rb"""(?m)^[^"'`/*\n]*?\b(?:describe|suite|it|test)(?:\.\w+){0,3}(?:\.|\[["'`])only\b|"""
    rb"""^[ \t]*f(?:it|describe)(?:\.each|\(["'`])"""
)


def check(
    patch: Patch, layout: NodeLayout, installation: Installation, oracle: Run, patched: Run, baseline: Run
) -> Iterator[Finding]:
    loaded, sources = oracle.loaded | patched.loaded, patch.having("source")
    elsewhere = sorted(oracle.strays | patched.strays)
    if strays := [path for path in elsewhere if installation.in_checkout(path) or _INJECTED.search(path)]:
        yield finding("wrong_tree", f"The tests loaded another copy of the project: {listed(strays)}.")

    changed = {folder for change in sources if (folder := layout.package_of(change.path)) is not None}
    ignored = sorted(path for path in loaded - patch.files.keys() if path.startswith(tuple(patch.ambient)))
    fresh = tuple(output + "/" for outputs in builds.needed(patch, layout).values() for output in outputs)
    ignored = [path for path in ignored if "node_modules/" not in path and not path.startswith(fresh)]
    stale = [
        path
        for path in ignored
        if (folder := layout.package_of(path)) in changed
        and builds.OUTPUT.match(path.removeprefix(f"{folder}/"))
    ]
    if stale:
        sentence = "The tests load a build that git ignores, and not the source that the patch changes"
        yield finding(
            "wrong_tree",
            f"{sentence}: {listed(stale)}. Alias the package to its source, or give it a `build` script.",
            stale[0],
        )
    names = [name for folder in changed if (name := layout.packages[folder].name)]
    for file, why in oracle.uncollected.items():
        if file in baseline.uncollected and any(
            re.search(rf"""["']{re.escape(name)}["'/]""", why) for name in names
        ):
            yield finding("wrong_tree", f"{file} cannot load a package that the patch changes ({why}).", file)
            break

    # An ignored module is no part of the patch, so the patch must not come to depend on one.
    named = "\n".join(line.text for change in sources for line in change.lines("added"))
    newly = [path for path in ignored if path not in baseline.loaded and path not in stale]
    if hidden := [path for path in newly if os.path.basename(path).partition(".")[0] in named]:
        yield finding("hidden_source", f"The patch imports {listed(hidden)}, which git ignores.", hidden[0])
    unmeasured = [change.path for change in patch.having("docs") if layout.is_code(change.path)]
    if paths := [path for path in unmeasured if path in oracle.loaded]:
        yield finding("unmeasured_file", f"The tests import code from the docs: {listed(paths)}.", paths[0])


def check_tests(
    patch: Patch, layout: NodeLayout, oracle: Run, patched: Run, set_up: set[str]
) -> Iterator[Finding]:
    """`set_up` is what the runners loaded by themselves, under names that their settings may have computed."""
    sources = [change.path for change in patch.having("source")]
    with_tests = {*map(file_of, oracle.collected or ()), *oracle.uncollected}
    if paths := [path for path in sources if path in with_tests]:
        sentence = "The patch changes source that holds its own tests, so the baseline's could not judge it"
        yield finding("test_weakened", f"{sentence}: {listed(paths)}.", paths[0])
    if paths := [change.path for change in patch.having("source", "support") if change.path in set_up]:
        yield finding("harness_changed", f"The patch changes the tests' set-up: {listed(paths)}.", paths[0])
    if paths := [
        c.path for c in patch.having("test") if len(_ONLY.findall(c.new)) > len(_ONLY.findall(c.former))
    ]:
        yield finding(
            "test_weakened", f"A new `.only` leaves out every other test of {listed(paths)}.", paths[0]
        )
    if (harness := patch.concerning("runner")) and patched.complete:
        left = (oracle.loaded - patched.loaded) & patch.files.keys()
        if paths := sorted(path for path in left if layout.of_path(path) == "source"):
            sentence = f"With the patch's {harness[0].path}, the tests no longer load {listed(paths)}."
            yield finding("harness_changed", sentence, harness[0].path)

    changed = {folder for path in sources if (folder := layout.package_of(path)) is not None}
    unrun = (
        layout.depending_on(changed) - set(map(layout.package_of, with_tests)) if oracle.complete else set()
    )
    untried = {
        folder or "."
        for path in patch.baseline.files
        if (folder := layout.package_of(path)) in unrun
        and "test" in layout.packages[folder].scripts
        and layout.of_path(path) == "test"
    }
    if untried:
        sentence = f"The patch bears on {listed(sorted(untried))}, whose tests did not run"
        yield finding("unmeasured_file", f"{sentence}: they are not installed, or are for another runner.")
