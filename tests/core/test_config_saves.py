"""A config that is being saved is never read as one with fewer rules."""

import sys
import time

import pytest

from stayhand import ConfigError, Project
from stayhand.core import config_file

FIRST = '[[rule]]\ntool = "*"\ndecision = "allow"\n'
WHOLE = f'{FIRST}\n[[rule]]\ntool = "pay"\ndecision = "block"\n'


def empty(path):
    path.write_text("")


def cut_short(path):
    path.write_text(FIRST)


def move_aside(path):
    path.rename(path.with_name("stayhand.toml~"))


@pytest.fixture
def path(folder, configure):
    configure(WHOLE)
    with Project() as project:
        project.tasks.add("So that there is a store")
    made = (folder / ".stayhand/.gitignore").stat().st_ctime_ns
    while (path := folder / "stayhand.toml").stat().st_ctime_ns <= made:
        configure(WHOLE)
    return path


def decision(project):
    with project:
        return project.check("pay")["decision"]


@pytest.mark.parametrize(
    ("begin_saving", "running"),
    [(empty, True), (cut_short, True), (move_aside, True), (empty, False), (move_aside, False)],
)
def test_a_call_waits_for_the_rest(path, monkeypatch, begin_saving, running):
    project = Project()
    assert not running or decision(project) == "block"
    monkeypatch.setattr(config_file, "SAVE_SECONDS", 600)

    begin_saving(path)
    monkeypatch.setattr(time, "sleep", lambda seconds: path.write_text(WHOLE))

    assert decision(project) == "block"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whether a file is open for writing")
@pytest.mark.parametrize("so_far", ["", FIRST])
def test_a_save_that_hangs_blocks_even_a_new_process(path, monkeypatch, so_far):
    monkeypatch.setattr(config_file, "SAVE_SECONDS", -1)
    monkeypatch.setattr(config_file, "OPEN_SECONDS", 600)
    with open(path, "w") as saving:
        print(so_far, file=saving, flush=True)
        with pytest.raises(ConfigError, match="is being saved"):
            decision(Project())

    assert decision(Project()) != "block"


def test_rules_that_were_taken_out_on_purpose_are_gone(path, monkeypatch):
    project = Project()
    assert decision(project) == "block"
    monkeypatch.setattr(config_file, "SAVE_SECONDS", 0.1)

    cut_short(path)

    assert decision(project) == "allow"
