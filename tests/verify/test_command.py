"""A project's command leaves no process behind, however it ends."""

import os
import signal
import subprocess
import sys
import time

import pytest

from stayhand.verify.run.command import Command, CommandJob, environment
from stayhand.verify.run.runner import Clock

DETACH = "(setsid sleep 600 & echo $! > pid.new; mv pid.new pid); "


def start(folder, script, **more):
    log = str(folder / "job.log")
    return Command(
        ["sh", "-c", script], cwd=str(folder), env=environment(), log=log, workspace=str(folder), **more
    )


def until(condition):
    while not condition():
        time.sleep(0.01)


def detached(folder):
    until((folder / "pid").exists)
    return f"/proc/{int((folder / 'pid').read_text())}"


@pytest.mark.parametrize(("ending", "status"), [("exit 3", 3), ("sleep 600", 137)])
def test_a_detached_grandchild_ends_with_the_command(tmp_path, ending, status):
    command = start(tmp_path, DETACH + ending)
    grandchild = detached(tmp_path)
    until(lambda: status == 137 or command.status is not None)
    command.kill()
    assert command.status == status
    assert not os.path.exists(grandchild)


def test_nothing_is_left_when_stayhand_is_killed(tmp_path):
    script = (
        "import os, sys; from stayhand.verify.run.command import Command; "
        "c = Command(['sh', '-c', sys.argv[1]], cwd='.', env=os.environ, log='log', workspace=os.getcwd()); input()"
    )
    (workspace := tmp_path / "workspace").mkdir()
    argv = [sys.executable, "-c", script, DETACH + "sleep 600"]
    with subprocess.Popen(argv, cwd=workspace, stdin=subprocess.PIPE) as stayhand:
        grandchild = detached(workspace)
        stayhand.send_signal(signal.SIGKILL)
    until(lambda: not workspace.exists())
    assert not os.path.exists(grandchild)


def test_events_are_followed_to_the_end_and_secrets_withheld(tmp_path, monkeypatch):
    monkeypatch.setenv("STAYHAND_TOKEN", "secret")
    command = start(tmp_path, 'head -1 >> job.events; echo "token=$STAYHAND_TOKEN"', piped=True)
    job = CommandJob(command, str(tmp_path / "job"), "", Clock(60, None))
    command.send(b'{"event": "finished"}\n')
    assert [event for events in job.follow() for event in events] == [{"event": "finished"}]
    assert job.output() == "token="
