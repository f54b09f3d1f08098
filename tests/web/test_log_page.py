"""The log over REST and in the browser."""

import csv

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support import until
from tests.web.support import button, call, refusal, run_call, sqlite_only

HOSTILE = "<img src=x onerror=alert(1)> && echo \u202e" + "long" * 40


@pytest.fixture
def calls(project, configure):
    configure('[log]\nsummaries = true\n[[rule]]\nname = "no wipes"\ntool = "wipe"\ndecision = "block"')
    run_call(project, call("sh", {"command": HOSTILE}, agent="claude", run="night"))
    for subject in ("ann", "bob"):
        refund = call("refund", {"customer_id": subject}, agent="support", run=f"for-{subject}")
        run_call(project, {**refund, "subject": subject}, result={"id": f"re_{subject}1"})
    project.gate.before(call("wipe", {"path": "/srv/data"}, agent="claude", run="night"))


def test_the_route_filters_and_refuses_what_it_does_not_know(calls, as_, nobody):
    viewer, own = as_("viewer"), as_("agent", "claude")

    (row,) = viewer.get("/api/log?agent=support&subject=ann&since=1h").json()
    assert (row["tool"], row["summary"]) == ("refund", "customer_id=ann → re_ann1")
    assert {row["agent"] for row in own.get("/api/log").json()} == {"claude"}
    assert own.get("/api/log?subject=ann").json() == [] and "refund" not in own.get("/api/log?csv=true").text
    assert nobody.get("/api/log").status_code == 401
    for wrong in ("customer=ann", "Subject=ann", "subject=", "decision=no", "since=soon&csv=true", "run=%00"):
        assert refusal(viewer.get(f"/api/log?{wrong}")) == (400, "BAD_INPUT")
    assert refusal(viewer.get("/api/log?subject=ann&subject=bob")) == (400, "BAD_INPUT")
    for route in ("/api/runs", "/api/operations"):
        assert [each["subject"] for each in viewer.get(f"{route}?subject=bob&since=1h").json()] == ["bob"]
        assert viewer.get(f"{route}?since=2999-01-01").json() == []
        assert refusal(viewer.get(f"{route}?since=soon")) == (400, "BAD_INPUT")


@sqlite_only
def test_only_an_admin_prunes(as_):
    assert [as_(role).post("/api/prune", json={}).status_code for role in ("agent", "approver")] == [403, 403]
    assert as_("admin").post("/api/prune", json={"days": 7}).json()["sources"] == 0


@sqlite_only
def test_the_page_searches_downloads_and_follows_a_waiting_call(project, calls, page, agent):
    page.get_by_role("link", name="Log", exact=True).click()
    rows = page.locator("#calls tbody tr")
    expect(rows).to_have_count(4)
    expect(rows.first).to_contain_text("no wipes")
    expect(rows.last).to_contain_text("<img src=x onerror=alert(1)> && echo \\u202e")
    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 900})
        assert Axe().run(page).violations_count == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.get_by_label("Subject").fill("ann ")
    waiting = agent("pay", {"to": "bob"})
    expect(rows.first).to_contain_text("Waiting")
    project.approvals.approve(until(project.approvals.list)[0]["id"])
    waiting.wait()
    expect(rows.first).to_contain_text("answered by owner")
    expect(rows).to_have_count(5)

    button(page, "Search").click()  # what was typed has survived the updates
    expect(rows).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    (row,) = csv.DictReader(download.value.path().read_text().splitlines())
    assert row["summary"] == "customer_id=ann → re_ann1"

    page.get_by_label("Since").fill("lately")
    button(page, "Search").click()
    expect(page.get_by_role("search").get_by_role("alert")).to_contain_text("is not a time")
    expect(page.get_by_label("Subject")).to_have_value("ann")

    page.get_by_role("link", name="Clear").click()
    rows.first.get_by_title("Open its run").wait_for()
    rows.nth(1).get_by_title("Open its run").click()
    expect(page.locator(".timeline")).to_contain_text("path=/srv/data")
