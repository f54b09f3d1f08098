"""Telling the tests of a project on Vitest or Jest from its source."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from stayhand.verify.patch.roles import Concern
from stayhand.verify.policy import Policy
from stayhand.verify.runners.layout import TEST_FOLDER, CommonLayout, matches
from stayhand.verify.runners.node import manifest, projects
from stayhand.verify.runners.node.projects import is_inside

_CODE = re.compile(r"\.[cm]?[jt]sx?$")
_TEST_NAME = re.compile(r"[./_-](test|spec|test-d|spec-d)\.[cm]?[jt]sx?$")
_DECLARES_TESTS = re.compile(rb"(?m)^(describe|suite|test|it)(\.\w+)*[(`]")
_SUPPORT = re.compile(
    r"(^|/)(__(mocks|fixtures|helpers|utils)__/|test[-_]?([uU]til|[hH]elper|[sS]etup)s?[./])"
)
_USES_RUNNER = re.compile(rb"""(?m)^(import|\}|const) .*["'](vitest|@jest/globals)["']""")
_SETTINGS = re.compile(
    r"(^|/)((vitest|vite|jest|babel)([.-][\w.-]+)?\.(config|workspace|projects|shared|preset)(\.[\w.-]+)?\.\w+|"
    r"(vitest|jest)[.-](config|workspace|projects|shared|preset|setup)\.\w+|vite\.config\.\w+|babel\.config\.\w+|"
    r"[jt]sconfig([.-][\w.-]+)?\.json|\.babelrc(\.\w+)?|\.swcrc|\.env\.test[\w.]*)$"
)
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
# The settings that name files which the runner loads by itself.
_LOADS = re.compile(
    rb"""\b(?:setupFiles\w*|global(?:Setup|Teardown)|(?:testE|e)nvironment|snapshot(?:Serializers|Resolver)|preset|"""
    rb"""(?:testR|r)unner|resolver|reporters|transform|projects|extends)["']?\s*[:=]\s*(\[[^\]]*|\{[^}]*|.*)"""
)
_STRING = re.compile(rb"""["'`](?:<rootDir>|\$\{\w+\})?/?([\w.@/-]+)["'`]""")
_IMPORT = re.compile(rb"""(?:\bfrom|\bimport|\brequire)\s*\(?\s*["'](\.[^"']*)""")
_ENDINGS = (
    "",
    ".ts",
    ".js",
    ".tsx",
    ".jsx",
    ".mts",
    ".mjs",
    ".cts",
    ".cjs",
    ".json",
    "/index.ts",
    "/index.js",
)
# What our own runs turn off or cannot show, so that comparing runs says nothing of it.
_UNSEEN = re.compile(
    rb"""\b(retry\w*|bail|update\w*|allowOnly|dangerously\w+|onUnhandledError|passWithNoTests|changed\w*|only[A-Z]\w+|"""
    rb"""\w*[tT]hresholds?|lines|branches|functions|statements|\w*[cC]overage\w*|reporters|\w*[sS]equencer|shard|"""
    rb"""testRunner|testResultsProcessor|testFailureExitCode|diagnostics|isolatedModules|strict\w*|no[A-Z]\w+)\b"""
    rb"""["']?\s*[:(]\s*(\[[^\]]*|[\w.]*)"""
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

    def package_of(self, path: str) -> str | None:
        """The folder of the innermost one."""
        return max((folder for folder in self.packages if is_inside(path, folder)), key=len, default=None)

    def is_code(self, path: str) -> bool:
        return bool(_CODE.search(path))

    def owns(self, path: str) -> bool:
        is_ours = self.is_code(path) or self._runners_role(path) or path.endswith((".snap", "package.json"))
        is_lock = path.endswith(("package-lock.json", "pnpm-lock.yaml", "yarn.lock"))
        return bool(is_ours or is_lock) and self.package_of(path) is not None

    def _runners_role(self, path: str) -> str | None:
        is_code = self.is_code(path)
        if is_code and _TEST_NAME.search("/" + path):
            return "test"
        if path in self._harness or (_SETTINGS.search(path) and self._is_own(path)):
            return "harness"
        if is_code and self._holds_tests(path, self._read(path) if path in self._paths else b""):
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

    def _is_own(self, path: str) -> bool:
        """Settings among the tests' data are data."""
        return not re.search(r"(^|/)_*fixtures?_*/", path)

    def _holds_tests(self, path: str, text: bytes) -> bool:
        """Whatever it is called, since the settings may take any name for a test's."""
        return self._is_own(path) and bool(_DECLARES_TESTS.search(text))

    def of_change(self, path: str, old: bytes, new: bytes) -> str:
        role = super().of_change(path, old, new)
        if role == "dependencies" and os.path.basename(path) == "package.json":
            found = manifest.concerns(old, new)
            if found & {"runner", "checks"}:
                return "harness"
            return "dependencies" if "dependencies" in found else "other" if found else "inert"
        is_new_test = not old and self.is_code(path) and self._holds_tests(path, new)
        return (
            "test" if is_new_test and role != "harness" and not matches(path, self._policy.source) else role
        )

    def _settings_concerns(self, path: str, old: bytes, new: bytes) -> set[Concern] | None:
        found: set[Concern] = {"runner"}
        if os.path.basename(path) == "package.json":
            found = manifest.concerns(old, new)
            old, new = (
                json.dumps(manifest.Manifest(each).fields.get("jest")).encode() for each in (old, new)
            )
        elif _BUILD.search(path):
            return {"packaging"}
        elif self._runners_role(path) != "harness":
            return None
        return found | {"checks"} if _UNSEEN.findall(old) != _UNSEEN.findall(new) else found

    def _is_packaged(self, path: str) -> bool:
        inner = path.removeprefix(f"{self.package_of(path)}/")
        return inner.startswith(("src/", "lib/", "source/"))

    def _is_tool(self, path: str) -> bool:
        return super()._is_tool(path.removeprefix(f"{self.package_of(path)}/"))

    def place_for_test(self, name: str, suffix: str) -> str:
        """Beside most of the tests, and named as they are."""
        tests = [path for path, role in self._modules.items() if role == "test"]
        homes = Counter(
            (os.path.dirname(path), found[0].rpartition(".")[0] if (found := _TEST_NAME.search(path)) else "")
            for path in tests
        )
        folder, mark = max(homes, key=homes.__getitem__, default=(self.root, ".test"))
        return os.path.join(folder, name + mark.replace("/", ".") + suffix)

    @cached_property
    def has_aliases(self) -> bool:
        """Whether the runners' settings seem to lead one package of the workspace to another's source."""
        settings = [self._read(path) for path in self._harness if not path.endswith(".json")]
        settings += [json.dumps(package.fields.get("jest")).encode() for package in self.packages.values()]
        words = [b"tsconfigPaths", b"pathsToModuleNameMapper", b"onditions"]
        words += [
            package.name.partition("/")[0].encode() for package in self.packages.values() if package.name
        ]
        return any(
            word in text
            for text in settings
            if re.search(rb"alias|NameMapper|Paths|onditions", text)
            for word in words
        )

    @cached_property
    def _harness(self) -> set[str]:
        """The runners' settings, the set-up files that these name, and the settings that they import."""
        waiting = [path for path in self._paths if _SETTINGS.search(path) and self._is_own(path)]
        for project in self.projects:
            named = (word.rpartition("=")[2] for word in (*project.args, *project.node_flags))
            given = (self._resolved(project.folder, word) for word in named)
            waiting += [path for path in given if path and not _TEST_NAME.search("/" + path)]
        for folder, package in self.packages.items():
            waiting += self._loaded_by(folder, json.dumps(package.fields.get("jest")).encode())
        found: set[str] = set()
        while waiting:
            if (path := waiting.pop()) not in found and os.path.basename(path) != "package.json":
                found.add(path)
                folder, text = os.path.dirname(path), self._read(path)
                waiting += self._loaded_by(folder, text)
                # A set-up file may import the source too, so only what is named like settings goes along.
                imported = (self._resolved(folder, os.fsdecode(name)) for name in _IMPORT.findall(text))
                waiting += [each for each in imported if each and self._is_like_settings(each)]
        return found

    def _is_like_settings(self, path: str) -> bool:
        return bool(re.search(r"(?i)jest|vite|test-?setup", path)) and not self._is_packaged(path)

    def _loaded_by(self, folder: str, settings: bytes) -> Iterator[str]:
        for name in (name for value in _LOADS.findall(settings) for name in _STRING.findall(value)):
            # A bare word, such as `node`, names a package.
            for start in {folder, self.package_of(folder) or ""} if re.search(rb"[./]", name) else ():
                if path := self._resolved(start, os.fsdecode(name)):
                    yield path

    def _resolved(self, folder: str, name: str) -> str | None:
        path = os.path.normpath(os.path.join(folder, name))
        forms = (stem + ending for stem in (path, _CODE.sub("", path)) for ending in _ENDINGS)
        return next((form for form in forms if form in self._paths), None)
