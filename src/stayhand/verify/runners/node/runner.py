"""The judge's orders, as jobs for hosts in the project's Node."""

from __future__ import annotations

import itertools
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from functools import cached_property

from stayhand.core.errors import InputError
from stayhand.core.text import visible
from stayhand.verify.patch.changes import Patch
from stayhand.verify.result import Finding
from stayhand.verify.run import runner
from stayhand.verify.run.messages import Mutant, Order, Reading
from stayhand.verify.run.results import Result, Run
from stayhand.verify.run.runner import Setting
from stayhand.verify.run.trees import Side, Trees
from stayhand.verify.runners.node import builds, dependencies, installed, loading, syntax
from stayhand.verify.runners.node.events import Account
from stayhand.verify.runners.node.hosts import Hosts, Recipe
from stayhand.verify.runners.node.installed import Installation
from stayhand.verify.runners.node.job import NodeJob, Step
from stayhand.verify.runners.node.layout import NodeLayout
from stayhand.verify.runners.node.projects import Project, is_inside

_NO_PACKAGE = re.compile(
    r"""(?:find (?:module|package)|resolve import|load url) ['"]?((?:@[\w.-]+/)?\w[\w.-]*)"""
)
_NO_SUCH_THING = re.compile(
    r"is not (defined|a function|a constructor)|does not provide an export|Cannot find (module|package)|ENOENT|"
    r"Failed to (load url|resolve import)|does not exist|property.* is not defined"
)
_ABOUT_THE_CODE = re.compile(r"\btypeof \w+\)|toBeTypeOf\(.function|readFile\w*\(.*\.[cm]?[jt]sx?\b")
_NUMBERS = itertools.count()


