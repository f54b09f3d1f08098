"""A `TypedDict` that only mypy reads, since building a real one costs a hook as much as loading a module."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import TypedDict as Fields
else:
    Fields = dict

__all__ = ["Fields"]
