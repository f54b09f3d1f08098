"""A `TypedDict` and a `Protocol` that only mypy reads. Building a real one costs a hook as much as loading a module."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Protocol as Interface
    from typing import TypedDict as Fields
else:
    Fields, Interface = dict, object

__all__ = ["Fields", "Interface"]
