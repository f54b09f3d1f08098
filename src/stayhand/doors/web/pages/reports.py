"""The report of a proof, as far as its page shows it.

An agent on another machine may have sent the report, so its shape is checked before it is drawn.
"""

from __future__ import annotations

from pydantic import BaseModel, Field, ValidationError

from stayhand.core.values import Json
from stayhand.doors.web.pages.diffs import File, Line


class Claim(BaseModel):
    node_id: str
    outcome: str
    classification: str
    reason: str | None = None


class Finding(BaseModel):
    kind: str
    effect: str
    message: str
    path: str | None = None
    line: int | None = None


class Mutant(BaseModel):
    path: str
    line: int
    after: str


class Mutants(BaseModel):
    tried: int = 0
    killed: int = 0
    survivors: list[Mutant] = []


class Hunk(BaseModel):
    header: str
    lines: list[Line]


class Patched(BaseModel):
    path: str
    status: str
    binary: bool = False
    hunks: list[Hunk] = []


class Artefact(BaseModel):
    findings: list[Finding] = []
    files: list[Patched] = []
    mutants: Mutants | None = None


class Report(BaseModel):
    """Of `verify`, or else of a command."""

    fix_proven: bool = False
    diff_coverage: float | None = Field(None, ge=0, le=1)
    suite_strength: float | None = Field(None, ge=0, le=1)
    claims: list[Claim] = []
    artefact: Artefact | None = None
    exit_status: int | None = Field(None, alias="exitStatus")
    output: str | None = None

    @classmethod
    def read(cls, report: Json) -> Report | None:
        try:
            return cls.model_validate(report)
        except ValidationError:
            return None

    def diff(self) -> list[File]:
        return [
            File(
                each.path,
                [line for hunk in each.hunks for line in (Line("note", hunk.header), *hunk.lines)]
                or [Line("note", f"{'A binary file, ' * each.binary}{each.status}")],
            )
            for each in (self.artefact.files if self.artefact else ())
        ]

    def survivors(self) -> dict[tuple[str, int], list[Mutant]]:
        found: dict[tuple[str, int], list[Mutant]] = {}
        for mutant in self.artefact.mutants.survivors if self.artefact and self.artefact.mutants else ():
            found.setdefault((mutant.path, mutant.line), []).append(mutant)
        return found
