"""Errors that a user can act on.

Every one has a stable code, and a message that names the cause and the fix. The class says whose fault it
was, which decides the exit status and the HTTP status. `docs/reference.md` lists every code.
"""

from __future__ import annotations


class StayhandError(Exception):
    """Base of every error that Stayhand raises on purpose."""

    exit_status = 1
    http_status = 409

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message

    def to_json(self) -> dict[str, dict[str, str]]:
        return {"error": {"code": self.code, "message": self.message}}


class RefusedError(StayhandError):
    """The request was understood, and the answer is no."""


class NotFoundError(RefusedError):
    """No such request, grant, task or run."""

    http_status = 404


class ForbiddenError(RefusedError):
    """Someone else may do this, but not the caller."""

    http_status = 403


class InputError(StayhandError):
    """The caller's input is malformed, or past a stated limit."""

    exit_status = 2
    http_status = 400


class ConfigError(InputError):
    """`stayhand.toml` or a tool's declaration is malformed."""

    def __init__(self, message: str) -> None:
        super().__init__("BAD_CONFIG", message)
        self.args = (message,)


class StoreError(StayhandError):
    """The store or server cannot be used now: full, locked, read-only, too new or out of reach."""

    http_status = 503
