"""What a guarded function gives back in place of its result."""

from __future__ import annotations

from typing import Self

from stayhand.core.errors import RefusedError


class Refusal(str):
    """Text for the agent to read: what was stopped, why, and what to do next. Programs read `code`."""

    code: str
    request_id: str | None  # the request that a person has to answer, or has answered
    operation_id: str | None  # the operation that is running, done or unknown
    error: BaseException | None  # what the tool raised; left behind by pickling, as it may hold secrets

    def __new__(
        cls,
        message: str,
        code: str = "BLOCKED",
        request_id: str | None = None,
        operation_id: str | None = None,
        error: BaseException | None = None,
    ) -> Self:
        refusal = super().__new__(cls, message)
        refusal.code, refusal.error = code, error
        refusal.request_id, refusal.operation_id = request_id, operation_id
        return refusal

    def __reduce__(self) -> tuple[type[Self], tuple[str, str, str | None, str | None]]:
        return type(self), (str(self), self.code, self.request_id, self.operation_id)


class RefusalError(RefusedError):
    """A refusal, raised by a tool that was declared with `raises=True`."""

    def __init__(self, refusal: Refusal) -> None:
        super().__init__(refusal.code, str(refusal))
        self.args = (refusal,)
        self.refusal = refusal
        self.request_id = refusal.request_id
        self.operation_id = refusal.operation_id
