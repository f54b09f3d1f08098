"""Telling the tests of a project on Vitest or Jest from its source."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property

from stayhand.verify.patch.roles import Concern
from stayhand.verify.policy import Policy
from stayhand.verify.runners.layout import TEST_FOLDER, CommonLayout, matches
from stayhand.verify.runners.node import manifest, projects, settings
from stayhand.verify.runners.node.projects import upwards
from stayhand.verify.runners.node.settings import Settings

_CODE = re.compile(r"\.[cm]?[jt]sx?$")
_TEST_NAME = re.compile(r"(\.test|\.spec)(?:-d)?\.[cm]?[jt]sx?$")
_DECLARES_TESTS = re.compile(rb"(?m)^(describe|suite|test|it)(\.\w+)*[(`]")
_SUPPORT = re.compile(
    r"(^|/)(__(mocks|fixtures|helpers|utils)__/|test[-_]?([uU]til|[hH]elper|[sS]etup)s?[./])"
)
_USES_RUNNER = re.compile(rb"""(?m)^(import|\}|const) .*["'](vitest|@jest/globals)["']""")
_LOCKS = re.compile(
    r"(^|/)(npm-shrinkwrap\.json|pnpm-workspace\.yaml|bun\.lockb?|\.(npmrc|yarnrc[\w.]*|nvmrc))$"
)
_TOOLING = re.compile(
    r"\.d\.[cm]?ts$|^\.(changeset|husky|storybook)/|(^|/)(\.?(eslint|prettier|stylelint|commitlint|oxlint|biome|"
    r"renovate|knip|typedoc|cspell)(rc|ignore|\.config)?(\.(jsonc?|ya?ml)|(?<=rc|ig)\.[cm]?[jt]s)?)$"
)
_BUILD = re.compile(
    r"(^|/)((rollup|rolldown|webpack|tsup|tsdown|esbuild|build)\.config\.[\w.]+|\.npmignore)$"
)


class NodeLayout(CommonLayout):
    def __init__(
        self, paths: Iterable[str], read: Callable[[str], bytes], policy: Policy, forced: str | None = None
    ) -> None:
        """`forced` is the one runner to use."""
        super().__init__(paths, read, policy)
        self.packages = projects.manifests(self._paths, self._read)
        self.projects = projects.find(self.packages, self._paths, forced)
        self.is_found = bool(self.projects)
        self.name = forced or "+".join(dict.fromkeys(project.kind for project in self.projects)) or "vitest"
        self.root = os.path.commonpath(self.packages) if self.packages else ""

    @cached_property
    def settings(self) -> Settings:
        return Settings(self._paths, self._read, self.packages, self.projects)

    def package_of(self, path: str) -> str | None:
        """The folder of the innermost one."""
        return next((folder for folder in upwards(path) if folder in self.packages), None)

    def depending_on(self, folders: Iterable[str]) -> set[str]:
        """These packages, and those that use one of them, through others too."""
        found, waiting = set[str](), list(folders)
        while waiting:
            if (folder := waiting.pop()) not in found:
                found.add(folder)
                name = self.packages[folder].name
                waiting += [other for other, package in self.packages.items() if name in package.dependencies]
        return found

    def is_code(self, path: str) -> bool:
        return bool(_CODE.search(path))

    def owns(self, path: str) -> bool:
        is_ours = self.is_code(path) or self._runners_role(path) or path.endswith((".snap", "package.json"))
        is_lock = path.endswith(("package-lock.json", "pnpm-lock.yaml", "yarn.lock"))
        return bool(is_ours or is_lock) and self.package_of(path) is not None

    def _runners_role(self, path: str) -> str | None:
        is_code = self.is_code(path)
        if is_code and _TEST_NAME.search(path):
            return "test"
        if path in self.settings.files or settings.is_named_so(path):
            return "harness"
        if is_code and _holds_tests(path, self._read(path) if path in self._paths else b""):
            return "test"
        if _SUPPORT.search(path) or (
            is_code and path in self._paths and _USES_RUNNER.search(self._read(path))
        ):
            return "support"
        if TEST_FOLDER.search(path):
            return None
        if _LOCKS.search(path):
            return "dependencies"
        return "inert" if _TOOLING.search(path) else "other" if _BUILD.search(path) else None

    def of_change(self, path: str, old: bytes, new: bytes) -> str:
        role = super().of_change(path, old, new)
        if role == "dependencies" and os.path.basename(path) == "package.json":
            found = manifest.concerns(old, new)
            if found & {"runner", "checks"}:
                return "harness"
            return "dependencies" if "dependencies" in found else "other" if found else "inert"
        is_new_test = not old and self.is_code(path) and _holds_tests(path, new)
        return (
            "test" if is_new_test and role != "harness" and not matches(path, self._policy.source) else role
        )

    def _settings_concerns(self, path: str, old: bytes, new: bytes) -> set[Concern] | None:
        found: set[Concern] = {"runner"}
        if os.path.basename(path) == "package.json":
            found = manifest.concerns(old, new)
            old, new = (settings.within(manifest.Manifest(each)) for each in (old, new))
        elif _BUILD.search(path):
            return {"packaging"}
        elif self._runners_role(path) != "harness":
            return None
        return found | {"checks"} if settings.differ_unseen(old, new) else found

    def _is_packaged(self, path: str) -> bool:
        inner = path.removeprefix(f"{self.package_of(path)}/")
        return inner.startswith(("src/", "lib/", "source/"))

    def _is_tool(self, path: str) -> bool:
        return super()._is_tool(path.removeprefix(f"{self.package_of(path)}/"))

    def place_for_test(self, name: str, suffix: str) -> str:
        """Beside most of the tests, and named as they are."""
        tests = [path for path, role in self._modules.items() if role == "test"]
        homes = Counter((os.path.dirname(path), "".join(_TEST_NAME.findall(path))) for path in tests)
        folder, mark = max(homes, key=homes.__getitem__, default=(self.root, ".test"))
        return os.path.join(folder, name + mark + suffix)


def _holds_tests(path: str, text: bytes) -> bool:
    """Whatever it is called, since the settings may take any name for a test's."""
    return not settings.is_fixture(path) and bool(_DECLARES_TESTS.search(text))
