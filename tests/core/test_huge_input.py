"""Each stream and file that a command reads, at twice the memory that the command is given."""

import gzip
import json
import subprocess
import sys

import pytest

from tests.support import PATIENCE, STAYHAND

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")

MEMORY = 512 * 1024 * 1024
# The cap is on private writable memory: threads reserve far more address space than they use.
CAPPED = ["sh", "-c", f'ulimit -d {MEMORY // 1024} && ulimit -t 60 && exec "$@"', "sh", STAYHAND]


def make_huge(path, head=b"", tail=b""):
    """One line, in a sparse file that takes no room on the disk."""
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.write(head)
        file.truncate(2 * MEMORY)
        file.seek(2 * MEMORY)
        file.write(tail)
    return path


def capped(*args, stdin=subprocess.DEVNULL):
    done = subprocess.run([*CAPPED, *args], stdin=stdin, capture_output=True, text=True, timeout=PATIENCE)
    assert "Traceback" not in done.stderr and "MemoryError" not in done.stdout + done.stderr, done.stderr
    return done


@pytest.mark.parametrize(
    ("name", "command", "status", "said"),
    [
        ("stayhand.toml", "check pay", 2, "larger than the limit"),
        ("huge", "replay huge", 2, "TOO_LARGE"),
        ("huge", "record verify huge", 1, "RECORD_DAMAGED"),
        ("huge", "record verify --since huge", 2, "TOO_LARGE"),
        (".claude/settings.json", "install claude --yes", 2, "TOO_LARGE"),
    ],
)
def test_a_huge_file_is_refused(folder, monkeypatch, name, command, status, said):
    monkeypatch.setenv("HOME", str(folder.parent))
    make_huge(folder / name)
    done = capped(*command.split())
    assert done.returncode == status and said in done.stdout + done.stderr


def test_a_small_gzip_file_of_a_huge_trace_is_refused(folder):
    (folder / "trace.gz").write_bytes(gzip.compress(b"x" * (MEMORY // 64)) * 128)
    done = capped("replay", "trace.gz")
    assert done.returncode == 2 and "TOO_LARGE" in done.stderr


@pytest.mark.parametrize("command", ["check pay -", "hook claude"])
def test_huge_standard_input_is_refused(folder, command):
    with make_huge(folder / "huge").open("rb") as stdin:
        done = capped(*command.split(), stdin=stdin)
    assert done.returncode == 2 and "TOO_LARGE" in done.stderr


@pytest.mark.parametrize("command", [["mcp"], ["proxy", "--", STAYHAND, "mcp"]], ids=["server", "proxy"])
def test_a_huge_message_gets_an_error_and_the_next_is_answered(folder, command):
    huge = make_huge(folder / "huge", b'{"jsonrpc":"2.0","id":1,"method":"ping","params":{"a":"', b'"}}\n')
    ping = json.dumps({"jsonrpc": "2.0", "id": 2, "method": "ping"})
    with subprocess.Popen([*CAPPED, *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        subprocess.run(["cat", huge, "-"], input=f"{ping}\n".encode(), stdout=server.stdin, check=True)
        refusal, reply = (json.loads(server.stdout.readline()) for _ in range(2))
    assert (refusal["id"], refusal["error"]["code"]) == (1, -32600)
    assert "larger than 33,554,432 bytes" in refusal["error"]["message"]
    assert (reply["id"], reply["result"]) == (2, {})
