"""The official conformance suite's client scenarios, through the proxy.

CONFORMANCE=all runs every one. CONFORMANCE_SUITE names another copy of the suite's `dist/index.js`.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.proxy.driver import SERVERS

HERE = Path(__file__).parent
SUITE = Path(
    os.environ.get("CONFORMANCE_SUITE")
    or SERVERS / "node_modules/@modelcontextprotocol/conformance/dist/index.js"
)
NODE = ["node", "--require", HERE / "conformance/loopback.cjs", SUITE]
# Not `sse-retry`, which times the client.
QUICK = (
    "tools_call",
    "elicitation-sep1034-client-defaults",
    "auth/metadata-default",
)


def scenarios():
    if os.environ.get("CONFORMANCE") != "all":
        return QUICK
    listed = subprocess.check_output([*NODE, "list", "--client"], text=True)
    # Cross-app access needs a token from an enterprise's identity provider, which only the client itself holds.
    return [
        line.split()[1] for line in listed.splitlines() if line.startswith("  - ") and "cross-app" not in line
    ]


@pytest.mark.skipif(
    not ((SUITE.exists() and shutil.which("node")) or os.environ.get("CI")), reason="needs node"
)
@pytest.mark.parametrize("scenario", scenarios())
def test_scenario(folder, scenario):
    command = f"{sys.executable} -m tests.proxy.conformance.client"
    done = subprocess.run(
        [*NODE, "client", "--command", command, "--scenario", scenario, "--timeout", "170000"],
        env={**os.environ, "PYTHONPATH": str(HERE.parents[1])},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "OVERALL: PASSED" in done.stdout + done.stderr, done.stdout + done.stderr
