"""What each file is for, which decides whose version of it the baseline's tests see.

| Role | Is | The baseline's tests run with |
|---|---|---|
| source | code that is measured | the patch's |
| test, support | test modules; their helpers and data | the baseline's |
| harness | what decides how tests run | the baseline's |
| dependencies, other | what cannot be measured | the patch's |
| docs, inert | what does not run | the patch's |
"""

from __future__ import annotations

from typing import Protocol

ORACLE_ROLES = ("test", "support", "harness")


class Layout(Protocol):
    """A runner's view of the baseline's files."""

    root: str  # The folder that the tests run in.

    def of_path(self, path: str) -> str:
        """As far as the name alone tells."""

    def of_change(self, path: str, old: bytes, new: bytes) -> str: ...
