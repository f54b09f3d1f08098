"""A forked or pooled worker never acts under another run's subject."""

import json

import pytest

from tests.decorator.guarding import sqlite_only

pytestmark = sqlite_only
PROGRAM = """
import json, multiprocessing, stayhand
from concurrent.futures import ProcessPoolExecutor

project, fork = stayhand.Project(), multiprocessing.get_context("fork")

@project.tool
def export():
    return stayhand.operation_id()

def job():
    result = export()
    return getattr(result, "code", None) or project.operations.show(result)["subject"]

def job_in_its_own_run():
    with project.run():
        return job()

def serve(line):
    while line.recv():
        line.send(job())

def main():
{}

if __name__ == "__main__":
    print(json.dumps(list(main())))
"""
SCENES = {
    "an executor": (
        """
    with ProcessPoolExecutor(1, fork) as pool:
        with project.run(subject="alice"):
            yield pool.submit(job).result()
        yield pool.submit(job).result()
        with project.run(subject="bob") as run:
            yield from (pool.submit(each).result() for each in (job, job_in_its_own_run, run.wrap(job)))
        """,
        ["alice", "BLOCKED", "BLOCKED", None, "bob"],
    ),
    "a pool, while both runs are open": (
        """
    with project.run(subject="alice") as alices, fork.Pool(1) as pool:
        yield pool.apply(job)
        with project.run(subject="bob") as bobs:
            yield from map(pool.apply, (job, bobs.wrap(job), alices.wrap(job)))
        """,
        ["alice", "BLOCKED", "bob", "alice"],
    ),
    "a worker of one's own": (
        """
    here, there = fork.Pipe()
    with project.run(subject="alice"):
        fork.Process(target=serve, args=(there,), daemon=True).start()
    yield here.send(True) or here.recv()
    with project.run(subject="bob"):
        yield here.send(True) or here.recv()
        """,
        ["alice", "BLOCKED"],
    ),
    "a spawned worker": (
        """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool, project.run(subject="bob") as run:
        yield pool.submit(run.wrap(job)).result()
        """,
        ["bob"],
    ),
}


@pytest.mark.parametrize("scene", SCENES)
def test_whom_a_worker_serves(project, allowed, folder, spawn, scene):
    main, served = SCENES[scene]
    (folder / "program.py").write_text(PROGRAM.format(main))
    process = spawn("import os, sys; os.execv(sys.executable, [sys.executable, 'program.py'])")
    assert json.loads(process.stdout.read()) == served
