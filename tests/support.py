"""Helpers shared by the tests: real processes, and waiting for a condition."""

import json
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
BIN = Path(sys.executable).parent
STAYHAND = str(BIN / "stayhand")


def stayhand(*args, status=0, **options):
    """Run the installed command, and check its exit status (None: any) and that it showed no traceback."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([STAYHAND, *map(str, args)], capture_output=True, text=True, timeout=150, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, (done.returncode, done.stdout, done.stderr)
    return done


def stayhand_json(*args, status=0, **options):
    return json.loads(stayhand(*args, "--json", status=status, **options).stdout)


def until(condition, seconds=60):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def stored_bytes(folder):
    """Everything in every file under a folder, to search for what must not be kept."""
    return b"\0".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())
