"""Does a change to a workflow, a Makefile or a script alter how tests or checks run? No test run can show that."""

from __future__ import annotations

import re

_CHECK = re.compile(
    rb"(?i)(?<![a-z])((py|unit|doc)?tests?|tox|nox|checks?|lint|mypy|pyright|ruff|flake8|pylint|cov(erage)?|"
    rb"pre-commit|verify|jest|vitest)(?![a-z])"
)
_RECIPES = re.compile(r"(?i)(^|/)((gnu)?makefile|\.?justfile|tox\.ini)$|\.mk$")
_PROGRAMS = re.compile(
    r"^(\.github/(workflows|actions)|\.circleci|\.ci|ci|\.buildkite)/|\.(sh|bash|ps1|bat)$|(^|/)(noxfile\.py|tox\.toml|"
    r"Jenkinsfile|(\.gitlab-ci|\.travis|\.?codecov|\.?appveyor|azure-pipelines|bitbucket-pipelines|Taskfile)[^/]*\.ya?ml)$"
)
_COMMENT = re.compile(rb"(?m)(^|[ \t])#.*")
# The version of a tool or an action, or the versions to test on.
_VERSIONS = re.compile(rb"(@|[=~>]=)(v?\d[\w.]*|[0-9a-f]{40})\b|\{[\d, ]+\}|\b[23]\.\d+\b(?!\s*%)")
_HEADING = re.compile(rb"(?m)^(?=\[)")
_RULE = re.compile(rb"(?m)^(?=\S)")
_ASSIGNED = re.compile(rb"(?:export )?([\w.]+)\s*[:?+]*=")


def alters_checks(path: str, old: bytes, new: bytes) -> bool:
    before, after = (_VERSIONS.sub(b"", _COMMENT.sub(b"", text)) for text in (old, new))
    if _RECIPES.search(path):
        divider = _HEADING if path.endswith(".ini") else _RULE
        former, present = ({block.strip() for block in divider.split(text)} for text in (before, after))
        checks = {block for block in former if _runs_checks(block)}
        # A new rule takes nothing away, unless it has an old one's name. A variable may, where a check uses it.
        names = {block.partition(b":")[0] for block in checks}
        variables = {found[1] for block in former ^ present if (found := _ASSIGNED.match(block))}
        return bool(
            checks - present
            or any(block.partition(b":")[0] in names | {b".IGNORE"} for block in present - former)
            or any(name in block or name.startswith(b"PYTEST") for name in variables for block in checks)
        )
    is_program = _PROGRAMS.search(path) or old.startswith(b"#!")
    return (
        bool(is_program and _CHECK.search(path.encode(errors="replace") + b" " + before))
        and bool(old)
        and before.split() != after.split()
    )


def _runs_checks(block: bytes) -> bool:
    return not block.startswith(b".PHONY") and bool(_CHECK.search(block) or block.startswith(b"[testenv]"))
