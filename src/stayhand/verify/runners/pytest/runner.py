"""The judge's orders, as jobs for the guest in the project's Python."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Callable, Iterator
from typing import cast

from stayhand.verify.findings import finding, listed
from stayhand.verify.patch.changes import Patch
from stayhand.verify.result import Finding
from stayhand.verify.run import runner
from stayhand.verify.run.messages import Order, Reading, Remark
from stayhand.verify.run.results import Result, Run, file_of
from stayhand.verify.run.runner import MEASURES, Ability, Died, Setting
from stayhand.verify.run.sandbox import OUTER_PROC
from stayhand.verify.run.trees import Side, Trees
from stayhand.verify.runners.pytest import interpreter, requirements
from stayhand.verify.runners.pytest.guest.jobs import Edited, Job, Need
from stayhand.verify.runners.pytest.layout import SOURCE_FOLDERS, PytestLayout, module_of
from stayhand.verify.runners.pytest.processes import Process, Supervisor

_NO_MODULE = re.compile(r"No module named '(\w+)'")
_MISSING_NAME = re.compile(r"has no attribute '(\w+)'|does not have the attribute '(\w+)'")
_WRONG_CALL = re.compile(
    r"unexpected keyword argument|positional arguments? but|required (positional|keyword)"
)
_ABOUT_THE_CODE = re.compile(
    r"\b(hasattr|callable|getsource|signature|dir)\(|__(doc|version|code|file|all)__"
)


class PytestRunner:
    abilities = frozenset[Ability]((*MEASURES, "calls"))

    def __init__(self, layout: PytestLayout, patch: Patch, setting: Setting) -> None:
        self.patch = patch
        policy, self.workspace, self.clock, self.sandbox, python = setting
        repository = patch.repository
        tops = (repository.top, repository.checkouts[0])
        path = interpreter.find(
            python, [os.path.join(top, root) for top in tops for root in (layout.root, "")]
        )
        self.about: dict[str, str | None] = {"path": path, "version": None, "pytest": None}
        self._own = {module_of(change.path).partition(".")[0] for change in patch.having("source")}
        changed = [change.path for change in patch.having("source") if change.after]
        data = patch.having("other", "support", "docs")
        self._shared: Job = {
            # The innermost first, since a worktree may lie inside the main checkout.
            "checkouts": sorted(repository.checkouts, key=len, reverse=True),
            "top_level": sorted(self._own),
            "fork": policy.fork,
            "roots": _source_roots(patch),
            "changed": changed,
            "modules": [module_of(path) for path in changed],
            "outer_proc": OUTER_PROC,
            "watched": [change.path for change in data if not change.path.endswith(".py")],
        }
        self._python = path
        self._supervisors: dict[bool, Supervisor] = {}  # By whether it is in the sandbox.
        self._lock = threading.Lock()

    def _supervisor(self, confined: bool = False) -> Supervisor:
        inside = self.sandbox.covers == "all" or (confined and self.sandbox.covers == "invented")
        with self._lock:
            if inside not in self._supervisors:
                needed = (
                    [
                        *self.patch.repository.checkouts,
                        self.patch.repository.common_dir,
                        *interpreter.places(self._python),
                    ]
                    if inside
                    else []
                )
                command = self.sandbox.command(self.workspace, needed) if inside else []
                self._supervisors[inside] = Supervisor(
                    self._python, self.workspace, self.clock, self._shared, command
                )
            return self._supervisors[inside]

    def wait_until_ready(self) -> None:
        self._supervisor().wait_until_ready()
        self.about |= self._supervisor().about

    def read(self, lay_out: Callable[[], Trees]) -> Reading:
        probes = os.path.join(self.workspace, "probes")
        needs, unchecked = _needs(self.patch)
        self._question = _reading_job(self.patch, probes) | {"needs": needs}
        job = self._supervisor().start(self._question)
        trees = lay_out()
        self.wait_until_ready()
        answers = [event["reading"] for events in job.follow() for event in events if "reading" in event]
        if not answers:
            raise Died("the patch could not be read: " + job.output().rpartition("\n")[2])
        self._reading = reading = answers[0]
        reading["unmet"] += unchecked
        self._sides: dict[Side, Job] = {
            "baseline": {"tree": trees.baseline},
            "oracle": {"tree": trees.oracle, "probes": probes, "doctests": reading["old_doctests"]},
            "patch": {"tree": trees.patch, "probes": probes},
            "proof": {"tree": trees.proof, "doctests": reading["new_doctests"]},
            "hidden": {"tree": trees.hidden},
        }
        return reading

    def start(self, side: Side, order: Order, kept: runner.Job | None = None) -> Process:
        job = self._sides[side] | cast("Job", order) | {"kind": "test"}
        job["cwd"] = os.path.join(job["tree"], self.patch.layout.root).rstrip(os.sep)
        if order.get("explain"):
            job.pop("probes", None)
        if order.get("watch"):
            job["source_files"] = self._question["source_files"]
        if "vary" in order:
            job["spelled"], job["known"] = self._reading["spelled"], self._reading["known"]
        template = kept.template if isinstance(kept, Process) else None
        return self._supervisor(order.get("confined", False)).start(job, template)

    def shows_fault(self, result: Result) -> bool:
        failure = result.failure
        if not failure:
            return "fixture" not in result.message
        if self.patch.layout.of_path(failure["raised_in"]) == "source":
            return True
        missing = _MISSING_NAME.search(result.message)
        is_new_name = missing and (missing[1] or missing[2]) in self._reading["defined"]
        return not (
            failure["error"]
            in ("ImportError", "ModuleNotFoundError", "NameError", "FileNotFoundError", "FixtureLookupError")
            or is_new_name
            or (failure["error"] == "TypeError" and _WRONG_CALL.search(result.message))
            or _ABOUT_THE_CODE.search(failure["statement"])
        )

    def missing_dependency(self, result: Result) -> str | None:
        found = _NO_MODULE.search(result.message)
        return found[1] if found and found[1] not in self._own else None

    def check_imports(self, oracle: Run, patched: Run, baseline: Run) -> Iterator[Finding]:
        patch, loaded = self.patch, oracle.loaded | patched.loaded
        found_here = {module_of(path) for path in loaded}
        if strays := [
            file for name, file in (oracle.strays | patched.strays).items() if name not in found_here
        ]:
            sentence = f"The tests imported another copy of the project: {listed(strays)}."
            yield finding("wrong_tree", f"{sentence} Install it with `pip install -e .`, or not at all.")
        # An ignored module is no part of the patch, so the patch must not come to depend on one.
        newly = sorted(loaded - baseline.loaded - patch.files.keys() - patch.changes.keys())
        named = "\n".join(line.text for change in patch.having("source") for line in change.lines("added"))
        ignored = [path for path in newly if path.startswith(tuple(patch.ambient))]
        if ignored := [path for path in ignored if module_of(path).rpartition(".")[2] in named]:
            yield finding(
                "hidden_source", f"The patch imports {listed(ignored)}, which git ignores.", ignored[0]
            )
        with_tests = {file_of(test) for run in (oracle, patched) for test in run.collected or ()}
        mistaken = [c for c in patch.having("test") if c.lines("removed") and c.path not in with_tests]
        if paths := [c.path for c in patch.having("docs") + mistaken if c.path in oracle.loaded]:
            sentence = "The tests import a module that is named like a test or a document, and is neither"
            yield finding("unmeasured_file", f"{sentence}: {listed(paths)}.", paths[0])

    def close(self) -> None:
        for supervisor in reversed(self._supervisors.values()):
            supervisor.close()


def _needs(patch: Patch) -> tuple[list[Need], list[Remark]]:
    """What the patch asks of the environment, and the changes of dependencies that cannot be put that way."""
    needs: list[Need] = []
    unchecked: list[Remark] = []
    for change in patch.concerning("dependencies"):
        try:
            needs += list(requirements.needs(change))
        except ValueError:
            message = "changes dependencies in a way that cannot be checked against the environment"
            unchecked.append({"path": change.path, "line": 1, "message": message})
    return needs, unchecked


def _source_roots(patch: Patch) -> list[str]:
    """Folders such as `src`, which must win over a copy of the project that is installed for good."""
    roots = set()
    for change in patch.having("source"):
        parts = change.path.split("/")[:-1]
        for depth, part in enumerate(parts, 1):
            if "/".join([*parts[:depth], "__init__.py"]) in patch.files:
                break
            if part in SOURCE_FOLDERS:
                roots.add("/".join(parts[:depth]))
                break
    return sorted(roots)


def _reading_job(patch: Patch, probes: str) -> Job:
    def described(*roles: str) -> list[Edited]:
        return [
            {
                "path": change.path,
                "old": change.former,
                "new": change.new,
                "lines": [line.new or 0 for line in change.lines("added")],
            }
            for change in patch.having(*roles)
            if change.path.endswith(".py") and change.is_text and not change.renamed
        ]

    roles = {path: patch.layout.of_path(path) for path in patch.files.keys() | patch.changes.keys()}
    roles |= {change.path: change.role for change in patch.changes.values()}
    ours = {path for path, role in roles.items() if role in ("test", "support")}
    others = {part for path in roles.keys() - ours for part in path.split("/")}
    python = [path for path in patch.files if path.endswith(".py")]
    return {
        "kind": "analyse",
        "tree": patch.snapshot,
        "probes": probes,
        "sources": described("source"),
        "edited_tests": described("test", "support", "harness"),
        "test_files": [path for path in python if path in ours],
        "source_files": [path for path in python if roles[path] == "source"],
        # Names of files and folders that only the tests have.
        "test_names": sorted({part for path in ours for part in path.split("/")} - others),
        "new_modules": [module_of(c.path).rpartition(".")[2] for c in patch.having("source") if not c.before],
        "gone_modules": [(c.path, module_of(c.path)) for c in patch.having("source") if not c.after],
    }
