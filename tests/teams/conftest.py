import pytest

from stayhand import Project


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
