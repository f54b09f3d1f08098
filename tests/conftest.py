import gc
import os
import subprocess
import sys
import textwrap
from importlib.util import find_spec

import pytest

from stayhand.hosts import AGENT_SHELLS
from tests.postgres import Postgres, binaries
from tests.support import use_engine


def pytest_configure():
    gc.set_threshold(10_000)  # imports make many objects, and next to no garbage


def pytest_collection_finish():
    gc.freeze()  # or every full collection would walk all that the tests have imported


@pytest.hookimpl(optionalhook=True, wrapper=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores: a test spends part of its time waiting for a disk, a poll or a timeout."""
    return (yield) + 1


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """Every test has a home of its own, and none of the caller's Stayhand settings."""
    for name in [name for name in os.environ if name.startswith("STAYHAND_") or name in AGENT_SHELLS]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("STAYHAND_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("STAYHAND_USER", "owner")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder: a project with an empty config."""
    path = tmp_path / "project"
    path.mkdir()
    (path / "stayhand.toml").write_text("")
    monkeypatch.chdir(path)
    return path


@pytest.fixture
def configure(folder):
    return lambda text: (folder / "stayhand.toml").write_text(textwrap.dedent(text))


@pytest.fixture(scope="session")
def postgres():
    """One throwaway PostgreSQL for this process. A test that stops it must start it again."""
    if binaries() is None or find_spec("psycopg") is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("PostgreSQL is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def engine(request, isolated, monkeypatch):
    """Each engine in turn. Tests share one database, in which each folder is a project of its own.

    For one engine alone: `@pytest.mark.parametrize("engine", ["sqlite"], indirect=True)`.
    """
    return use_engine(request, monkeypatch)


@pytest.fixture
def project(folder, engine):
    """A project on each engine in turn. Child processes reach the same store through the environment."""
    from stayhand import Project

    opened = Project(folder)
    yield opened
    opened.close()


@pytest.fixture
def spawn():
    """Start Python source in a real process, which is killed when the test ends."""
    started = []

    def start(source, *args, **options):
        command = [sys.executable, "-c", textwrap.dedent(source), *map(str, args)]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
        process.stdout.close()
