"""A package that others load through an ignored `dist/` is built in the copies, so that they see its change."""

from __future__ import annotations

import json
import os
import re
import shutil
import time
from contextlib import ExitStack, suppress

from stayhand.verify.patch.changes import Patch
from stayhand.verify.run import command
from stayhand.verify.run.command import Command
from stayhand.verify.run.runner import Setting
from stayhand.verify.run.trees import Trees
from stayhand.verify.runners.node.layout import NodeLayout
from stayhand.verify.runners.node.projects import is_inside, upwards

OUTPUT = re.compile(r"(dist|build|lib|out|esm?|cjs)/")


def needed(patch: Patch, layout: NodeLayout) -> dict[str, list[str]]:
    """The changed packages to build, each with the folders that this makes."""
    found = {}
    changed = {layout.package_of(change.path) for change in patch.having("source")}
    for folder in filter(changed.__contains__, layout.packages):
        package = layout.packages[folder]
        entries = json.dumps([package.fields.get(key) for key in ("main", "module", "exports")])
        named = {os.path.join(folder, name) for name in re.findall(r'"(?:\./)?' + OUTPUT.pattern, entries)}
        outputs = sorted(each for each in named if not any(is_inside(path, each) for path in patch.files))
        is_used = any(package.name in other.dependencies for other in layout.packages.values())
        if outputs and is_used and "build" in package.scripts and not layout.settings.aliases(package.name):
            found[folder] = outputs
    return found


def make(
    builds: dict[str, list[str]], layout: NodeLayout, trees: Trees, setting: Setting, prefix: list[str]
) -> None:
    """Once for the patch's code and once for the baseline's. A build that fails leaves the tests to say so."""
    twins = {trees.oracle: (trees.patch, trees.hidden), trees.baseline: (trees.proof,)}
    log = os.path.join(setting.workspace, "build.log")
    packages = layout.packages
    names = {packages[folder].name for folder in builds}
    for folder in sorted(builds, key=lambda each: len(names & packages[each].dependencies.keys())):
        with ExitStack() as stack:
            running = []
            for tree in (each for each in twins if os.path.isdir(os.path.join(each, folder))):
                for output in builds[folder]:
                    _remove(os.path.join(tree, output))
                programs = [os.path.join(tree, above, "node_modules", ".bin") for above in upwards(folder)]
                env = command.environment() | {
                    "CI": "true",
                    "PATH": os.pathsep.join([*programs, *os.get_exec_path()]),
                }
                argv = [*prefix, "sh", "-c", packages[folder].scripts["build"]]
                cwd = os.path.join(tree, folder)
                running.append(Command(argv, cwd=cwd, env=env, log=log, workspace=setting.workspace))
                stack.callback(running[-1].kill)
            while any(each.status is None for each in running):
                setting.clock.check()
                time.sleep(0.02)
        for tree, others in twins.items():
            for other in {*others} - {tree, ""}:
                for output in builds[folder]:
                    _remove(os.path.join(other, output))
                    with suppress(OSError):
                        shutil.copytree(
                            os.path.join(tree, output), os.path.join(other, output), symlinks=True
                        )


def _remove(folder: str) -> None:
    """A large one is only a link to the repository's."""
    if os.path.islink(folder):
        os.unlink(folder)
    shutil.rmtree(folder, ignore_errors=True)
