"""What each file is for, which decides whose version of it the baseline's tests see.

| Role | Is | The baseline's tests run with |
|---|---|---|
| source | Python that is measured | the patch's |
| test, support | test modules; their helpers and data | the baseline's |
| harness | what decides how tests run | the baseline's |
| dependencies, other | what cannot be measured | the patch's |
| docs, inert | what does not run | the patch's |
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cache, cached_property

from stayhand.hosts import HOOKS
from stayhand.verify.patch import manifests

ORACLE_ROLES = ("test", "support", "harness")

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


class Roles:
    def __init__(
        self,
        paths: Iterable[str],
        python_files: list[str],
        support: list[str],
        source: list[str],
        read: Callable[[str], bytes],
    ) -> None:
        """`paths` are the baseline's files, and `read` gives one of them."""
        self._paths = set(paths)
        # A pattern that takes in every module says nothing of which are tests.
        named = [pattern for pattern in python_files if not fnmatchcase("module.py", pattern)]
        self._test_names = ["test_*.py", "*_test.py", "tests.py", *named]
        self._support, self._source, self._read = support, source, cache(read)

    def of_path(self, path: str) -> str:
        """As far as the name alone tells."""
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
