"""What the routes share: the error's shape, strict bodies, and bounded parameters."""

from __future__ import annotations

from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

from stayhand.tasks.views import Problem

NEWEST = 2**53 - 1

Limit = Annotated[int, Query(ge=1, le=1000, description="At most this many.")]
Offset = Annotated[int, Query(ge=0, le=10**9, description="Skip this many.")]
Before = Annotated[int, Query(ge=0, le=NEWEST, description="For the next page, the last item's `seq`.")]
Since = Annotated[str | None, Query(description="A date, a time or an age, such as `7d`.")]
Subject = Annotated[str | None, Query(min_length=1, description="Only this subject's.")]
After = Annotated[int, Query(ge=0, le=NEWEST, description="For the next page, the last event's `seq`.")]


class Body(BaseModel):
    """A request's body: camelCase keys, none unknown, and no value coerced."""

    model_config = ConfigDict(extra="forbid", strict=True, alias_generator=to_camel)


class Shape(TypedDict):
    """A reply: the same JSON as the command line prints, so it may hold more keys than are listed."""

    __pydantic_config__ = ConfigDict(extra="allow")  # type: ignore[misc]


class Error(Shape):
    error: Problem
