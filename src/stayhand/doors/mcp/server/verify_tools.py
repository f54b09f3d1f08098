"""The MCP tools that verify a patch. No argument of theirs sets a floor, a pin or the interpreter."""

from dataclasses import replace
from typing import Annotated, Any

from mcp.server.mcpserver import Context, MCPServer
from mcp_types import CallToolResult
from pydantic import BaseModel, ConfigDict, Field

from stayhand.core.values import Json
from stayhand.doors.mcp.server import hints
from stayhand.doors.mcp.server.replies import reply
from stayhand.doors.mcp.server.watching import watched
from stayhand.tasks.proofs.runner import Watch
from stayhand.verify import api
from stayhand.verify.result import Classification, Decision, Oracle

MAX_CLAIMS = 100
Share = Annotated[float, Field(ge=0, le=1)]


class Claim(BaseModel):
    model_config = ConfigDict(extra="allow")

    node_id: str
    result: str = Field(description="On the patch: passed, failed, hung, missing, skipped and so on.")
    classification: Classification
    oracle: Oracle = Field(description="Whose version of the test judged it.")
    reason: str


class Step(BaseModel):
    model_config = ConfigDict(extra="allow")

    action: str
    why: str


class Verification(BaseModel):
    decision: Decision
    mergeable: bool
    fix_proven: bool = Field(description="Red became green: a test fails on the baseline, and passes now.")
    reason: str
    claims: list[Claim]
    diff_coverage: Share | None = Field(
        description="The share of changed lines that ran; null if unmeasured."
    )
    suite_strength: Share | None = Field(description="The share of mutants killed; null if unmeasured.")
    next_steps: list[Step] = Field(description="What would earn a merge.")
    how_to_read: str
    artefact: dict[str, Any] = Field(
        description="The findings, the diff, its lines and the surviving mutants."
    )


class GatePolicy(BaseModel):
    model_config = ConfigDict(extra="allow")

    coverage_floor: Share
    strength_floor: Share
    baseline: str
    baseline_pinned: bool = Field(
        description="Whether the operator fixed the baseline, so base_ref is ignored."
    )
    agent_controls: list[str]


def register(server: MCPServer) -> None:
    # It leaves the repository as it was, but the repository's code can do anything.
    @server.tool(annotations=hints.MOVES)
    async def verify_repo(
        ctx: Context,
        repo: Annotated[str, Field(description="Any path inside the git repository.")] = ".",
        claims: Annotated[
            list[str] | None,
            Field(
                description="Tests that must pass, as FILE::NAME. Default: the tests that ran a changed line."
            ),
        ] = None,
        pytest_args: Annotated[
            list[str] | None,
            Field(description="Test paths or node ids to measure coverage and mutants with. No options."),
        ] = None,
        base_ref: Annotated[str, Field(description="The baseline, unless the operator pinned one.")] = "HEAD",
        timeout_seconds: Annotated[
            float, Field(description="The time limit. Running out is inconclusive.")
        ] = api.DEFAULT_TIMEOUT_SECONDS,
    ) -> Annotated[CallToolResult, Verification]:
        """Before saying "done": run the tests (pytest, Vitest, Jest), and judge the working tree against a baseline.

        merge permits a human review, not a release. block means fix the code, not the tests. inconclusive is
        not a pass: follow next_steps.
        """

        def verify(watch: Watch) -> Json:
            given = (repo, claims, pytest_args, base_ref, timeout_seconds)
            result = api.verify(*given, progress=watch.progress, cancel=watch.cancel)
            if claims:
                return result.to_json()
            # A change to core code is run by thousands of tests, which would fill a model's context.
            shown = replace(result, claims=result.claims[:MAX_CLAIMS]).to_json()
            shown["artefact"]["claims_omitted"] = len(result.claims[MAX_CLAIMS:])
            return shown

        return await watched(ctx, verify)

    @server.tool(annotations=hints.READS)
    def gate_policy(
        repo: Annotated[
            str | None, Field(description="Any path inside the git repository. Default: the current folder.")
        ] = None,
    ) -> Annotated[CallToolResult, GatePolicy]:
        """Show the floors that verify_repo applies, and whether the baseline is pinned. Runs nothing."""
        return reply(lambda: api.gate_policy(repo))
