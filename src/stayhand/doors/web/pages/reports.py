"""The report of a proof, as far as its page shows it.

An agent on another machine may have sent the report, so its shape is checked before it is drawn.
"""

from __future__ import annotations

from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from stayhand.core.values import Json
from stayhand.tasks.views import PatchView
from stayhand.verify.patch.diff import File, Line, parse
from stayhand.verify.result import Survivor, Verification


class Output(BaseModel):
    """Of a command, or of a proof that could not run."""

    exit_status: int | None = Field(None, alias="exitStatus")
    output: str | None = None


class Excerpt(NamedTuple):
    files: list[File]
    cut: int  # the lines that had no room


def excerpt(files: list[File], room: int | None) -> Excerpt:
    """The first lines of a diff. A file with none counts as one."""
    sizes = [max(len(file.lines), 1) for file in files]
    left, shown = sum(sizes) if room is None else room, []
    for file, size in zip(files, sizes, strict=True):
        if left > 0:
            shown.append(file._replace(lines=file.lines[:left]))
        left -= size
    return Excerpt(shown, max(0, -left))


def of_command(patch: PatchView, room: int) -> Excerpt:
    return excerpt(parse(patch["diff"]), room)


def read(report: Json) -> Verification | Output | None:
    try:
        if report.keys().isdisjoint(("artefact", "claims")):
            return Output.model_validate(report)
        reader = TypeAdapter(list[Verification], config=ConfigDict(allow_inf_nan=False))
        return reader.validate_python([report])[0]
    except ValidationError:
        return None


def diff(report: Verification) -> list[File]:
    return [
        File(
            each.path,
            [line for hunk in each.hunks for line in (Line("note", hunk.header), *hunk.lines)]
            or [Line("note", f"A binary file, {each.status}" if each.binary else each.status)],
        )
        for each in report.artefact.files
    ]


def survivors(report: Verification) -> dict[str, list[Survivor]]:
    found: dict[str, list[Survivor]] = {}
    for mutant in report.artefact.mutants.survivors:
        found.setdefault(mutant.path, []).append(mutant)
    return found
