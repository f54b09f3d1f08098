import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.support import until

PAYER = """
    import json, sys
    from stayhand import Project

    project = Project()

    @project.tool(effect="write", ask=True)
    def pay(iban, amount=1):
        with open("paid.log", "a") as log:
            log.write(f"{sys.argv[1]} {iban} {amount}\\n")
        return "paid"

    with project.run(agent="billing"):
        result = pay(*json.loads(sys.argv[2]))
    print(getattr(result, "code", result))
"""


@pytest.fixture
def paid(folder):
    """The lines that `pay` has written, in any process."""
    log = folder / "paid.log"
    return lambda: log.read_text().splitlines() if log.exists() else []


@pytest.fixture
def pay(project, folder):
    """A payment that always asks and never waits, made by the agent `billing` in a run of its own."""

    @project.tool(effect="write", ask=True, wait=False)
    def pay(iban, amount=1):
        with open(folder / "paid.log", "a") as log:
            log.write(f"here {iban} {amount}\n")
        return "paid"

    def call(*args, agent="billing", subject=None, **kwargs):
        with project.run(agent=agent, subject=subject):
            return pay(*args, **kwargs)

    return call


@pytest.fixture
def waiter(project, spawn):
    """Start a process that makes the same payment and waits. Returns it once it is in the inbox."""

    def waiting():
        return sum(len(request["waiters"]) for request in project.approvals.list())

    def start(name, *args):
        before = waiting()
        process = spawn(PAYER, name, json.dumps(args))
        until(lambda: waiting() > before)
        return process

    return start


@pytest.fixture
def together():
    """Run functions at once on threads, and return what each returned or raised."""

    def run(*functions):
        with ThreadPoolExecutor(len(functions)) as pool:
            futures = [pool.submit(function) for function in functions]
        return [future.exception() or future.result() for future in futures]

    return run


@pytest.fixture
def teammate(project, tmp_path):
    """Enrol another person, with a home of their own, and return the project as they open it."""
    from stayhand import Project

    opened = []

    @contextmanager
    def at_home(name):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("STAYHAND_HOME", os.fspath(tmp_path / name))
            patch.setenv("STAYHAND_USER", name)
            yield

    def add(name):
        with at_home(name):
            opened.append(theirs := Project(project.root))
            key = theirs.keys.show(create=True)["publicKey"]
        project.keys.enroll(name, role="person", public_key=key)
        return theirs

    yield add
    for each in opened:
        each.close()
