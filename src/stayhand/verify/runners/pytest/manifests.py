"""Files that hold several things at once, such as `pyproject.toml`: which of them did the patch change?"""

from __future__ import annotations

import configparser
import re
from collections.abc import Iterator
from typing import Any

from stayhand.core import config
from stayhand.verify.policy import text_of

PYTEST_FILES = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)
MANIFESTS = ("pyproject.toml", "setup.cfg", "tox.ini")
_ROLES = {"runner": "harness", "tox": "harness", "checks": "harness", "packaging": "other"}
_VERSION = re.compile(rb"""(?im)^([^\n#]{0,80}?\b_*(?:version|release)_*\s*[=:]\s*["']?)v?\d+\.\d[\w.+-]*""")
_METADATA = "version|(long_)?description|readme|authors?|maintainers?|licen[cs]e|classifiers|keywords|(project_)?urls?"
_LINTERS = (
    "ruff|black|isort|mypy|pyright|pyrefly|ty|pylint|flake8|pycodestyle|pydocstyle|codespell|typos|towncrier|"
    "bump\\w*|commitizen|importlinter"
)
# The first pattern that matches a changed key says what it is. Any other key is one of packaging.
_KEYS = (
    ("runner", re.compile(r"^(tool[.:])?pytest")),
    ("tox", re.compile(r"^(tox|testenv|gh)\b")),
    ("checks", re.compile(r"pytest|coverage|^tool\.tox")),
    ("inert", re.compile(rf"^(project|metadata|tool\.poetry)\.({_METADATA})\b|^(tool\.)?({_LINTERS})\b")),
    ("dependencies", re.compile(r"dependenc|require|^tool\.(uv|pdm|poetry\.group|pixi)")),
)


def _parse(name: str, data: bytes) -> dict[str, Any]:
    if name.endswith((".toml", ".lock")):
        return config.parse_toml(text_of(data))
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(text_of(data))
    except (configparser.Error, AttributeError) as error:
        raise ValueError(str(error)) from None
    return {section: dict(parser[section]) for section in parser.sections()}


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in table.items():
        # An empty table counts too: its presence can decide which file pytest reads.
        if isinstance(value, dict) and value and prefix.count(".") < 4:
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def settings(name: str, data: bytes) -> dict[str, object]:
    """By dotted key. Raises ValueError for a file that does not parse."""
    return dict(_flatten(_parse(name, data)))


def concern_of(key: str) -> str:
    return next((concern for concern, pattern in _KEYS if pattern.search(key)), "packaging")


def changed_keys(name: str, old: bytes, new: bytes) -> list[str]:
    before, after = settings(name, old), settings(name, new)
    return [key for key in before | after if before.get(key) != after.get(key)]


def _without_own_version(lock: bytes) -> object:
    table = config.parse_toml(text_of(lock))
    for package in table.get("package", ()):
        if {"editable", "virtual"} & set(package.get("source", ())):
            package.pop("version", None)
    return table


def role_of(name: str, old: bytes, new: bytes) -> str | None:
    """The role of a change to a manifest, or None if the file is not one."""
    try:
        if name in MANIFESTS:
            roles = {
                _ROLES.get(concern, concern) for concern in map(concern_of, changed_keys(name, old, new))
            }
            return next((role for role in ("harness", "dependencies", "other") if role in roles), "inert")
        if name == "uv.lock":
            return "inert" if _without_own_version(old) == _without_own_version(new) else "dependencies"
    except (ValueError, TypeError, AttributeError, RecursionError):
        return "dependencies" if name == "uv.lock" else "harness"
    if name in ("setup.py", ".bumpversion.cfg", ".bumpversion.toml", "CITATION.cff"):
        is_bump = _VERSION.sub(rb"\1", old) == _VERSION.sub(rb"\1", new)
        return "inert" if is_bump or name != "setup.py" else "dependencies"
    return None


def test_patterns(files: dict[str, bytes]) -> list[str]:
    """The `python_files` that these pytest configs name."""
    patterns: list[str] = []
    for name, data in files.items():
        try:
            found = settings(name, data)
        except ValueError:
            continue
        for key, value in found.items():
            if "pytest" in key and key.endswith(".python_files"):
                patterns += map(str, value) if isinstance(value, list) else str(value).split()
    return patterns
