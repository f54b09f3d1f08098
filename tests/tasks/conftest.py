import time

import pytest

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
def later(monkeypatch):
    """Move SQLite's clock forward by some seconds."""
    real = time.time_ns
    return lambda seconds: monkeypatch.setattr(time, "time_ns", lambda: real() + seconds * 10**9)
