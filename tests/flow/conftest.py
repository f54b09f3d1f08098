import os
from contextlib import ExitStack, closing

import pytest

from tests.flow.doors import Decorated, Hooked, Proxied
from tests.support import use_engine
from tests.teams.hosts import Machine


@pytest.fixture
def engine(request, isolated, monkeypatch):
    """A door sees only the gate, so a test runs on PostgreSQL too only if it asks to."""
    return use_engine(request, monkeypatch)


@pytest.fixture(params=["local", "served"])
def there(request, project, folder, tmp_path, monkeypatch):
    """Where the agent works: in the project, or on a machine that has only a token for `serve`."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    with ExitStack() as stack:
        if request.param == "local":
            yield {"cwd": folder, "env": dict(os.environ)}
            return
        from stayhand.doors.web.server import in_background

        server = stack.enter_context(in_background(project))
        token = project.tokens.create("billing", agent=True)["token"]
        yield Machine(tmp_path / "machine", server.url, token).there


@pytest.fixture(params=[Decorated, Proxied, Hooked], ids=["decorator", "proxy", "hook"])
def bank(request, there, tmp_path):
    with closing(request.param(there, tmp_path)) as opened:
        yield opened
