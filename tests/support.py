"""Helpers shared by the tests: real processes, and waiting for a condition."""

import json
import os
import select
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
STAYHAND = str(BIN / "stayhand")
PATIENCE = 600  # seconds. It only ends a test that has failed, so it is long enough for any load


def stayhand(*args, status=0, **options):
    """Run the installed command, and check its exit status (None: any) and that it showed no traceback."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(
        [STAYHAND, *map(str, args)], capture_output=True, text=True, timeout=PATIENCE, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, (done.returncode, done.stdout, done.stderr)
    return done


def stayhand_json(*args, status=0, **options):
    return json.loads(stayhand(*args, "--json", status=status, **options).stdout)


def until(condition, seconds=PATIENCE):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def stored_bytes(folder):
    """Everything in every file under a folder, to search for what must not be kept."""
    return b"\0".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())


class Terminal:
    """The installed command on a real pseudo-terminal."""

    def __init__(self, *args, **options):
        self._screen, program = os.openpty()
        command = [STAYHAND, *map(str, args)]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), program)
        self._process = subprocess.Popen(command, start_new_session=True, **streams, **options)
        os.close(program)
        self._unread = b""

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._process.kill()
        self._process.wait()
        os.close(self._screen)

    def expect(self, *texts):
        """Read on until each text has appeared, in order. Returns what came before the last."""
        for text in map(str.encode, texts):
            while text not in self._unread:
                assert self._read(), (text, self._unread)
            before, _, self._unread = self._unread.partition(text)
        return before.decode()

    def _read(self):
        data = b""
        if select.select([self._screen], [], [], PATIENCE)[0]:
            with suppress(OSError):  # the program has ended
                data = os.read(self._screen, 65536)
        self._unread += data
        return data

    def type(self, line):
        os.write(self._screen, f"{line}\n".encode())

    def status(self):
        while self._read():
            pass
        assert b"Traceback" not in self._unread, self._unread
        return self._process.wait(PATIENCE)


def use_engine(request, monkeypatch):
    """The body of an `engine` fixture: its parameter, or SQLite where it has none."""
    if (name := getattr(request, "param", "sqlite")) == "postgres":
        monkeypatch.setenv("STAYHAND_DB", request.getfixturevalue("postgres").url)
    return name
