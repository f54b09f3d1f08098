"""Keys, diffs, and what became of each answer, in Chromium, against processes that really wait."""

import re

from playwright.sync_api import expect

from stayhand.doors.web.pages import cards
from tests.support import until
from tests.web import scene
from tests.web.support import ask, button, call, lose, sqlite_only


def said(process):
    return process.communicate(timeout=60)[0].strip()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


@sqlite_only
def test_no_typing_approves_and_a_key_answers_only_a_card_in_view(page, agent, project):
    ask(project, "first")
    paying = agent("pay", {"to": "dana@example.com", "amount": 98.7, "password": "hunter2"})
    until(lambda: project.approvals.count() == 2)
    for number in range(4):
        ask(project, f"later{number}", stopped=True)
    page.set_viewport_size({"width": 1280, "height": 500})
    expect(page.get_by_role("article")).to_have_count(6)
    dialog, pay = page.get_by_role("dialog"), page.get_by_role("article", name="pay")

    press(page, "j", "d", "Control+Enter")
    expect(page.locator(".receipt")).to_be_focused()
    page.keyboard.type("jdbad")  # at once, while the next card's buttons take no click
    expect(dialog.get_by_role("textbox")).to_have_value("bad")
    press(page, "Escape")

    page.evaluate("scrollBy(0, 1500)")
    press(page, "a", "Control+Enter")
    expect(dialog).to_have_count(0)
    expect(pay.get_by_role("heading", level=2)).to_be_in_viewport()
    for text in ("a\n", "a ", "and a jam\n", "ja\n", "ninja turtle\n"):
        page.keyboard.type(text)
    button(pay, "Approve once").focus()
    page.keyboard.type("not this one\n")
    assert [each["state"] for each in project.approvals.list(decided=True)] == ["denied"]

    def opens_dialog():
        """If the denial's receipt has just gone, the card has moved, and a key only brings it back into view."""
        press(page, "j")
        pay.focus()
        press(page, "a")
        return dialog.count()

    until(opens_dialog)
    named = "pay (to: dana@example.com, amount: 98.7) for billing"
    expect(dialog).to_contain_text(named)
    expect(dialog).not_to_contain_text("hunter2")
    press(page, "Control+Enter")
    expect(page.locator("#toast")).to_contain_text(f"Approved {named}")
    assert said(paying) == "ran"


def test_an_approval_shows_what_became_of_it_and_an_unused_one_is_withdrawn(page, agent, project):
    waiting = agent("used")
    button(page, "Approve once").click()
    assert said(waiting) == "ran"
    for tool in ("void", "unused"):
        project.approvals.approve(ask(project, tool, stopped=True))
    held = ask(project, "held")
    project.approvals.pause("billing")
    project.gate.before(call("void", ask=True))
    expect(page.get_by_role("article", name="held")).to_contain_text("billing is paused")
    expect(page.get_by_role("article", name="held").get_by_role("button")).to_have_text(["Deny"])
    project.approvals.resume()
    fates = page.locator("#decided .fate")
    expect(fates).to_have_text([re.compile("Not used yet"), re.compile("Void"), "Ran"])
    button(page, "Withdraw").click()
    button(page, "Withdraw approval").click()
    expect(fates.first).to_have_text("Withdrawn by owner")
    assert ask(project, "unused") != held
    fates.get_by_role("link", name="Ran").click()
    expect(page.get_by_role("article", name="used")).to_contain_text("Completed")


def test_unknown_outcomes_are_paged_and_settling_one_renews_its_repeat(page, agent, project):
    oldest = lose(project, "pay", {"to": "acme", "amount": 10}, subject="acme")
    waiting = agent("pay", {"to": "acme", "amount": 11})
    for number in range(20):
        lose(project, f"tool{number}", run="run-2")
    # Each of those was a request for a moment, which the page may still show.
    repeat = page.locator("article[id^=req_]").filter(has_text="repeat")
    expect(repeat).to_contain_text("may repeat it")
    expect(repeat.get_by_role("button")).to_have_text(["Approve once", "Deny"])
    # By key: cards that are still arriving can move the link from under a click.
    page.get_by_role("link", name="Older unknown outcomes").press("Enter")
    page.wait_for_url(re.compile("/operations"))
    expect(page.locator("article")).to_have_id(oldest)
    button(page, "It did not happen").click()
    expect(page.get_by_role("dialog")).to_contain_text("pay (to: acme, amount: 10) for billing")
    button(page, "Record as not happened").click()
    page.get_by_role("link", name="Settled").click()
    expect(page.locator("#settled tbody tr")).to_contain_text([re.compile(r"pay\s+It did not happen")])
    page.get_by_role("main").get_by_role("link", name="Approvals").click()
    expect(repeat).to_contain_text("did not happen, so this one repeats nothing")
    button(repeat, "Always approve").click()
    assert said(waiting) == "ran"


@sqlite_only
def test_an_edit_is_a_diff_and_large_cards_arrive_a_few_at_a_time(page, agent, project, monkeypatch):
    monkeypatch.setattr(cards, "_PAGE_BUDGET", 0)
    monkeypatch.setattr(cards, "_WORTH_KEEPING", 0)
    waiting = agent("edit", scene.EDIT)
    card = page.get_by_role("article", name="edit")
    expect(card.locator(".removed .value, .added .value")).to_have_text(["rate_120 = 120", "rate_120 = 0"])
    expect(card.locator(".args .note")).to_have_text(["114 unchanged lines", "74 unchanged lines"])
    expect(card.locator(".args dt")).to_have_text(["path", "old_string → new_string"])
    button(card, "Always approve").click()
    assert said(waiting) == "ran"
    expect(page.locator("#grants .value").first).to_contain_text('{"path": "billing/rates.py"')

    for number in range(3):
        ask(project, "send", {"to": f"c{number}@example.com", "body": "word " * 100_000}, stopped=True)
    page.reload()
    expect(button(page, "Approve once")).to_have_count(3)
    expect(page.get_by_role("article").last).to_contain_text("c2@example.com")


def test_runs_are_filtered_and_every_agent_can_be_paused(page, server, project, configure):
    configure('[[rule]]\ntool = "drop"\ndecision = "block"\nmessage = "Tables are never dropped."\n')
    project.gate.before(call("drop", agent="night-shift", run="long-job", subject="acme"))
    for number in range(101):
        project.gate.open_run({"id": f"chat-{number}", "agent": "support"})
    page.goto(f"{server.url}/runs")
    page.get_by_label("Subject").fill("acme")
    page.get_by_label("Started since").fill("lately")
    button(page, "Filter").click()
    expect(page.get_by_role("search")).to_contain_text('"lately" is not a time')
    page.get_by_label("Started since").fill("1h")
    button(page, "Filter").click()
    expect(page.locator("#runs [data-label=Idle]")).to_have_text([re.compile(r"\d+ (s|min)")])
    page.get_by_role("link", name="long-job").click()
    expect(page.locator(".timeline")).to_contain_text("Tables are never dropped.")
    page.goto(f"{server.url}/access")
    button(page.locator("#agent-night-shift"), "Pause").click()
    button(page, "Pause calls").click()
    expect(page.locator("#paused")).to_contain_text("night-shift")
