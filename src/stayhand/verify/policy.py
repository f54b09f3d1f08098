"""What the patch's author has no say in: the baseline, the floors, and the rest of `[verify]`."""

from __future__ import annotations

import os
import re
import sys
from typing import NamedTuple, NotRequired

from stayhand.core import settings
from stayhand.core.config import FILE_NAME, MAX_BYTES, parse_toml
from stayhand.core.errors import ConfigError, InputError
from stayhand.core.text import decode, visible
from stayhand.verify.git import Entry, Repository

if sys.version_info >= (3, 12):
    from typing import TypedDict
else:  # pydantic, which reads a stored report for the dashboard, cannot read the standard one before 3.12
    from typing_extensions import TypedDict

PIN_VARIABLE = "STAYHAND_BASE_REF"
_FLOOR_VARIABLES = {"coverage_floor": "STAYHAND_COVERAGE_FLOOR", "strength_floor": "STAYHAND_STRENGTH_FLOOR"}
_SHARE = settings.number(0, 1)
PLACEHOLDER, STDOUT = "{report}", "stdout"


class NamedRunner(TypedDict):
    """A command that writes JUnit XML. Its paths count from its root."""

    command: str | list[str]
    tests: list[str]
    report: NotRequired[str]
    source: NotRequired[list[str]]
    harness: NotRequired[list[str]]
    ignored: NotRequired[list[str]]
    root: NotRequired[str]


_RUNNER = settings.table(
    {
        "command": settings.command,
        **dict.fromkeys(("tests", "source", "harness", "ignored"), settings.texts),
        **dict.fromkeys(("report", "root"), settings.text),
    },
    required=("command", "tests"),
)


def _runner(name: str, value: object, where: str) -> NamedRunner:
    if not isinstance(value, dict) or not re.fullmatch(r"\w[\w.-]{0,59}", name):
        raise ConfigError(
            f"{where} is no runner. Head each table with a plain name, as in [verify.runners.go]."
        )
    runner: NamedRunner = _RUNNER(value, where)
    command, report = "".join(runner["command"]), runner.get("report", "")
    if "\0" in command + report:
        raise ConfigError(f"{where} holds a null character. Take it out.")
    if (PLACEHOLDER in command) == bool(report):
        fault = f"has both {PLACEHOLDER} and `report`" if report else "does not say where its report goes"
        raise ConfigError(
            f"{where} {fault}. Either put {PLACEHOLDER} in the command, "
            f'or set `report` to a path, a glob or "{STDOUT}".'
        )
    place = os.path.normpath(os.path.join(runner.get("root", "").lstrip("/"), report))
    if os.path.isabs(place) or place.split(os.sep)[0] == ".." or PLACEHOLDER in report:
        raise ConfigError(f"{where}.report must be a path inside the repository. Or use {PLACEHOLDER} alone.")
    if report.lower() in (STDOUT, "-"):
        runner["report"] = STDOUT
    return runner


def _runners(value: object, where: str) -> dict[str, NamedRunner]:
    if not isinstance(value, dict):
        raise ConfigError(f"{where} must hold a table for each runner, such as [verify.runners.go].")
    return {name: _runner(name, each, f"{where}.{visible(name[:60])}") for name, each in value.items()}


_TABLE = settings.table(
    {
        "coverage_floor": _SHARE,
        "strength_floor": _SHARE,
        "max_mutants": settings.number(1, 10_000, whole=True),
        "hang_seconds": settings.number(1, 86_400),
        "root": settings.text,
        "test_support": settings.texts,
        "source": settings.texts,
        "fork": settings.flag,
        "sandbox": settings.choice("auto", "all", "off"),
        "workers": settings.number(1, 256, whole=True),
        "runners": _runners,
    }
)


class Policy(NamedTuple):
    coverage_floor: float = 0.8
    strength_floor: float = 0.6
    max_mutants: int = 100
    hang_seconds: float = 10
    root: str | None = None
    test_support: list[str] = []  # noqa: RUF012
    source: list[str] = []  # noqa: RUF012
    fork: bool = True
    workers: int | None = None
    sandbox: str = "auto"
    runners: dict[str, NamedRunner] = {}  # noqa: RUF012

    @property
    def at_once(self) -> int:
        """How many mutants may be tried side by side."""
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.workers or cores or 1


class Baseline(NamedTuple):
    commit: str
    ref: str
    pinned: bool
    files: dict[str, Entry]


def operator_pin() -> str | None:
    return os.environ.get(PIN_VARIABLE, "").strip() or None


def choose_baseline(repository: Repository, base_ref: str | None, pinned: str | None) -> Baseline:
    pin = pinned or operator_pin()
    ref = pin or (base_ref or "").strip() or "HEAD"
    commit = repository.commit(ref)
    return Baseline(commit, ref, pin is not None, repository.tree(commit))


def text_of(data: bytes) -> str:
    """A file of settings. Raises ValueError for anything that is not text of a reasonable size."""
    if len(data) > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES:,} bytes")
    try:
        return decode(data, "the file")
    except InputError as error:
        raise ValueError(error.message) from None


def committed(repository: Repository, baseline: Baseline) -> Policy:
    """`[verify]` as the baseline commit has it."""
    entry = baseline.files.get(FILE_NAME)
    if entry is None:
        return Policy()
    try:
        table = parse_toml(text_of(repository.read([entry.blob])[entry.blob])).get("verify", {})
        return Policy(**_TABLE(table, "verify"))
    except (ValueError, ConfigError) as error:
        raise ConfigError(
            f"{FILE_NAME} in the baseline commit {baseline.commit[:12]}: {str(error).rstrip('.')}. "
            "Commit a corrected file, and use that commit as the baseline."
        ) from None


def with_operators_floors(policy: Policy) -> Policy:
    floors = {}
    for key, variable in _FLOOR_VARIABLES.items():
        if text := os.environ.get(variable, "").strip():
            try:
                floors[key] = _SHARE(float(text), variable)
            except ValueError:
                floors[key] = _SHARE(text, variable)
    return policy._replace(**floors)
