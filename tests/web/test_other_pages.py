"""Runs, Tasks, Verifications and Access, and how accessible every page is."""

import re

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from stayhand.record.actors import Actor
from tests.web import scene
from tests.web.support import ask, button, call, client, run_call, sqlite_only

pytestmark = sqlite_only
CLAUDE = Actor("claude")


def go(page, name):
    page.get_by_role("navigation", name="Pages", exact=True).get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)


def test_empty_pages_say_how_to_start(page):
    for name, command in (
        ("Runs", "stayhand proxy"),
        ("Tasks", "stayhand task add"),
        ("Verifications", "--proof verify"),
    ):
        go(page, name)
        expect(page.locator("#empty")).to_contain_text(command)


def test_a_run_is_a_timeline_of_its_calls_and_decisions(page, project):
    run = "chat/7?x=<1>#"
    run_call(project, call("pay", run=run, ask=True, show=["amount"]))
    project.approvals.deny(ask(project, "wipe", run=run), "No.")
    go(page, "Runs")
    page.get_by_role("link", name=run).click()
    steps = ["Run started", "Asked", "Approved once", "Allowed", "Completed", "Asked", "Denied"]
    expect(page.locator(".timeline strong")).to_have_text(steps)
    expect(page.locator(".timeline")).to_contain_text("amount = 10")
    button(page, "End run").click()
    button(page, "End it").click()
    expect(page.locator(".timeline strong")).to_have_text([*steps, "Run ended"])


def test_the_board_creates_and_moves_tasks_and_sets_limits(page, project):
    go(page, "Tasks")
    button(page, "Set a limit").click()
    page.get_by_label("Max pending").fill("1")
    page.get_by_label("Enforced").check()
    button(page, "Save limit").click()
    for title in ("First <task>", "Second"):
        button(page, "New task").click()
        page.get_by_label("Title").fill(title)
        button(page, "Create task").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("pending")
    button(page, "Cancel").click()
    expect(page.locator("#limits")).to_contain_text("1 of 1")
    button(page, "Clear").click()
    button(page, "Clear limit").click()
    expect(page.locator("#limits")).to_contain_text("No limit is set")

    page.locator("#READY").get_by_role("link", name="First <task>").click()
    button(page, "Start").click()
    button(page, "Complete").click()
    page.get_by_role("dialog").get_by_role("textbox").fill("All done.")
    button(page, "Move task").click()
    expect(page.locator(".timeline li").last).to_contain_text(re.compile(r"In progress to Done\s+All done\."))
    assert [task["state"] for task in project.tasks.list()] == ["DONE"]


def test_a_review_is_answered_in_the_inbox(page, project):
    id = project.tasks.claim(project.tasks.add("The plan", review=True)["id"], actor=CLAUDE)["id"]
    project.tasks.move(id, "submit_review", note="See plan.md", actor=CLAUDE)
    expect(page.get_by_role("article")).to_contain_text("See plan.md")
    button(page, "Request changes").click()
    page.get_by_label("What must change").fill("Add the costs.")
    button(page, "Send back").click()
    expect(page.get_by_role("article")).to_have_count(0)
    assert project.tasks.show(id)["state"] == "IN_PROGRESS"
    project.tasks.move(id, "submit_review", actor=CLAUDE)
    button(page, "Approve").click()
    expect(page.get_by_role("article")).to_have_count(0)
    assert project.tasks.show(id)["state"] == "DONE"


def test_an_admin_makes_and_revokes_tokens_and_pauses_agents(page, project, server):
    go(page, "Access")
    button(page, "New token").click()
    page.get_by_label("Holder’s name").fill("billing")
    page.get_by_label("Agent asks").check()
    button(page, "Create token").click()
    secret = page.get_by_role("dialog", name="Copy the token now").get_by_role("textbox")
    with client(server.url, secret.input_value()) as api:
        button(page, "Done").click()
        assert api.get("/api/session").json() == {"name": "billing", "role": "agent", "who": "owner"}
        for words, paused in (("Pause", ["billing"]), ("Pause all", ["*"])):
            button(page, words).click()
            button(page, "Pause calls").click()
            expect(page.locator("#paused")).to_be_visible()
            assert project.approvals.paused() == paused
            button(page, words.replace("Pause", "Resume")).click()
            expect(page.locator("#paused")).to_be_hidden()
        button(page, "Revoke").click()
        button(page, "Revoke token").click()
        expect(page.locator("#tokens")).to_contain_text("Revoked")
        assert api.get("/api/session").status_code == 401


