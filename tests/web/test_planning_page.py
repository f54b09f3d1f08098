"""Planning, reviewing and finishing tasks in Chromium."""

import re
import sys

from playwright.sync_api import expect

from stayhand.record.actors import Actor
from tests.web.support import button, sqlite_only

CLAUDE = Actor("claude")


def open_task(page, server, id):
    page.goto(f"{server.url}/tasks/{id}")


def test_a_plan_is_made_and_edited_in_the_browser(page, server, project):
    gate = project.tasks.add("Agree the schema", review=True)["id"]
    phase = project.tasks.add("Migrate", description="Family: 👨‍👩‍👧", after=[gate])["id"]
    other = project.tasks.add("Order disks")["id"]
    page.goto(f"{server.url}/tasks?parent={phase}")
    expect(page.get_by_role("heading", level=1)).to_have_text("Subtasks of Migrate")
    button(page, "New subtask").click()
    for label, text in (("Title", "Copy <tables>"), ("Labels", " db, night shift,"), ("Priority", "3")):
        page.get_by_role("dialog").get_by_label(label).fill(text)
    page.get_by_label("Tests to turn green").fill("tests/a.py::test_x[1,2]\n\ntests/b.py")
    for label in ("Order disks", "A person must review it", "Draft"):
        page.get_by_role("checkbox", name=label).check()
    button(page, "Create task").click()
    expect(page.locator("#list")).to_contain_text("on hold")
    (made,) = project.tasks.list(parent=phase)
    assert [made[name] for name in ("state", "labels", "priority", "after", "review", "proof", "tests")] == [
        *("DRAFT", ["db", "night shift"], 3, [other], True, "verify"),
        ["tests/a.py::test_x[1,2]", "tests/b.py"],
    ]

    page.goto(f"{server.url}/tasks")
    page.get_by_role("navigation", name="Labels").get_by_role("link", name="night shift").click()
    expect(page.locator("#list tbody th > a")).to_have_text(["Copy <tables>"])
    page.get_by_role("link", name="Copy <tables>").click()
    expect(page.locator("#facts")).to_contain_text(re.compile(r"Parent\s*Migrate\s*After\s*Order disks"))
    button(page, "Edit").click()
    page.get_by_label("Part of").select_option("")
    page.get_by_role("checkbox", name="Order disks").uncheck()
    page.get_by_label("Proof").fill("")
    project.tasks.edit(made["id"], priority=9)  # meanwhile, by someone else
    button(page, "Save task").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    edited = project.tasks.show(made["id"])
    assert [edited[name] for name in ("parentId", "after", "proof", "priority")] == [None, [], None, 9]

    open_task(page, server, phase)
    expect(page.locator("#held")).to_contain_text("among Agree the schema")
    expect(button(page, "Start")).to_have_count(0)
    button(page, "Edit").click()
    page.get_by_label("Description").press("Control+End")
    page.keyboard.type("!")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert project.tasks.show(phase)["description"] == "Family: 👨‍👩‍👧!"


@sqlite_only
def test_a_person_unblocks_releases_reviews_and_cancels(page, server, project):
    id = project.tasks.add("The plan", review=True)["id"]
    open_task(page, server, id)
    button(page, "Start").click()
    button(page, "Block").click()
    page.keyboard.type("Later")
    button(page, "Move task").click()
    button(page, "Unblock").click()
    expect(button(page, "Block")).to_be_visible()
    assert project.tasks.claim(actor=CLAUDE)["id"] == id
    button(page, "Release").click()
    button(page, "Release task").click()
    expect(page.locator("#facts")).not_to_contain_text("Held by")

    project.tasks.move(id, "submit_review", actor=CLAUDE)
    button(page, "Approve").click()
    page.keyboard.type("Fine")
    project.tasks.edit(id, title="Another plan", actor=CLAUDE)
    button(page, "Move task").click()
    expect(page.get_by_role("dialog")).to_contain_text("was changed after it was handed in")
    button(page, "Cancel").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Another plan")
    button(page, "Approve").click()
    page.keyboard.type("Fine too")
    button(page, "Move task").click()
    expect(button(page, "Reopen")).to_be_visible()
    page.goto(server.url)
    expect(page.locator("#decided tbody tr").first).to_contain_text(
        re.compile(r"Review “Another plan”\s+Approved\s+claude\s+owner\s+Fine too")
    )

    open_task(page, server, project.tasks.add("Not needed")["id"])
    button(page, "Cancel task").click()
    expect(page.get_by_role("dialog").get_by_role("button")).to_have_text(
        ["Keep the task", "Cancel the task"]
    )
    page.keyboard.type("Dropped")
    button(page, "Cancel the task").click()
    expect(page.locator("#facts")).to_contain_text("Canceled")


@sqlite_only
def test_a_failed_proof_reads_as_a_report_and_offers_no_approval(page, server, project, tmp_path):
    go = tmp_path / "go"
    script = f"import os, time\nwhile not os.path.exists({str(go)!r}): time.sleep(0.02)\n"
    (tmp_path / "check.py").write_text(script + "print('\\x1b[31m1 failed\\x1b[0m'); exit(1)")
    id = project.tasks.claim(
        project.tasks.add("Fix it", proof=f"{sys.executable} {tmp_path}/check.py")["id"]
    )["id"]
    open_task(page, server, id)
    button(page, "Complete").click()
    page.keyboard.type("Done")
    button(page, "Move task").click()
    expect(button(page, "Move task")).to_have_attribute("aria-busy", "true")
    go.touch()
    problem = page.get_by_role("dialog").get_by_role("alert")
    expect(problem).to_contain_text("1 failed")
    expect(problem).not_to_contain_text(re.compile("Fix the code|31m"))
    expect(button(page, "Move task")).not_to_have_attribute("aria-busy", "true")

    page.goto(f"{server.url}/verifications/{project.tasks.verifications()[0]['id']}")
    expect(page.locator("pre")).to_have_text("1 failed")
    expect(page.get_by_text("Fix the code")).to_be_hidden()
    project.tasks.move(id, "submit_review")
    page.goto(server.url)
    expect(page.get_by_role("article")).to_contain_text("It cannot be approved now: it has no passing proof.")
    expect(page.get_by_role("article").get_by_role("button")).to_have_text(["Request changes"])
    expect(page.locator("main")).not_to_contain_text("31m")