class NodeRunner:
    abilities = runner.MEASURES

    def __init__(self, layout: NodeLayout, patch: Patch, setting: Setting) -> None:
        self.layout, self.patch, self.setting = layout, patch, setting
        self.clock, self.sandbox = setting.clock, setting.sandbox
        node = installed.node()
        self._installation = Installation(patch.repository, layout.packages)
        self._projects = self._installed_projects()
        self.about: dict[str, str | None] = {"path": node, "version": None}
        self.about |= {
            each.kind: self._installation.version(each.kind, each.folder) for each in self._projects
        }
        needed = [
            *patch.repository.checkouts,
            patch.repository.common_dir,
            *self._installation.folders.values(),
        ]
        runners = [self._recipe(each, False).installation for each in self._projects]
        self._hosts = Hosts(node, setting, needed + runners)
        self._jobs = os.path.join(setting.workspace, "jobs")
        os.mkdir(self._jobs)
        self._watched = [
            c.path for c in patch.having("other", "support", "docs") if not layout.is_code(c.path)
        ]
        self._outside = [node, *self._installation.marks, *self._hosts.guests]
        self._outside += [os.path.join(place, "package.json") for place in runners]
        self._set_up: set[str] = set()  # The files that the runners' settings name.
        self._warming: NodeJob | None = None

    def _installed_projects(self) -> list[Project]:
        """One that is not installed can be done without, if the patch lies elsewhere."""
        if not self.layout.projects:
            raise InputError(
                "UNKNOWN_RUNNER",
                f"The baseline has no package.json for {self.layout.name} to run in. Commit one.",
            )
        touched = {self.layout.package_of(c.path) for c in self.patch.changes.values() if c.role != "inert"}
        ready = [each for each in self.layout.projects if self._installation.find(each.kind, each.folder)]
        for project in self.layout.projects:
            if project in ready or project.folder in touched or not ready:
                self._installation.check(project)
        return ready

    def _recipe(self, project: Project, confined: bool) -> Recipe:
        covers = self.sandbox.covers
        place = self._installation.find(project.kind, project.folder) or ""
        sandboxed = covers == "all" or (confined and covers == "invented")
        return Recipe(project.kind, place, project.node_flags, project.variables, sandboxed)

    def wait_until_ready(self) -> None:
        node = self.about["path"] or ""
        try:
            said = subprocess.run(
                [node, "--version"], capture_output=True, text=True, errors="replace", timeout=60
            )
            version = said.stdout.strip() or said.stderr.strip()
        except (OSError, subprocess.TimeoutExpired) as error:
            version = str(error)
        if not (found := re.fullmatch(r"v(\d+)\.\S+", version)) or int(found[1]) < 18:
            raise InputError(
                "NO_NODE",
                f"{visible(node)} gave {visible(version[:200])!r}. Put Node 18 or later first on PATH.",
            )
        self.about["version"] = version.removeprefix("v")

    def read(self, lay_out: Callable[[], Trees]) -> Reading:
        self.wait_until_ready()
        self._trees = trees = lay_out()
        for tree in set(trees) - {""}:
            self._installation.lend(tree)
        first = self._projects[0]
        self._hosts.release(
            self._hosts.new(self._recipe(first, False), os.path.join(trees.baseline, first.folder))
        )
        folder = os.path.join(self.setting.workspace, "reading")
        os.mkdir(folder)
        self._reading, probed = syntax.read(self.patch, folder)
        self._probed = {path: self._kept(text) for path, text in probed.items()}
        self._reading["unmet"] += dependencies.unmet(self.patch, self._installation, self._is_imported)
        if wanted := builds.needed(self.patch, self.layout):
            prefix = self._hosts.sandbox if self.sandbox.covers == "all" else []
            builds.make(wanted, self.layout, trees, self.setting, prefix)
        self._warm_the_sandbox()
        return self._reading

    def _warm_the_sandbox(self) -> None:
        """While the baseline's tests run, a spare core loads the changed ones in the host that mutants will get."""
        policy, files = self.setting.policy, [c.path for c in self.patch.having("test") if c.after]
        has_room = policy.fork and policy.at_once > 1 and self.sandbox.covers == "invented"
        if has_room and files and self._reading["mutants"]:
            order: Order = {"tests": [], "files": files, "hunt": True, "confined": True}
            account = Account(self._trees.patch, (), (), is_mutant=False, is_quick=True)
            self._warming = self._job(account, self._steps("patch", order, account))

    def _kept(self, text: bytes) -> str:
        with open(os.path.join(self._jobs, f"{next(_NUMBERS)}.text"), "wb") as file:
            file.write(text)
        return file.name

    def _is_imported(self, package: str, folder: str) -> bool:
        sources = (
            path
            for path in self.patch.files
            if is_inside(path, folder) and self.layout.of_path(path) == "source"
        )
        return any(
            is_inside(name, package)
            for path in sources
            for name in syntax.imports(path, installed.read(os.path.join(self.patch.snapshot, path)))
        )

    @cached_property
    def _inert(self) -> set[int]:
        return {number for number, probe in enumerate(self._reading["probes"]) if probe["inert"]}

    def start(self, side: Side, order: Order, kept: runner.Job | None = None) -> NodeJob:
        if self._warming and (side == "patch" or order.get("confined")):
            # Its host is free from here on if it has ended. If not, it must not share the tree with a real run.
            warming, self._warming = self._warming, None
            warming.news()
            warming.kill()
        tree = getattr(self._trees, side)
        account = Account(
            tree, self._inert, self._watched, "mutant" in order, bool(kept and order.get("hunt"))
        )
        keeps = bool(order.get("keep")) and self.setting.policy.fork
        # Hosts stay warm by themselves, so there is nothing to do for a run that only gets one ready.
        is_idle = keeps and order.get("tests") == []
        steps = iter(()) if is_idle else self._steps(side, order, account)
        if keeps:
            account.closing += [{"event": "reloads"}, {"event": "kept"}]
        account.outside = self._outside
        return self._job(account, steps)

    def _job(self, account: Account, steps: Iterator[Step]) -> NodeJob:
        return NodeJob(os.path.join(self._jobs, str(next(_NUMBERS))), self.clock, account, steps)

    def _steps(self, side: Side, order: Order, account: Account) -> Iterator[Step]:
        tree, files = account.tree, order.get("files")
        replaced: dict[str, str] = {}
        if mutant := order.get("mutant"):
            replaced = {mutant["path"]: self._kept(_mutated(mutant))}
        elif side in ("oracle", "patch") and not (order.get("explain") or order.get("hunt")):
            replaced = self._probed
        shared = {
            **order,
            "tree": tree,
            "replaced": {os.path.join(tree, path): text for path, text in replaced.items()},
            "watched": self._watched,
            "quick": account.is_quick,
            "cache": os.path.join(self.setting.workspace, "cache"),
        }
        is_warm = self.setting.policy.fork and not order.get("explain")
        claimed: set[str] = set()  # By the projects around the one at hand.
        for folder, projects in itertools.groupby(self._projects, lambda project: project.folder):
            cwd = os.path.join(tree, folder).rstrip(os.sep)
            if any(is_inside(file, folder) for file in claimed) or not os.path.isdir(cwd):
                continue
            if files is not None and not any(is_inside(file, folder) for file in files):
                continue
            for project in projects:
                recipe = self._recipe(project, order.get("confined", False))
                host = self._hosts.take(recipe, cwd) if is_warm else self._hosts.new(recipe, cwd)
                yield Step(
                    host,
                    shared | {"cwd": cwd, "args": project.arguments(cwd)},
                    self._hosts.release if is_warm else None,
                )
            claimed |= account.found
        self._set_up |= {os.path.relpath(path, tree) for path in account.set_up}

    def shows_fault(self, result: Result) -> bool:
        failure = result.failure
        if not failure or self.layout.of_path(failure["raised_in"]) == "source":
            return True
        words = set(re.findall(r"[\w$]+", failure["statement"]))
        names_new_code = not words.isdisjoint(self._reading["defined"])
        return not (
            _NO_SUCH_THING.search(result.message)
            or (names_new_code and "undefined" in result.message)
            or _ABOUT_THE_CODE.search(failure["statement"])
        )

    def missing_dependency(self, result: Result) -> str | None:
        found = _NO_PACKAGE.search(result.message)
        return found[1] if found else None

    def check_imports(self, oracle: Run, patched: Run, baseline: Run) -> Iterator[Finding]:
        yield from loading.check(self.patch, self.layout, self._installation, oracle, patched, baseline)
        yield from loading.check_tests(self.patch, self.layout, oracle, patched, self._set_up)

    def close(self) -> None:
        self._hosts.close()


def _mutated(mutant: Mutant) -> bytes:
    text = installed.read(mutant["original"])
    return text[: mutant["start"]] + mutant["text"].encode() + text[mutant["end"] :]
