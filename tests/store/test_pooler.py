"""PostgreSQL behind the real PgBouncer."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from stayhand import Project
from tests.postgres import PGBOUNCER
from tests.support import until
from tests.teams.support import ASK, call, complete


@pytest.fixture
def pooled(postgres, folder, monkeypatch):
    """Put a new database behind a pooler in some mode. Gives the project, and a connection through the pooler."""
    if PGBOUNCER is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("PgBouncer is not installed")

    def start(mode):
        url = stack.enter_context(postgres.pooled(postgres.create_database(), mode))
        monkeypatch.setenv("STAYHAND_DB", url)
        return stack.enter_context(Project()), url

    with ExitStack() as stack:
        yield start


@pytest.mark.parametrize("mode", ["transaction", "session"])
def test_everything_works_though_each_transaction_gets_another_session(pooled, configure, mode, tmp_path):
    import psycopg

    configure(ASK + '[[cap]]\ntool = "send"\nper = "day"\nmax = 7')
    project, url = pooled(mode)
    with psycopg.connect(url) as one, psycopg.connect(url) as two, psycopg.connect(url) as three:
        for db in (one, two, three):  # so that there are sessions to take turns
            db.execute("SELECT 1")
    complete(project.gate, call("note"))

    with ThreadPoolExecutor(4) as pool:
        waiting = pool.submit(project.tool(lambda: "paid", name="pay"))
        rulings = list(pool.map(lambda n: project.gate.before(call("send", n=n))["status"], range(12)))
        project.approvals.approve(until(project.approvals.list)[0]["id"])

        assert (waiting.result(), rulings.count("run")) == ("paid", 7)
    assert project.storage.backup(tmp_path / "monday")["ok"]
    with psycopg.connect(url, autocommit=True) as other:  # nothing is left in the sessions that others get
        assert {other.execute("SHOW lock_timeout", prepare=False).fetchone() for _ in range(6)} == {("0",)}


def test_statement_mode_is_named_as_the_cause(pooled):
    project, _ = pooled("statement")

    message = project.gate.before(call())["message"]

    assert "statement pooling" in message and "backup" not in message
