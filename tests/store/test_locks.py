"""A live process is known to be alive, and its locks hold, whatever its tools do to the project's files."""

import os
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from stayhand import Project
from stayhand.store import locks, sqlite
from tests.support import stayhand_json, stored_bytes, until
from tests.teams.support import call, complete, on_postgres, on_sqlite

linux = pytest.mark.skipif(
    sys.platform != "linux", reason="only Linux has locks that can stand beside SQLite's"
)


def outcomes(**options):
    return [each["outcome"] for each in stayhand_json("operations", "list", **options)]


def test_a_tool_that_copies_the_project_and_the_home_is_still_running(project, folder, configure):
    configure('[[rule]]\ndecision = "allow"')

    @project.tool
    def back_up():
        stored_bytes(folder), stored_bytes(os.environ["STAYHAND_HOME"])
        return outcomes()

    assert back_up() == ["running"]


@on_sqlite
@linux
def test_nobody_may_empty_the_index_that_this_process_has_mapped(project, pay, folder, spawn):
    source = """
        import fcntl, os
        try:
            fcntl.lockf(os.open(".stayhand/store.db-shm", os.O_RDWR), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, 128)
        except BlockingIOError:
            print("in use")
    """
    pay(1)

    stored_bytes(folder)

    assert spawn(source).stdout.read() == "in use\n"


@on_sqlite
@linux
def test_a_writer_keeps_its_lock_and_a_reader_its_snapshot(project, pay, folder, spawn):
    source = f"""
        import sys, stayhand, {sqlite.__name__} as engine
        engine.BUSY_SECONDS = 0.05
        project = stayhand.Project()
        for _ in sys.stdin:
            try:
                with project.store.write() as tx:
                    tx.run("DELETE FROM operations")
                with project.store.read() as tx:
                    db = tx._db
                db.execute("PRAGMA wal_checkpoint")
                print("wrote", flush=True)
            except stayhand.StayhandError as error:
                print(error.code, flush=True)
    """
    pay(1)
    project.close()  # so that the rows are in the database itself, and in no cache
    other = spawn(source, stdin=-1)

    def other_writes():
        stored_bytes(folder)
        print(file=other.stdin, flush=True)
        return other.stdout.readline().strip()

    with project.store.write():
        assert other_writes() == "STORE_BUSY"
    with project.store.read() as tx:
        assert other_writes() == "wrote"
        assert tx.value("SELECT count(*) AS value FROM operations") == 1
    other.stdin.close()


@on_postgres
def test_a_copy_of_the_home_does_not_take_a_live_write_for_dead(project, tmp_path):
    assert project.gate.before(call())["status"] == "run"

    copy = shutil.copytree(os.environ["STAYHAND_HOME"], tmp_path / "image")

    assert outcomes(env={**os.environ, "STAYHAND_HOME": str(copy)}) == ["running"]


@on_sqlite
def test_a_forked_child_does_not_keep_its_dead_parent_alive(project, configure, spawn):
    configure('[[rule]]\ndecision = "allow"')
    source = """
        import os, sys, stayhand

        @stayhand.Project().tool
        def pay():
            if os.fork() == 0:
                print(flush=True)
                sys.stdin.read()
            os._exit(0)

        pay()
    """
    parent = spawn(source, stdin=-1)
    parent.stdout.readline(), parent.wait()

    assert [each["outcome"] for each in project.operations.list()] == ["unknown"]
    parent.stdin.close()


@on_sqlite
def test_each_process_clears_the_files_of_those_that_ended(project, folder):
    complete(project.gate, call())
    for n in range(5):
        if (child := os.fork()) == 0:
            try:
                complete(Project().gate, call(n=n))
            finally:
                os._exit(0)
        os.waitpid(child, 0)

    assert len(project.operations.list()) == 6
    assert len(os.listdir(folder / ".stayhand/owners")) == 3  # the place, this process and the last child


def queued(folder):
    index = f":{os.stat(folder / '.stayhand/store.db-shm').st_ino} "
    held = Path("/proc/locks").read_text().splitlines()
    return sum(index in line and int(line.split()[-2]) > 2**32 for line in held)


@on_sqlite
@linux
def test_writers_that_have_waited_long_have_their_turns_in_the_order_in_which_they_came(
    project, folder, monkeypatch
):
    monkeypatch.setattr(locks.Queue, "_SKIP_AFTER", 10**11)
    monkeypatch.setattr(locks.Queue, "_PATIENCE", 0)
    complete(project.gate, call())
    with ExitStack() as stack, ThreadPoolExecutor(6) as threads:
        others = [stack.enter_context(Project()) for _ in range(6)]
        with project.store.write():
            for place, other in enumerate(others):
                threads.submit(other.gate.open_run, {"id": f"waiter{place}", "agent": "a"})
                until(lambda place=place: queued(folder) > place)
        project.gate.open_run({"id": "again", "agent": "a"})

    started = [run["id"] for run in project.runs.list(agent="a")][::-1]
    assert started == [*(f"waiter{place}" for place in range(6)), "again"]


@on_sqlite
@linux
def test_a_writer_that_is_suspended_in_the_queue_is_passed(project, folder, spawn):
    complete(project.gate, call())
    with project.store.write():
        waiter = spawn("import stayhand; stayhand.Project().gate.open_run({'id': 'late', 'agent': 'a'})")
        until(lambda: queued(folder))
        waiter.send_signal(signal.SIGSTOP)
        os.waitpid(waiter.pid, os.WUNTRACED)

    complete(project.gate, call(n=1))

    waiter.send_signal(signal.SIGCONT)
    assert waiter.wait(60) == 0