def test_a_verification_shows_its_evidence_and_its_diff_can_be_accepted(page, project):
    verification = scene.verified(project)
    go(page, "Verifications")
    page.get_by_role("link", name=verification["id"]).click()
    expect(page.locator("#heading")).to_contain_text("Inconclusive")
    expect(page.locator("#claims")).to_contain_text(re.compile(r"test_bulk\s+Verified\s+fixed"))
    expect(page.get_by_role("row", name="if count >= 10:").first).to_contain_text("covered")
    expect(page.get_by_role("row", name="raise ValueError").first).to_contain_text("not run")
    expect(page.get_by_role("row", name="if count > 10:")).to_contain_text("Surviving mutant")

    page.get_by_role("link", name="Open the request").click()
    expect(page.locator(".diff", has_text="requirements.txt").locator(".added .value")).to_have_text("abacus")
    button(page, "Accept this diff").click()
    expect(page.get_by_role("article")).to_contain_text("Approved by owner")
    go(page, "Verifications")
    expect(page.get_by_role("table")).to_contain_text(re.compile(r"Inconclusive\s+Accepted by owner"))
    page.get_by_role("link", name="Discount bulk orders").click()
    expect(page.locator("#acceptance")).to_contain_text("owner accepted this patch")
    expect(page.locator(".timeline strong").last).to_have_text("Accepted")

    # The same report for another tree, with a mutant of removed code, which is on no line of the diff.
    report = project.tasks.verification(verification["id"])["report"]
    gone = {"path": "prices.py", "line": 99, "kind": "removal", "before": "", "after": "audit(price)"}
    report["artefact"]["mutants"]["survivors"].append(gone)
    outcome = {name: verification[name] for name in ("proof", "baseline", "decision", "reason", "nextSteps")}
    outcome |= {"tree": "another", "tests": [], "report": report, "diff": report["artefact"]["diff"]}
    later = project.board.record_proof(verification["task"], outcome, actor=CLAUDE)
    project.approvals.deny(later["request"], "No new dependency.")
    expect(page.locator(".timeline li").last).to_contain_text(re.compile(r"Denied.*No new dependency", re.S))
    page.get_by_role("link", name=later["id"]).click()
    expect(page.locator("#acceptance")).to_contain_text(
        re.compile(r"owner denied this patch.\s+No new dependency")
    )
    expect(page.get_by_role("row", name="audit(price)")).to_contain_text("Surviving mutant")


def test_no_page_has_an_accessibility_finding_or_scrolls_sideways(project, server, visit):
    ids = scene.build(project)
    page, axe, findings, loaded = visit(server.link()), Axe(), [], set()
    page.on("request", lambda request: loaded.add(request.url))

    def audit(where):
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), where
        assert page.evaluate("[...document.querySelectorAll('.id')].every((id) => id.offsetHeight < 25)"), (
            where
        )
        found = axe.run(page).response["violations"]
        findings.extend((where, each["id"], each["nodes"][0]["html"]) for each in found)

    paths = (
        *("/runs", "/runs/{run}", "/tasks", "/tasks/{task}", "/verifications/{verification}"),
        *("/tasks/{phase}", "/operations?settled=true", "/approvals/{edit}"),
        *("/access", "/operations/{operation}", "/nowhere", "/login", "/"),
    )
    for scheme, width in (("light", 1280), ("dark", 360)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        for path in paths:
            assert page.goto(server.url + path.format(**ids)).status == {"/nowhere": 404, "/login": 401}.get(
                path, 200
            )
            audit((scheme, path))
        button(page, "Deny").first.click()
        audit((scheme, "dialog"))
        page.goto(f"{server.url}/tasks?label=billing")
        audit((scheme, "label"))
        button(page, "New task").click()
        expect(page.get_by_label("Part of")).to_be_visible()
        audit((scheme, "form"))
    assert findings == []
    assert all(url.startswith(server.url) for url in loaded)
