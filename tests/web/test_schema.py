"""Schemathesis makes requests from the OpenAPI document, and holds the replies to it."""

import os
import subprocess

import pytest

from tests.support import BIN
from tests.web.support import ask, lose, sqlite_only

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


# An admin's random text could become a proof's command, which these routes would run. An approver's cannot.
MOVES = "/tasks/.id./(move|done)$"


@sqlite_only
@pytest.mark.parametrize(
    ("role", "paths"),
    [
        (
            "admin",
            ("--exclude-path-regex", f"{MOVES}|/tokens/.id./revoke$"),
        ),  # nor may it revoke its own token
        ("approver", ("--include-path-regex", f"{MOVES}|/tasks$")),
    ],
    ids=["admin", "approver"],
)
def test_no_generated_request_gets_a_500_or_an_undocumented_reply(project, server, tmp_path, role, paths):
    project.approvals.approve(ask(project, "granted"), always=True)
    ask(project)
    lose(project, "refund")
    token = project.tokens.create("fuzzer", role=role)["token"]
    done = subprocess.run(
        [
            *(BIN / "schemathesis", "run", f"{server.url}/openapi.json", *paths),
            *("--header", f"Authorization: Bearer {token}", "--checks", CHECKS, "--no-color"),
            *("--phases", "coverage,fuzzing", "--generation-deterministic", "--suppress-health-check", "all"),
            *("--max-examples", os.environ.get("FUZZ_EXAMPLES", "8")),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-6000:]
    assert project.tasks.list(), "the requests never got past the perimeter"
    assert project.record.verify()["ok"]
