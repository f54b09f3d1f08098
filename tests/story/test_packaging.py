"""Installed outside the checkout, from a built wheel and from a git URL, it runs."""

import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.support import ROOT


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def shipped(package):
    files = (path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(package) for path in files}


@pytest.fixture
def source(tmp_path):
    """A repository of what a build needs, as it stands in the working tree."""
    copy = tmp_path / "source"
    shutil.copytree(ROOT / "src", copy / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    identity = ("-c", "user.name=owner", "-c", "user.email=owner@example.org")
    for args in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        run("git", *identity, *args, cwd=copy)
    return copy


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_install_is_whole_and_runs(source, tmp_path, way):
    offline = ("--no-deps", "--no-index", "--no-build-isolation")
    target = f"git+{source.as_uri()}"
    if way == "wheel":
        run(sys.executable, "-m", "pip", "wheel", *offline, "--wheel-dir", tmp_path, source)
        (target,) = tmp_path.glob("*.whl")
    environment = tmp_path / "venv"
    venv.create(environment)
    python = environment / "bin" / "python"
    packages = Path(run(python, "-c", "import site; print(site.getsitepackages()[0])").strip())
    # The dependencies, without the editable install: a folder added this way has its own .pth files ignored.
    (packages / "dependencies.pth").write_text(site.getsitepackages()[0])

    run(python, "-m", "pip", "install", *offline, "--ignore-installed", "--no-compile", target)

    assert shipped(packages / "stayhand") == shipped(source / "src" / "stayhand")
    assert str(packages) in run(python, "-c", "import stayhand; print(stayhand.__file__)", cwd=tmp_path)
    (empty := tmp_path / "empty").mkdir()
    for command in (["--help"], ["init"], ["task", "add", "Try it"], ["record", "verify"]):
        run(environment / "bin" / "stayhand", *command, cwd=empty)
