"""The roles that no language decides: docs, tooling, data, CI's files, and what `[verify]` names."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cache, cached_property

from stayhand.core.config import FILE_NAME, parse_toml
from stayhand.core.errors import InputError
from stayhand.hosts import HOOKS
from stayhand.verify.patch.checks import alters_checks
from stayhand.verify.patch.roles import ORACLE_ROLES, TOOLS, Concern
from stayhand.verify.policy import Policy, text_of

TEST_FOLDER = re.compile(
    r"^(testing|specs?)/|(^|/)_*((unit|integration|functional)_?)?tests?(_?data|_suite)?_*/|(^|/)__snapshots__/"
)
_DATA_FOLDER = re.compile(r"(^|/)(fixtures|snapshots?|goldens?|expected|cassettes)/")
_SUPPORT_NAME = re.compile(
    r"(^|_)test(ing)?_?(util|help|support|data)|\.(snap|ambr|golden|approved|expected)\b"
)
_EXPECTATIONS = re.compile(r"(^|[_.-])(expected|golden|snapshot)s?($|[_.-])")
_WORKFLOWS = re.compile(r"^(\.github/(workflows|actions)/|\.circleci/|\.ci/|\.gitlab-ci)")
_DEPENDENCIES = re.compile(
    r"(^|/)([^/]*(requirements|constraints)[^/]*\.(txt|in)|requirements/[^/]*\.(txt|in)|[^/]*\.lock|Pipfile|"
    r"pylock[^/]*\.toml|environment\.ya?ml|package(-lock)?\.json|pnpm-lock\.yaml|\.python-version|\.gitmodules)$"
)
_NEVER_DATA = re.compile(
    r"(readme|change(s|log)|licen[cs]e|copying)([-_][\w-]+)?(\.(md|rst|txt))?", re.IGNORECASE
)
_WELL_KNOWN = re.compile(
    r"(history|news|notice|authors|contribut(ing|ors)|codeowners|todo|notes|release[-_]?notes)(\.txt)?",
    re.IGNORECASE,
)
_DOCS_FOLDER = re.compile(r"(docs?|documentation|changelog(\.d)?|changes|news(fragments)?)/")
_PROSE = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp")
_TOOLING = re.compile(
    rf"^\.(github|vscode|idea|devcontainer|{'|'.join(HOOKS)})/|\.pyi$|(^|/)(py\.typed|mkdocs\.ya?ml|"
    r"\.?(mypy\.ini|ruff\.toml)|\.(git(ignore|keep|-blame-ignore-revs)|editorconfig|mailmap|flake8|pylintrc|"
    r"mcp\.json|pre-commit-config\.yaml|readthedocs\.ya?ml))$"
)
_BARE_VERSION = re.compile(rb"v?\d+\.\d[\w.+-]*\s*")


def matches(path: str, patterns: Iterable[str]) -> bool:
    return any(
        fnmatchcase(path, pattern) or path.startswith(pattern.rstrip("/") + "/") for pattern in patterns
    )


def folder_of_baseline(given: str, key: str, paths: Iterable[str]) -> str:
    """A setting that names a folder, as a path from the top."""
    folder = "/".join(part for part in given.replace("\\", "/").split("/") if part not in ("", "."))
    if folder and not any(path.startswith(folder + "/") for path in paths):
        raise InputError(
            "BAD_CONFIG", f"{key} is {folder!r}, which is no folder of the baseline. Correct it."
        )
    return folder


def _mention(name: str) -> re.Pattern[bytes]:
    return re.compile(rb"""["'`/]%s["'`/]""" % re.escape(name.encode(errors="replace")))


def _alters_verify(old: bytes, new: bytes) -> bool:
    try:
        return parse_toml(text_of(old)).get("verify") != parse_toml(text_of(new)).get("verify")
    except (ValueError, RecursionError):
        return True


class CommonLayout(ABC):
    """A `Layout`, but for what its language and runner decide."""

    name: str
    root = ""
    is_found: bool

    def __init__(self, paths: Iterable[str], read: Callable[[str], bytes], policy: Policy) -> None:
        """`paths` are the baseline's files, and `read` gives one of them."""
        self._paths, self._read, self._policy = set(paths), cache(read), policy

    @abstractmethod
    def is_code(self, path: str) -> bool: ...

    @abstractmethod
    def owns(self, path: str) -> bool: ...

    @abstractmethod
    def place_for_test(self, name: str, suffix: str) -> str: ...

    @abstractmethod
    def _runners_role(self, path: str) -> str | None:
        """ "test", "harness" or another role, for a file that the runner knows by its name."""

    def _is_packaged(self, path: str) -> bool:
        return path.startswith("src/")

    def of_path(self, path: str) -> str:
        name, is_code, role = path.rpartition("/")[2], self.is_code(path), self._runners_role(path)
        if role == "harness" or _WORKFLOWS.search(path):
            return "harness"
        if matches(path, self._policy.source):
            return "source" if is_code else "other"
        if role:
            return role
        if _DEPENDENCIES.search(path):
            return "dependencies"
        if _TOOLING.search(path) and not is_code:
            return "inert"
        if TEST_FOLDER.search(path) or _SUPPORT_NAME.search(name) or matches(path, self._policy.test_support):
            return "support"
        packaged = self._is_packaged(path)
        if not packaged and (_DATA_FOLDER.search(path) or (not is_code and _EXPECTATIONS.search(name))):
            return "support"
        if is_code:
            return "docs" if _DOCS_FOLDER.match(path) and not packaged else "source"
        is_prose = _DOCS_FOLDER.match(path) or _WELL_KNOWN.fullmatch(name) or name.lower().endswith(_PROSE)
        return "docs" if _NEVER_DATA.fullmatch(name) or (is_prose and not packaged) else "other"

    def of_change(self, path: str, old: bytes, new: bytes) -> str:
        name, role = path.rpartition("/")[2], self.of_path(path)
        if role != "support" and name == FILE_NAME:
            return "harness" if _alters_verify(old, new) else "inert"
        if (
            role != "support"
            and name.lower().removesuffix(".txt") == "version"
            and _BARE_VERSION.fullmatch(new)
        ):
            return "inert"
        if role in ("docs", "other") and not self._is_packaged(path):
            # Whatever it is called, a file that the code names is its input, and one that a test names is data.
            readers = self.readers(path)
            if readers & {"source", *ORACLE_ROLES}:
                return "other" if "source" in readers else "support"
        return role

    def concerns(self, path: str, old: bytes, new: bytes) -> set[Concern]:
        role = self.of_change(path, old, new)
        if role not in ("harness", "dependencies", "other"):
            return set()
        found = self._settings_concerns(path, old, new)
        if found is None:
            is_unknown = role == "harness" and not _WORKFLOWS.search(path)
            found = {"checks"} if is_unknown else {"dependencies"} if role == "dependencies" else set()
        if found != {"runner"} and alters_checks(path, old, new):
            found.add("checks")
        return found

    def _settings_concerns(self, path: str, old: bytes, new: bytes) -> set[Concern] | None:
        """Of a file of settings that the runner can read. A harness that it cannot concerns the checks."""
        return None

    def readers(self, path: str) -> set[str]:
        name = path.rpartition("/")[2]
        mention = _mention(name)
        modules = {} if _NEVER_DATA.fullmatch(name) else self._modules
        return {role for module, role in modules.items() if mention.search(self._read(module))}

    def is_prose(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        return self.of_path(path) == "docs" and bool(
            _DOCS_FOLDER.match(path)
            or _NEVER_DATA.fullmatch(name)
            or _WELL_KNOWN.fullmatch(name.removesuffix(".md").removesuffix(".rst"))
        )

    def is_shipped(self, path: str) -> bool:
        if self._is_packaged(path) and not self._is_tool(path):
            return True
        if self.is_code(path):
            return self._ships_code(path)
        mentions = [_mention(word) for word in {path.partition("/")[0], path.rpartition("/")[2]}]
        return any(mention.search(self._read(module)) for module in self._product for mention in mentions)

    def _ships_code(self, path: str) -> bool:
        """Of code that is outside the packages, or is named like a tool."""
        stem = _mention(path.rpartition("/")[2].partition(".")[0])
        return not self._is_tool(path) or any(stem.search(self._read(module)) for module in self._product)

    def _is_tool(self, path: str) -> bool:
        """In a folder of tools, or named like one outside any package."""
        inner = path.removeprefix(self.root + "/")
        return bool(TOOLS.search(inner.partition("/")[0] + "/" if self._is_packaged(path) else inner))

    @cached_property
    def _product(self) -> list[str]:
        return [path for path, role in self._modules.items() if role == "source" and not self._is_tool(path)]

    @cached_property
    def _modules(self) -> dict[str, str]:
        """The baseline's code, with each file's role."""
        return {path: self.of_path(path) for path in sorted(self._paths) if self.is_code(path)}
