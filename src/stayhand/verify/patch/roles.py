"""What each file is for, which decides whose version of it the baseline's tests see.

| Role | Is | The baseline's tests run with |
|---|---|---|
| source | code that is measured | the patch's |
| test, support | test modules; their helpers and data | the baseline's |
| harness | what decides how tests run | the baseline's |
| other | data, templates, scripts and other languages | the patch's |
| dependencies | what is installed | the patch's |
| docs, inert | what does not run, or is for another runner to judge | the patch's |
"""

from __future__ import annotations

import re
from typing import Literal, Protocol

ORACLE_ROLES = ("test", "support", "harness")
# What a change to settings bears on. Only the runner's own can be measured, by running the tests under both.
Concern = Literal["runner", "checks", "dependencies", "packaging"]

# Run by developers, and never by the product.
TOOLS = re.compile(
    r"(?i)^(bench\w*|perf\w*|scripts?|tools?|examples?|samples?|demos?|release\w*|ci|dev)/|"
    r"(^|[/_-])(bench(marks?)?|release|publish|profil(e|ing)_\w+|fabfile|dodo)([_-][\w-]+)?\.\w+$"
)
CODE = re.compile(
    r"\.([cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|cs|swift|rb|php|lua|exs?|dart|zig|[ch](c|pp|xx)?|py|pyx|pxd)$"
)
TEST_CODE = re.compile(r"(^|[/._-])(tests?|specs?)[/._-]|Tests?\.\w+$")


class Layout(Protocol):
    """A runner's view of the baseline's files."""

    name: str
    root: str  # The folder that the tests run in.
    is_found: bool  # The baseline has a project that it can run.

    def owns(self, path: str) -> bool:
        """Its project's code or settings, which no other runner needs to judge."""

    def readers(self, path: str) -> set[str]:
        """The roles of its code that names this file."""

    def of_path(self, path: str) -> str:
        """As far as the name alone tells."""

    def of_change(self, path: str, old: bytes, new: bytes) -> str: ...

    def concerns(self, path: str, old: bytes, new: bytes) -> set[Concern]: ...

    def is_code(self, path: str) -> bool:
        """In the runner's own language."""

    def is_prose(self, path: str) -> bool:
        """A page of the docs, even if a test reads it."""

    def is_shipped(self, path: str) -> bool:
        """Whether it is packaged, or the source imports it or names it."""

    def place_for_test(self, name: str, suffix: str) -> str:
        """A path for a new file of tests, among the project's own."""
