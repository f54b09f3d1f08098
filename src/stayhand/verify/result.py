"""What a verification says. `docs/verify.md` describes each field.

Reports are stored with tasks and read back as these types, so a field that is added needs a default.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, is_dataclass
from typing import Literal, cast

from stayhand.core.values import Json
from stayhand.verify.patch.diff import Hunk
from stayhand.verify.policy import Policy

Decision = Literal["merge", "block", "inconclusive"]
Classification = Literal["fixed", "no_regression", "new", "regression", "failing", "flaky", "unmeasured"]
Confinement = Literal["none", "invented", "all"]  # Which runs were in the sandbox.
Oracle = Literal["baseline", "patch"]


@dataclass(frozen=True)
class Claim:
    node_id: str
    test_path: str
    test_id: str
    result: str
    baseline_result: str | None
    classification: Classification
    outcome: str
    oracle: Oracle
    reason: str


@dataclass(frozen=True)
class Step:
    action: str
    why: str
    path: str | None = None
    lines: list[int] | None = None


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    path: str | None
    line: int | None
    tests: Sequence[str]
    effect: Literal["block", "inconclusive", "note"]
    reviewable: bool
    before: str | None = None  # Of a changed test: what it expected,
    after: str | None = None  # and what it expects.


@dataclass(frozen=True)
class ChangedFile:
    path: str
    old_path: str | None
    status: str
    role: str
    binary: bool
    covered_lines: list[int]
    uncovered_lines: list[int]
    hunks: list[Hunk]


@dataclass(frozen=True)
class Survivor:
    path: str
    line: int
    kind: str
    before: str
    after: str
    old_line: int | None = None  # Of the removed code that it puts back.


@dataclass(frozen=True)
class Difference:
    """What a call that no test makes did on the baseline, and does on the patch."""

    path: str
    call: str
    before: str
    after: str


@dataclass(frozen=True)
class HiddenTests:
    ran: int
    failed: int

    def __add__(self, other: HiddenTests) -> HiddenTests:
        return HiddenTests(self.ran + other.ran, self.failed + other.failed)


@dataclass(frozen=True)
class RunnerVerdict:
    name: str
    decision: Decision
    about: dict[str, str | None]  # Its program's `path`, and versions.


@dataclass(frozen=True)
class Mutants:
    total: int
    tried: int
    killed: int
    survivors: list[Survivor]


@dataclass(frozen=True)
class Tests:
    ran: int
    passed: int
    flaky: list[str]
    already_red: list[str]


@dataclass(frozen=True)
class BaselineCommit:
    commit: str
    ref: str
    pinned: bool


@dataclass(frozen=True)
class Artefact:
    repo: str
    tree_hash: str
    baseline: BaselineCommit
    policy: Policy
    python: dict[str, str | None]
    seconds: float
    findings: list[Finding]
    reviewable: bool
    diff: str
    files: list[ChangedFile]
    mutants: Mutants
    tests: Tests
    proof: str = ""  # Why `fix_proven` is as it is.
    what_else_changed: Sequence[Difference] = ()
    hidden_tests: HiddenTests | None = None
    sandbox: Confinement = "none"
    cached: bool = False
    runners: Sequence[RunnerVerdict] = ()


@dataclass(frozen=True)
class Verification:
    decision: Decision
    mergeable: bool
    fix_proven: bool
    reason: str
    claims: list[Claim]
    diff_coverage: float | None
    suite_strength: float | None
    next_steps: list[Step]
    how_to_read: str
    artefact: Artefact

    def to_json(self) -> Json:
        return cast("Json", _plain(self))


def _plain(value: object) -> object:
    if isinstance(value, str):
        # A file's name need not be UTF-8, and every door has to be able to print the result.
        return value.encode(errors="replace").decode()
    if isinstance(value, Step):
        value = {name: part for name, part in vars(value).items() if part is not None}
    elif is_dataclass(value):
        value = vars(value)
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: _plain(part) for name, part in value.items()}
    return [_plain(part) for part in value] if isinstance(value, list | tuple) else value
