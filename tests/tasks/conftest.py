import json
import time

import pytest

from stayhand.doors.cli.app import run
from tests.tasks.support import commit, git


@pytest.fixture
def repo(folder):
    """The project's folder as a git repository whose one module has a bug."""
    git(folder, "init", "-b", "main")
    commit(
        folder,
        price="def total(count):\n    return count * 3\n\n\ndef fee():\n    return 1\n",
        test_price="from price import fee, total\n\n\ndef test_total():\n    assert total(5) == 10\n\n\n"
        "def test_fee():\n    assert fee() == 1\n",
    )
    return folder


@pytest.fixture
def cli(project, capsys):
    """Run a command in this process, check its status, and return what it printed."""

    def call(*args, status=0):
        assert run(list(map(str, args))) == status, capsys.readouterr()
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in args else printed.out + printed.err

    return call


@pytest.fixture
def later(monkeypatch):
    """Move SQLite's clock forward by some seconds."""
    real = time.time_ns
    return lambda seconds: monkeypatch.setattr(time, "time_ns", lambda: real() + seconds * 10**9)
