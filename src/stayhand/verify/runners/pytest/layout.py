"""Finding a pytest project, and telling its tests from its source."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cache, cached_property

from stayhand.core.errors import InputError
from stayhand.hosts import HOOKS
from stayhand.verify.patch.roles import ORACLE_ROLES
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


def _matches(path: str, patterns: Iterable[str]) -> bool:
    return any(
        fnmatchcase(path, pattern) or path.startswith(pattern.rstrip("/") + "/") for pattern in patterns
    )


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
            mention = re.compile(rb"""["'/]%s["']""" % re.escape(name.encode(errors="replace")))
            readers = {
                reader for module, reader in self._modules.items() if mention.search(self._read(module))
            }
            if readers & {"source", *ORACLE_ROLES}:
                return "other" if "source" in readers else "support"
        return role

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
