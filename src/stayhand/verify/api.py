"""Judging a repository's working tree against a baseline commit. `docs/verify.md` describes the result.

The engine is imported on first use, so that a caller who only wants `tree_hash` does not pay for it.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from stayhand.core.errors import InputError
from stayhand.core.text import read_text, visible
from stayhand.core.values import Json, is_number
from stayhand.verify.git import Repository
from stayhand.verify.patch import worktree

if TYPE_CHECKING:
    from threading import Event

    from stayhand.verify.patch.changes import Change
    from stayhand.verify.result import Verification

Path = str | os.PathLike[str]
DEFAULT_TIMEOUT_SECONDS = 3600
MAX_HIDDEN_TEST_BYTES = 1024 * 1024
MAX_TIMEOUT_SECONDS = 7 * 86_400


def verify_repo(
    repo: Path = ".",
    claims: Sequence[str] | None = (),
    pytest_args: Sequence[str] | None = (),
    base_ref: str | None = None,
    timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS,
    python: Path | None = None,
    progress: Callable[[float, str], object] | None = None,
    *,
    pinned: str | None = None,
    cancel: Event | None = None,
    may_change: Sequence[str] | None = (),
    hidden_tests: Sequence[Path] | None = (),
    cache: bool = True,
    runner: str | None = None,
) -> Json:
    """`verify`, with its result as JSON."""
    given = (repo, claims, pytest_args, base_ref, timeout_seconds, python, progress)
    return verify(
        *given,
        pinned=pinned,
        cancel=cancel,
        may_change=may_change,
        hidden_tests=hidden_tests,
        cache=cache,
        runner=runner,
    ).to_json()


def verify(
    repo: Path = ".",
    claims: Sequence[str] | None = (),
    pytest_args: Sequence[str] | None = (),
    base_ref: str | None = None,
    timeout_seconds: float = DEFAULT_TIMEOUT_SECONDS,
    python: Path | None = None,
    progress: Callable[[float, str], object] | None = None,
    *,
    pinned: str | None = None,
    cancel: Event | None = None,
    may_change: Sequence[str] | None = (),
    hidden_tests: Sequence[Path] | None = (),
    cache: bool = True,
    runner: str | None = None,
) -> Verification:
    """Run the tests, and decide: merge, block or inconclusive. The repository's code really runs.

    `claims` must pass; they and `pytest_args` narrow coverage and mutation, never the regression check.
    `base_ref` yields to `STAYHAND_BASE_REF`, and both yield to `pinned`, which is for a caller that holds the
    baseline on the operator's behalf. `progress` gets the share done and a message. Setting `cancel` raises
    CANCELED, once every process has ended. `may_change` and `hidden_tests` are a person's to give, never an agent's.
    `runner` names the one test runner to use, in place of those that are found.
    """
    from stayhand.verify import engine, policy
    from stayhand.verify.judge.claims import check_names
    from stayhand.verify.judge.hidden import HiddenFile

    if not is_number(timeout_seconds) or not 0 < timeout_seconds <= MAX_TIMEOUT_SECONDS:
        raise InputError("BAD_INPUT", f"timeout_seconds must be above 0 and at most {MAX_TIMEOUT_SECONDS:,}.")
    named, counted = check_names(claims, "claims"), check_names(pytest_args, "pytest_args")
    repository = Repository(repo)
    baseline = policy.choose_baseline(repository, base_ref, pinned)
    paths = [hidden_tests] if isinstance(hidden_tests, str | os.PathLike) else hidden_tests or ()
    texts = read_hidden_tests(paths, repository.checkouts)
    hidden = [
        HiddenFile(os.path.splitext(path)[1] or ".py", text) for path, text in zip(paths, texts, strict=True)
    ]
    allowed = check_names(may_change, "may_change")
    request = engine.Request(
        named, counted, timeout_seconds, python, progress, cancel, allowed, hidden, cache, runner
    )
    return engine.verify(repository, baseline, request)


def read_hidden_tests(files: Sequence[Path], worktrees: Sequence[str]) -> list[bytes]:
    paths = [
        os.path.realpath(os.path.expanduser(file))
        for file in ([files] if isinstance(files, str | os.PathLike) else files)
    ]
    for path in paths:
        if any(path.startswith(top + os.sep) for top in worktrees):
            raise InputError(
                "BAD_INPUT",
                f"The hidden test {visible(path)} is in the worktree, where an agent can read it. Move it out.",
            )
    return [read_text(path, MAX_HIDDEN_TEST_BYTES).encode() for path in paths]


def gate_policy(repo: Path | None = None, base_ref: str | None = None) -> Json:
    """The floors and the baseline that `verify_repo` would use. Without `repo`, the current folder's, if any."""
    from stayhand.verify import policy

    chosen, commit = policy.Policy(), None
    try:
        repository = Repository(repo or ".")
        baseline = policy.choose_baseline(repository, base_ref, None)
        chosen, commit = policy.committed(repository, baseline), baseline.commit
    except InputError as error:
        if repo or error.code not in ("NOT_A_REPOSITORY", "NO_COMMITS", "UNKNOWN_REF"):
            raise
    pin = policy.operator_pin()
    return {
        **policy.with_operators_floors(chosen)._asdict(),
        "baseline": pin or base_ref or "HEAD",
        "baseline_commit": commit,
        "baseline_pinned": pin is not None,
        "agent_controls": [
            "repo",
            "claims",
            "pytest_args",
            "timeout_seconds",
            *([] if pin else ["base_ref"]),
        ],
    }


def tree_hash(repo: Path = ".") -> str:
    """The working tree's content hash, as in a result's artefact. Committing does not change it."""
    return worktree.tree_hash(Repository(repo))


def patch_diff(repo: Path, commit: str) -> str:
    """The unified diff from a commit to the working tree, as in a result's artefact. Nothing is run."""
    return "".join(change.unified() for change in changes(repo, commit))


def changes(repo: Path, commit: str) -> list[Change]:
    """The files that differ from a commit, each with its role for the runner that knows it. Nothing is run."""
    from tempfile import TemporaryDirectory

    from stayhand.verify import policy
    from stayhand.verify.patch.changes import Patch
    from stayhand.verify.runners import choice

    repository = Repository(repo)
    baseline = policy.choose_baseline(repository, None, commit)
    with TemporaryDirectory(prefix="stayhand-diff-") as folder:
        patch = Patch(repository, baseline, os.path.join(folder, "tree"), choice.for_showing)
        return [change for change in patch.changes.values() if not change.renamed]
