import os

import pytest

from tests.verify.repos import SHOP, Repo, make_environment


@pytest.fixture(scope="session")
def python(tmp_path_factory):
    """A project's own interpreter: it has pytest, and nothing of Stayhand. Name another to try its version."""
    return os.environ.get("VERIFY_TESTS_PYTHON") or make_environment(tmp_path_factory.mktemp("environment"))


@pytest.fixture
def make_repo(tmp_path, python):
    return lambda files, name="repo": Repo(tmp_path / name, python, files)


@pytest.fixture
def shop(make_repo):
    """A small project with a fault in `shipping`, which its tests do not show."""
    return make_repo(SHOP)
