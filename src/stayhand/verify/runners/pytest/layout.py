"""Finding a pytest project, and telling its tests from its source."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import get_args

from stayhand.core.errors import InputError
from stayhand.hosts import HOOKS
from stayhand.verify.patch.checks import alters_checks
from stayhand.verify.patch.roles import ORACLE_ROLES, TOOLS, Concern
from stayhand.verify.policy import Policy
from stayhand.verify.runners.pytest import manifests

SOURCE_FOLDERS = ("src", "lib", "python")
_PROJECT_FILES = (*manifests.PYTEST_FILES, "setup.py")
_TEST_FOLDER = re.compile(
    r"^(testing|specs?)/|(^|/)_*((unit|integration|functional)_?)?tests?(_?data|_suite)?_*/|(^|/)__snapshots__/"
)
_DATA_FOLDER = re.compile(r"(^|/)(fixtures|snapshots?|goldens?|expected|cassettes)/")
_SUPPORT_NAME = re.compile(
    r"(^|_)test(ing)?_?(util|help|support|data)|\.(snap|ambr|golden|approved|expected)\b"
)
_EXPECTATIONS = re.compile(r"(^|[_.-])(expected|golden|snapshot)s?($|[_.-])")
_HARNESS = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|(site|user)customize\.py|noxfile\.py|tox\.toml|\.coveragerc|"
    r"_?pytest(\.py$|/)|[^/]*\.pth$|entry_points\.txt)|^(\.github/(workflows|actions)/|\.circleci/|\.ci/|\.gitlab-ci)"
)
_DEPENDENCIES = re.compile(
    r"(^|/)([^/]*(requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]*\.(txt|in)|[^/]*\.lock|Pipfile|"
    r"pylock[^/]*\.toml|environment\.ya?ml|package(-lock)?\.json|\.python-version|\.gitmodules)$"
)
_NEVER_DATA = re.compile(
    r"(readme|change(s|log)|licen[cs]e|copying)([-_][\w-]+)?(\.(md|rst|txt))?", re.IGNORECASE
)
_WELL_KNOWN = re.compile(
    r"(history|news|notice|authors|contribut(ing|ors)|codeowners|todo|notes|release[-_]?notes)(\.txt)?",
    re.IGNORECASE,
)
_DOCS_FOLDER = re.compile(r"(docs?|documentation|changelog(\.d)?|changes|news(fragments)?)/")
_PROSE = (".md", ".markdown", ".rst", ".adoc", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp")
_TOOLING = re.compile(
    rf"^\.(github|vscode|idea|devcontainer|{'|'.join(HOOKS)})/|\.pyi$|(^|/)(py\.typed|mkdocs\.ya?ml|"
    r"\.?(mypy\.ini|ruff\.toml)|\.(git(ignore|keep|-blame-ignore-revs)|editorconfig|mailmap|flake8|pylintrc|"
    r"mcp\.json|pre-commit-config\.yaml|readthedocs\.ya?ml))$"
)
_RUNNER_FILES = re.compile(r"conftest\.py|\.?pytest\.(ini|toml)")
_BUILDS = re.compile(rb"(?m)^\[(build-system|options)\]|\bsetup\(")
_CI_FILES = re.compile(r"(^|/)(noxfile\.py|tox\.toml)$|^(\.github/|\.circleci/|\.ci/|\.gitlab-ci)")
# Options that our own runs turn off, so that comparing runs cannot show what they do.
_UNSEEN_OPTIONS = re.compile(rb"--(?:no-cov|cov-fail-under[= ]\S+|lf|last-failed|sw|stepwise|testmon)\b")


def _matches(path: str, patterns: Iterable[str]) -> bool:
    return any(
        fnmatchcase(path, pattern) or path.startswith(pattern.rstrip("/") + "/") for pattern in patterns
    )


def _mention(name: str) -> re.Pattern[bytes]:
    return re.compile(rb"""["'/]%s["'/]""" % re.escape(name.encode(errors="replace")))


def _test_root(paths: set[str], policy: Policy) -> str:
    """Where pytest runs: the top, unless the one Python project lies deeper."""
    if policy.root is not None:
        root = "/".join(part for part in policy.root.replace("\\", "/").split("/") if part not in ("", "."))
        if root and not any(path.startswith(root + "/") for path in paths):
            raise InputError(
                "BAD_CONFIG", f"verify.root is {root!r}, which is no folder of the baseline. Correct it."
            )
        return root
    homes = {os.path.dirname(path) for path in paths if os.path.basename(path) in _PROJECT_FILES}
    home = min(homes, key=len, default="")
    modules = (path for path in paths if path.endswith(".py") and "test" in os.path.basename(path))
    return home if home and all(path.startswith(home + "/") for path in modules) else ""


def module_of(path: str) -> str:
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    starts = [place + 1 for place, part in enumerate(parts[:-1]) if part in SOURCE_FOLDERS]
    return ".".join(parts[starts[0] if starts else 0 :])


class PytestLayout:
    def __init__(self, paths: Iterable[str], read: Callable[[str], bytes], policy: Policy) -> None:
        """`paths` are the baseline's files, and `read` gives one of them."""
        self._paths = set(paths)
        self.root = _test_root(self._paths, policy)
        configs = {name: read(os.path.join(self.root, name)) for name in manifests.PYTEST_FILES}
        # A pattern that takes in every module says nothing of which are tests.
        named = [each for each in manifests.test_patterns(configs) if not fnmatchcase("module.py", each)]
        self._test_names = ["test_*.py", "*_test.py", "tests.py", *named]
        self._support, self._source, self._read = policy.test_support, policy.source, cache(read)

    def of_path(self, path: str) -> str:
        name = path.rpartition("/")[2]
        is_python = name.endswith(".py")
        if _matches(path, self._source) and name != "conftest.py":
            return "source" if is_python else "other"
        if _HARNESS.search(path):
            return "harness"
        if is_python and (_matches(name, self._test_names) or _matches(path, self._test_names[3:])):
            return "test"
        if _DEPENDENCIES.search(path):
            return "dependencies"
        if _TOOLING.search(path) and not is_python:
            return "inert"
        if _TEST_FOLDER.search(path) or _SUPPORT_NAME.search(name) or _matches(path, self._support):
            return "support"
        packaged = self._is_packaged(path)
        if not packaged and (_DATA_FOLDER.search(path) or (not is_python and _EXPECTATIONS.search(name))):
            return "support"
        if is_python:
            return "docs" if _DOCS_FOLDER.match(path) and not packaged else "source"
        is_prose = _DOCS_FOLDER.match(path) or _WELL_KNOWN.fullmatch(name) or name.lower().endswith(_PROSE)
        return "docs" if _NEVER_DATA.fullmatch(name) or (is_prose and not packaged) else "other"

    def of_change(self, path: str, old: bytes, new: bytes) -> str:
        name = path.rpartition("/")[2]
        role = self.of_path(path)
        if role in ("test", "support") and name.endswith(".py") and self._is_imported(path):
            return "source"
        if role != "support" and (mixed := manifests.role_of(name, old, new)):
            return mixed
        if role in ("docs", "other") and not _NEVER_DATA.fullmatch(name) and not self._is_packaged(path):
            # Whatever it is called, a file that the code names is its input, and one that a test names is data.
            mention = _mention(name)
            readers = {
                reader for module, reader in self._modules.items() if mention.search(self._read(module))
            }
            if readers & {"source", *ORACLE_ROLES}:
                return "other" if "source" in readers else "support"
        return role

    def concerns(self, path: str, old: bytes, new: bytes) -> set[Concern]:
        name, role = path.rpartition("/")[2], self.of_change(path, old, new)
        if role not in ("harness", "dependencies", "other"):
            return set()
        found = {role}
        if name in manifests.MANIFESTS:
            with suppress(ValueError):
                found = set(map(manifests.concern_of, manifests.changed_keys(name, old, new)))
        elif _RUNNER_FILES.fullmatch(name):
            found = {"runner"}
        elif _CI_FILES.search(path):
            found = set()
        is_unseen = "runner" in found and _UNSEEN_OPTIONS.findall(old) != _UNSEEN_OPTIONS.findall(new)
        if is_unseen or "harness" in found or (found != {"runner"} and alters_checks(path, old, new)):
            found.add("checks")
        return {concern for concern in get_args(Concern) if concern in found}

    def is_code(self, path: str) -> bool:
        return path.endswith(".py")

    def is_prose(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        return self.of_path(path) == "docs" and bool(
            _DOCS_FOLDER.match(path)
            or _NEVER_DATA.fullmatch(name)
            or _WELL_KNOWN.fullmatch(name.removesuffix(".md").removesuffix(".rst"))
        )

    def is_shipped(self, path: str) -> bool:
        top, name = path.partition("/")[0], path.rpartition("/")[2]
        is_tool = self._is_tool(path)
        if self._is_packaged(path) and not is_tool:
            return True
        sources = [module for module, role in self._modules.items() if role == "source" and module != path]
        product = [module for module in sources if not self._is_tool(module)]
        if not self.is_code(path):
            return any(
                _mention(word).search(self._read(module)) for module in product for word in {top, name}
            )
        # Python is taken to be shipped unless it is plainly a tool, or the project's packaging leaves it out.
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

    def _is_tool(self, path: str) -> bool:
        """In a folder of tools, or named like one outside any package."""
        inner = path.removeprefix(self.root + "/")
        return bool(TOOLS.search(inner.partition("/")[0] + "/" if self._is_packaged(path) else inner))

    def place_for_test(self, name: str) -> str:
        homes = Counter(
            os.path.dirname(path) for path, role in sorted(self._modules.items()) if role == "test"
        )
        home = min(homes, key=lambda folder: (folder.count("/"), -homes[folder]), default=self.root)
        return f"{home}/test_{name}.py".lstrip("/")

    def _is_imported(self, path: str) -> bool:
        """Whether the baseline's source imports a module that is named like a test, as with `jinja2.tests`."""
        if path not in self._paths or _TEST_FOLDER.match(path) or _matches(path, self._support):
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

    @cached_property
    def _modules(self) -> dict[str, str]:
        return {path: self.of_path(path) for path in self._paths if path.endswith(".py")}
