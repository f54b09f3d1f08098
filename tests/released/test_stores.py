"""What a release stored opens whole, on either engine, and still binds."""

import json
import sqlite3
import tarfile
import time
from contextlib import closing

import pytest

import stayhand
from tests.released.shop import CONFIG, DATED, LANDLORD, PLUMBER, STRANGER, SUPPLIER, Shop, fill, views
from tests.support import stayhand_json

# These follow from the time of looking.
PASSING = {"waitedSeconds", "ageSeconds", "idleSeconds"}


def aged(seconds):
    """Move what lapses with time, and is not signed, as if the store had been frozen that much later."""
    return [
        f"UPDATE cap_use SET minute = minute + {seconds // 60} WHERE minute > 0",
        f"UPDATE traced_runs SET day = day + {seconds // 86400}",
        f"UPDATE operations SET beat = beat + {(seconds - 3600) * 1000}",
    ]


@pytest.fixture(params=["sqlite", "postgres"])
def frozen(request, release, tmp_path, monkeypatch):
    """The release's files, put back where a user has them. Gives what the release showed."""
    with tarfile.open(release / f"{request.param}.tar.xz") as archive:
        for entry in archive:
            (path := tmp_path / entry.name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(entry).read())
    seen = json.loads((tmp_path / "seen.json").read_text())
    statements = aged(int(time.time()) - seen["frozenAt"])
    if request.param == "postgres":
        postgres = request.getfixturevalue("postgres")
        monkeypatch.setenv("STAYHAND_DB", url := postgres.create_database())
        postgres.sql((tmp_path / "dump.sql").read_text(), url)
        postgres.sql(";".join(statements), url)
    else:
        with closing(sqlite3.connect(tmp_path / "shop/.stayhand/store.db")) as db:
            db.executescript(";".join(statements))
    monkeypatch.setenv("STAYHAND_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "shop")
    return seen


@pytest.fixture
def shop(frozen):
    with stayhand.Project() as project:
        yield Shop(project)
        assert project.record.verify("../checkpoint.json")["ok"]


def as_known(now, then):
    """A view without the fields that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: then[key] if key in PASSING else as_known(now[key], then[key]) for key in then}
    if isinstance(now, list) and isinstance(then, list):
        return [as_known(*pair) for pair in zip(now, then, strict=True)]
    return now


def said(result):
    return getattr(result, "code", result)


def test_it_shows_all_that_the_release_showed(frozen, shop, tmp_path):
    assert as_known(views(shop.project), frozen["views"]) == frozen["views"]
    assert list(shop.project.record.export()) == (tmp_path / "export.jsonl").read_text().splitlines()
    assert stayhand_json("record", "verify", "../export.jsonl", "--since", "../checkpoint.json")["ok"]


def test_requests_answers_and_grants_bind(frozen, shop):
    noted, approvals = frozen["noted"], shop.project.approvals
    with shop.run():
        assert shop.pay(*DATED).request_id == noted["open"]
        approvals.approve(noted["open"])
        assert shop.pay(*DATED) == "done"

        assert [said(shop.pay(SUPPLIER, 201)) for _ in range(2)] == ["done", "PENDING"], "approved once"
        assert "Not this month" in (denied := shop.pay(SUPPLIER, 202))
        assert denied.code == "DENIED"
        assert said(shop.pay(SUPPLIER, 203)) == "PENDING", "spent"
        assert [shop.pay(SUPPLIER, 204) for _ in range(2)] == ["done", "done"], "always"
        assert said(shop.pay(SUPPLIER, 205)) == "PENDING", "revoked"
        assert shop.pay(LANDLORD, 900) == "done", "like, forever"
        assert said(shop.pay(PLUMBER, 900)) == "PENDING", "like, for another run"
        assert said(shop.pay(SUPPLIER, 208)) == "PENDING", "approved for another subject"
        assert shop.close_account("savings").request_id == noted["halfApproved"]
        with pytest.raises(stayhand.StayhandError, match="another person"):
            approvals.approve(noted["halfApproved"])
    with shop.run("repairs"):
        assert shop.pay(PLUMBER, 901) == "done"
    with shop.run(subject="ada"):
        assert shop.pay(SUPPLIER, 208) == "done"
    with shop.run(agent="another"):
        assert said(shop.pay(LANDLORD, 902)) == "PENDING"


def test_unknown_writes_keys_and_caps_bind(frozen, shop):
    with shop.run("orders"):
        with stayhand.operation_key("invoice-2041"):
            assert [said(shop.pay(SUPPLIER, amount)) for amount in (41, 40)] == ["ALREADY_DONE", "BLOCKED"]
        assert said(shop.pay(SUPPLIER, 42)) == "ALREADY_DONE", "settled as having happened"
        assert said(shop.pay(STRANGER, 43)) == "OUTCOME_UNKNOWN", "its process died"
        assert said(shop.pay(STRANGER, 44)) == "PENDING", "to the same target"
        assert shop.plan().run().completed["ship"].evidence == "done"
        assert said(shop.ship("A-3")) == "BLOCKED", "the day's cap"
        assert said(shop.refund("A-2", 60)) == "OUTCOME_UNKNOWN"
        assert said(shop.refund("A-3", 11)) == "BLOCKED", "90 of the run's 100 are used"
        assert shop.effects == []

        shop.project.operations.resolve(frozen["noted"]["unknown"], happened=False)
        assert [said(shop.refund("A-3", amount)) for amount in (71, 70)] == ["BLOCKED", "done"]


def test_a_run_remembers_what_it_was_asked_and_what_it_read(shop):
    with shop.run("invoices"):
        assert [shop.transfer(iban, 5) for iban in (LANDLORD, PLUMBER)] == ["done", "done"]
        request = shop.project.approvals.show(shop.transfer(STRANGER, 5).request_id)

    assert [step["origin"] for step in request["path"] if step["supplied"]] == ["email"]


def test_tasks_tokens_members_and_pauses_bind(frozen, shop):
    noted, project = frozen["noted"], shop.project
    holders = [project.tokens.holder(noted[name]) for name in ("approverToken", "agentToken", "revokedToken")]
    assert [each and (each.name, each.role) for each in holders] == [
        ("dana", "approver"),
        ("remote", "agent"),
        None,
    ]
    with shop.run(agent="resting"):
        assert "paused" in shop.ship("A-4")
    with pytest.raises(stayhand.StayhandError, match="retired"):
        project.tasks.add("From a retired agent", which="former")

    with pytest.raises(stayhand.GuardExceededError):
        project.tasks.add("One too many", parent=noted["epic"], which="planner")
    assert project.tasks.guard(noted["heldBack"], "start", which="planner")["verdict"] == "REFUSED"
    assert (
        project.tasks.guard(noted["inReview"], "approve", note="Fine", which="planner")["verdict"]
        == "REFUSED"
    )
    (review,) = (each for each in frozen["views"]["open"] if each["kind"] != "call")
    project.approvals.approve(review["id"])
    assert project.tasks.show(noted["inReview"])["state"] == "DONE"
    assert project.tasks.guard(noted["heldBack"], "start", which="planner")["verdict"] == "ALLOWED"


def test_the_same_program_still_leaves_the_same_kinds_of_event(release, folder, configure):
    def fields(lines):
        return {(event["kind"], field) for event in map(json.loads, lines) for field in ("", *event["data"])}

    configure(CONFIG)
    with stayhand.Project() as project, tarfile.open(release / "sqlite.tar.xz") as archive:
        fill(Shop(project))

        assert fields(archive.extractfile("export.jsonl")) - fields(project.record.export()) == set()
