"""Stayhand: a deterministic guard layer for AI agents.

Names are imported on first use, so that `import stayhand` costs a hook next to nothing.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from stayhand.calls.python.refusal import Refusal as Refusal
    from stayhand.calls.python.refusal import RefusalError as RefusalError
    from stayhand.core.errors import ConfigError as ConfigError
    from stayhand.core.errors import StayhandError as StayhandError
    from stayhand.decorator.context import Run as Run
    from stayhand.decorator.context import last_operation as last_operation
    from stayhand.decorator.context import operation_id as operation_id
    from stayhand.decorator.context import operation_key as operation_key
    from stayhand.decorator.plans import Plan as Plan
    from stayhand.project import Project as Project
    from stayhand.recovery.exceptions import DefiniteFailure as DefiniteFailure
    from stayhand.recovery.exceptions import NotSent as NotSent
    from stayhand.recovery.pages import Listing as Listing
    from stayhand.recovery.pages import Page as Page
    from stayhand.recovery.pages import pages as pages
    from stayhand.tasks.limits.rules import GuardExceededError as GuardExceededError
    from stayhand.verify.api import gate_policy as gate_policy
    from stayhand.verify.api import verify_repo as verify_repo

__version__ = "0.1.0"

_HOMES = {
    "ConfigError": "core.errors",
    "DefiniteFailure": "recovery.exceptions",
    "GuardExceededError": "tasks.limits.rules",
    "Listing": "recovery.pages",
    "NotSent": "recovery.exceptions",
    "Page": "recovery.pages",
    "Plan": "decorator.plans",
    "Project": "project",
    "Refusal": "calls.python.refusal",
    "RefusalError": "calls.python.refusal",
    "Run": "decorator.context",
    "StayhandError": "core.errors",
    "gate_policy": "verify.api",
    "last_operation": "decorator.context",
    "operation_id": "decorator.context",
    "operation_key": "decorator.context",
    "pages": "recovery.pages",
    "verify_repo": "verify.api",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'stayhand' has no attribute '{name}'")
        from importlib import import_module

        globals()[name] = value = getattr(import_module(f"stayhand.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
