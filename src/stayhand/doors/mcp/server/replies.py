"""What the tools return, and their output schemas.

A refusal is an answer, so it is a result that fits the schema. Only bad input or a failing store is an error.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any, Literal

from mcp_types import CallToolResult, TextContent
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from stayhand.core.errors import RefusedError, StayhandError


def reply(act: Callable[[], Mapping[str, object]]) -> CallToolResult:
    try:
        return _result(act())
    except RefusedError as refusal:
        return _result(
            {"verdict": "REFUSED", "code": refusal.code, "message": refusal.message, **refusal.to_json()}
        )
    except StayhandError as error:
        return failure(error)


def failure(error: StayhandError) -> CallToolResult:
    return _result(error.to_json(), is_error=True)


def _result(value: Mapping[str, object], *, is_error: bool = False) -> CallToolResult:
    text = TextContent(type="text", text=json.dumps(value, ensure_ascii=False, separators=(",", ":")))
    return CallToolResult(content=[text], structured_content=value, is_error=is_error)


class Reply(BaseModel):
    model_config = ConfigDict(extra="allow", alias_generator=to_camel)

    verdict: Literal["ALLOWED", "REFUSED"] | None = None
    code: str | None = Field(None, description="Why it was refused.")
    message: str | None = Field(None, description="The cause of a refusal, and what to do about it.")


class Task(Reply):
    id: str | None = None
    title: str | None = None
    state: str | None = None
    parent_id: str | None = None
    warnings: list[str] = Field([], description="Advisory limits that the task breached.")
    actions: list[str] = Field([], description="The legal moves from its state.")
    proof: str | None = None
    claim: dict[str, Any] | None = None
    completion: dict[str, Any] | None = Field(
        None, description='What "done" rests on. Report its `label` and `flags`: a command only passes.'
    )


class Tasks(Reply):
    tasks: list[dict[str, Any]] = []


class Focus(Tasks):
    who: str | None = Field(None, description="The person responsible.")
    which: str | None = Field(None, description="The agent that acts.")
    runs: list[dict[str, Any]] = Field([], description="An open run is no proof of a live agent.")


class Verdict(Reply):
    to: str | None = Field(None, description="The state that the task would reach.")
    notice: str | None = None
    focus: dict[str, Any] | None = None


class Timeline(Reply):
    events: list[dict[str, Any]] = Field([], description="Oldest first.")


class Limit(Reply):
    scope: str | None = None
    mode: Literal["advisory", "enforce"] | None = None
    max_pending: int | None = None
    max_children: int | None = None
    max_depth: int | None = None


class Limits(Reply):
    limits: list[dict[str, Any]] = Field([], description="Each with its scope, source, mode, bounds and use.")


class Cleared(Reply):
    cleared: list[str] = Field([], description="The scopes that were cleared.")


class Check(Reply):
    passed: bool | None = None
    warnings: list[str] = []
