from contextlib import ExitStack

import pytest

from stayhand import Project
from tests.teams.hosts import Machine
from tests.teams.relay import Relay


@pytest.fixture
def database(postgres, monkeypatch):
    """The shared database's URL, set as STAYHAND_DB."""
    monkeypatch.setenv("STAYHAND_DB", postgres.url)
    return postgres.url


@pytest.fixture
def shared(folder, database):
    """A project on PostgreSQL."""
    with Project(folder) as opened:
        yield opened


@pytest.fixture
def stack():
    with ExitStack() as entered:
        yield entered


@pytest.fixture
def server(project, stack):
    from stayhand.doors.web.server import in_background

    return stack.enter_context(in_background(project))


@pytest.fixture
def line(server, stack):
    """The network between the agents and the server."""
    return stack.enter_context(Relay(int(server.url.rpartition(":")[2])))


@pytest.fixture
def machine(project, line, tmp_path_factory):
    def make(name="billing", **terms):
        token = project.tokens.create(name, **(terms or {"agent": True}))["token"]
        return Machine(tmp_path_factory.mktemp(name), f"http://127.0.0.1:{line.port}", token)

    return make


@pytest.fixture
def impatient(monkeypatch):
    """No second tries, by the client or its outbox, so that a test decides when the server is heard again."""
    monkeypatch.setattr("stayhand.remote.client.RETRY_SECONDS", 0)
    monkeypatch.setattr("stayhand.remote.outbox.Outbox._keep_trying", lambda self: None)
