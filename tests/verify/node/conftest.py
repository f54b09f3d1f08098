import os
import shutil

import pytest

from tests.verify.node.shops import JEST, TOOLS, VITEST
from tests.verify.repos import Repo


@pytest.fixture
def make_project(tmp_path):
    """A repository whose `node_modules` has the real runners. Name another folder to try its versions."""
    tools = os.environ.get("VERIFY_TESTS_NODE_MODULES", TOOLS)
    if not (os.path.isdir(tools) and shutil.which("node")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("`make servers` has not been run")

    def make(files, folder=""):
        repo = Repo(
            tmp_path / "repo", None, {os.path.join(folder, name): text for name, text in files.items()}
        )
        modules = repo.path / folder / "node_modules"
        modules.mkdir()
        for name in ("vitest", "jest", "ts-jest", "typescript"):
            (modules / name).symlink_to(os.path.join(tools, name))
        return repo

    return make


@pytest.fixture
def vitest(make_project):
    return make_project(VITEST)


@pytest.fixture
def jest(make_project):
    return make_project(JEST)
