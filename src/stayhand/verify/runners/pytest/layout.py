"""Finding a pytest project, and telling its tests from its source."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import get_args

from stayhand.verify.patch.roles import Concern
from stayhand.verify.policy import Policy
from stayhand.verify.runners.layout import TEST_FOLDER, CommonLayout, folder_of_baseline, matches
from stayhand.verify.runners.pytest import manifests

SOURCE_FOLDERS = ("src", "lib", "python")
_PROJECT_FILES = (*manifests.PYTEST_FILES, "setup.py")
_HARNESS = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|(site|user)customize\.py|noxfile\.py|tox\.toml|\.coveragerc|"
    r"_?pytest(\.py$|/)|[^/]*\.pth$|entry_points\.txt)"
)
_OWN = re.compile(
    r"\.(pyi?|pth|ambr)$|(^|/)((uv|poetry|pdm)\.lock|Pipfile(\.lock)?)$|(requirements|constraints).*\.(txt|in)$"
)
_RUNNER_FILES = re.compile(r"conftest\.py|\.?pytest\.(ini|toml)")
_BUILDS = re.compile(rb"(?m)^\[(build-system|options)\]|\bsetup\(")
# Options that our own runs turn off, so that comparing runs cannot show what they do.
_UNSEEN_OPTIONS = re.compile(rb"--(?:no-cov|cov-fail-under[= ]\S+|lf|last-failed|sw|stepwise|testmon)\b")


def _test_root(paths: set[str], policy: Policy) -> str:
    """Where pytest runs: the top, unless the one Python project lies deeper."""
    if policy.root is not None:
        return folder_of_baseline(policy.root, "verify.root", paths)
    homes = {os.path.dirname(path) for path in paths if os.path.basename(path) in _PROJECT_FILES}
    home = min(homes, key=len, default="")
    modules = (path for path in paths if path.endswith(".py") and "test" in os.path.basename(path))
    return home if home and all(path.startswith(home + "/") for path in modules) else ""


def module_of(path: str) -> str:
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    starts = [place + 1 for place, part in enumerate(parts[:-1]) if part in SOURCE_FOLDERS]
    return ".".join(parts[starts[0] if starts else 0 :])


class PytestLayout(CommonLayout):
    name = "pytest"

    def __init__(self, paths: Iterable[str], read: Callable[[str], bytes], policy: Policy) -> None:
        super().__init__(paths, read, policy)
        self.root = _test_root(self._paths, policy)
        configs = {name: read(os.path.join(self.root, name)) for name in manifests.PYTEST_FILES}
        # A pattern that takes in every module says nothing of which are tests.
        named = [each for each in manifests.test_patterns(configs) if not fnmatchcase("module.py", each)]
        self._test_names = ["test_*.py", "*_test.py", "tests.py", *named]
        self.is_found = any(b"pytest" in text for text in configs.values()) or any(
            self.is_code(path) and self._runners_role(path) for path in self._paths
        )

    def is_code(self, path: str) -> bool:
        return path.endswith(".py")

    def owns(self, path: str) -> bool:
        return bool(_OWN.search(path) or _HARNESS.search(path)) or os.path.basename(path) in _PROJECT_FILES

    def _runners_role(self, path: str) -> str | None:
        name = path.rpartition("/")[2]
        if _HARNESS.search(path) and (name == "conftest.py" or not matches(path, self._policy.source)):
            return "harness"
        is_named = self.is_code(path) and (
            matches(name, self._test_names) or matches(path, self._test_names[3:])
        )
        return "test" if is_named else None

    def of_change(self, path: str, old: bytes, new: bytes) -> str:
        role = self.of_path(path)
        if role in ("test", "support") and self.is_code(path) and self._is_imported(path):
            return "source"
        if role != "support" and (mixed := manifests.role_of(path.rpartition("/")[2], old, new)):
            return mixed
        return super().of_change(path, old, new)

    def _settings_concerns(self, path: str, old: bytes, new: bytes) -> set[Concern] | None:
        name = path.rpartition("/")[2]
        found = {"runner"} if _RUNNER_FILES.fullmatch(name) else None
        if name in manifests.MANIFESTS:
            with suppress(ValueError):
                found = set(map(manifests.concern_of, manifests.changed_keys(name, old, new)))
        if found is None:
            return set() if name in ("noxfile.py", "tox.toml") else None
        if "runner" in found and _UNSEEN_OPTIONS.findall(old) != _UNSEEN_OPTIONS.findall(new):
            found.add("checks")
        return {concern for concern in get_args(Concern) if concern in found}

    def _ships_code(self, path: str) -> bool:
        """Unless it is plainly a tool, or the project's packaging leaves it out."""
        top, name = path.partition("/")[0], path.rpartition("/")[2]
        product, is_tool = [module for module in self._product if module != path], self._is_tool(path)
        manifest = b"\n".join(
            self._read(os.path.join(self.root, each)) for each in ("pyproject.toml", "setup.cfg", "setup.py")
        )
        inner, packages = (
            path.removeprefix(self.root + "/"),
            [each for each in product if self._is_packaged(each)],
        )
        is_outside = "/" not in inner or all(each.startswith("src/") for each in packages)
        is_left_out = bool(packages and is_outside and _BUILDS.search(manifest))
        stem = re.escape(name.removesuffix(".py").encode(errors="replace"))
        used = re.compile(
            rb"(?m)^\s*(from|import) .*\b%s\b|[\"'.]%s[\"':]|^\s*py_modules.*%s" % (stem, stem, stem)
        )
        users = [manifest, *(self._read(module) for module in product if not module.startswith(top + "/"))]
        return not (is_tool or is_left_out) or any(map(used.search, users))

    def place_for_test(self, name: str, suffix: str) -> str:
        homes = Counter(os.path.dirname(path) for path, role in self._modules.items() if role == "test")
        home = min(homes, key=lambda folder: (folder.count("/"), -homes[folder]), default=self.root)
        return f"{home}/test_{name}.py".lstrip("/")

    def _is_imported(self, path: str) -> bool:
        """Whether the baseline's source imports a module that is named like a test, as with `jinja2.tests`."""
        if path not in self._paths or TEST_FOLDER.match(path) or matches(path, self._policy.test_support):
            return False
        *_, folder, module = ["", *path.removesuffix(".py").removesuffix("/__init__").split("/")]
        parent, name = (re.escape(word.encode(errors="replace")) for word in (folder, module))
        origin = rb"(\.+|[\w.]*\b%s\.|)" % parent
        statement = re.compile(
            rb"(?m)^(from %s%s import|import %s%s\b|from (\.+|[\w.]*\b%s) import [\w, ]*\b%s\b)"
            % (origin, name, origin, name, parent, name)
        )
        sources = (self._read(other) for other, role in self._modules.items() if role == "source")
        return any(module.encode(errors="replace") in text and statement.search(text) for text in sources)

    def _is_packaged(self, path: str) -> bool:
        parts = path.split("/")[:-1]
        folders = ("/".join(parts[: depth + 1]) for depth in range(len(parts)))
        return parts[:1] == ["src"] or any(f"{folder}/__init__.py" in self._paths for folder in folders)
