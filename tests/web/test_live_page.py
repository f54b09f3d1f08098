"""The page changes by itself, and a click still answers what the person was reading."""

from playwright.sync_api import expect

from stayhand.doors.web.options import Options
from stayhand.doors.web.server import in_background
from stayhand.record.actors import Actor
from tests.web.support import ask, button, sign_in, sqlite_only

pytestmark = sqlite_only
DANA = Actor(who="dana")


def point_at(target):
    expect(target).to_be_enabled()
    target.hover()
    return target.bounding_box()


def centre(box):
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def card(page, name):
    return page.get_by_role("article", name=name)


def test_the_button_under_the_pointer_stays_whatever_happens_above_it(page, project):
    above, _, reading = (ask(project, tool, stopped=True) for tool in ("above", "joined", "reading"))
    approve = button(card(page, "reading"), "Approve once")
    box = point_at(approve)

    project.approvals.deny(above, actor=DANA)
    expect(card(page, "above")).to_contain_text("dana was first")
    ask(project, "newer")  # alive, so that it belongs on top
    for _ in range(6):
        ask(project, "joined")  # that card grows
    expect(card(page, "joined")).to_contain_text("6 identical calls")
    expect(card(page, "newer")).to_be_attached()
    assert abs(approve.bounding_box()["y"] - box["y"]) <= 1

    page.mouse.click(*centre(box))
    expect(card(page, "reading")).to_have_count(0)
    assert project.approvals.show(reading)["state"] == "approved"
    page.mouse.move(5, 5)
    expect(page.locator("article h2")).to_have_text(["joined", "newer"])


def test_a_click_on_a_request_that_someone_else_answered_answers_no_other(page, project):
    first, second = ask(project, "first"), ask(project, "second")
    box = point_at(button(card(page, "first"), "Approve once"))
    project.approvals.deny(first, actor=DANA)
    expect(card(page, "first")).to_contain_text("Already answered: dana was first, and it is denied.")
    page.mouse.click(*centre(box))
    button(page, "Dismiss").click()
    expect(page.locator("article h2")).to_have_text(["second"])
    assert project.approvals.show(second)["state"] == "open"


def test_the_last_request_leaves_by_itself_once_it_is_answered_elsewhere(page, project):
    id = ask(project)
    expect(card(page, "pay")).to_be_visible()
    project.approvals.approve(id, actor=DANA)
    expect(page.get_by_role("heading", name="Nothing waits for you")).to_be_visible()


def test_after_an_answer_the_next_requests_button_is_not_under_the_pointer(page, project):
    first, second = ask(project, "first"), ask(project, "second")
    place = centre(point_at(button(card(page, "first"), "Approve once")))
    page.mouse.dblclick(*place)
    expect(card(page, "first")).to_have_count(0)
    expect(button(page, "Approve once")).to_be_enabled()
    assert not page.evaluate("([x, y]) => document.elementFromPoint(x, y).closest('button')", place)
    assert [project.approvals.show(id)["state"] for id in (first, second)] == ["approved", "open"]


def test_a_button_that_has_just_appeared_takes_no_click(page, project):
    page.evaluate(
        "new MutationObserver(() => document.querySelector('[data-key=a]')?.click())"
        ".observe(document.getElementById('queue'), {childList: true})"
    )
    ask(project)
    expect(button(page, "Approve once")).to_be_enabled()
    assert project.approvals.count() == 1


def test_on_a_touch_screen_nothing_in_sight_moves(project, server, visit):
    first, _ = ask(project, "first", stopped=True), ask(project, "second", stopped=True)
    page = visit(server.link(), is_mobile=True, has_touch=True, viewport={"width": 390, "height": 1500})
    approve = button(card(page, "second"), "Approve once")
    box = approve.bounding_box()
    project.approvals.deny(first, actor=DANA)
    ask(project, "newer")
    expect(card(page, "first")).to_contain_text("dana was first")
    expect(page.locator("article h2")).to_have_text(["first", "second", "newer"])
    assert abs(approve.bounding_box()["y"] - box["y"]) <= 1
    approve.tap()
    expect(page.locator("article h2")).to_have_text(["newer"])


def test_an_open_dialog_says_that_someone_else_answered_first(page, project):
    id = ask(project)
    button(page, "Deny").click()
    project.approvals.approve(id, actor=DANA)
    button(page, "Deny call").click()
    expect(page.get_by_role("dialog")).to_contain_text(
        "already approved by dana. Your answer changed nothing."
    )


def test_a_lost_connection_is_said_and_the_page_catches_up(project, visit):
    ask(project, "before")
    with in_background(project) as server:
        page = visit(server.link())
        expect(button(page, "Approve once")).to_be_enabled()
    lost = page.get_by_text("Connection lost")
    expect(lost).to_be_visible()
    button(page, "Approve once").click()
    expect(page.get_by_text("The server did not reply")).to_be_visible()
    ask(project, "meanwhile")
    with in_background(project, Options(port=server.port)):
        expect(lost).to_be_hidden()
        button(card(page, "meanwhile"), "Approve once").click()  # the session outlived the server
        expect(page.locator("#decided")).to_contain_text("meanwhile")


def test_more_tabs_than_a_browser_has_connections_all_stay_live(page, project, server):
    tabs = [page.context.new_page() for _ in range(6)]
    for tab in tabs:
        tab.goto(f"{server.url}/runs")
    ask(project)
    expect(tabs[-1]).to_have_title("(1) Runs · Stayhand")
    page.close()  # it held the stream
    ask(project, "other")
    expect(tabs[-1]).to_have_title("(2) Runs · Stayhand")


def test_browser_notifications_are_offered_and_name_no_argument(page, project):
    page.add_init_script(
        """document.hasFocus = () => false;
        window.Notification = class {
            static permission = "default";
            static async requestPermission() { return (this.permission = "granted"); }
            constructor(title, options) { window.raised = options.body; }
        };"""
    )
    page.reload()
    button(page, "Turn on notifications").click()
    expect(button(page, "Turn on notifications")).to_be_hidden()
    ask(project, "pay", {"iban": "DE89"})
    expect(page.get_by_role("article")).to_be_visible()
    assert page.evaluate("raised") == "billing asks: pay"


def test_revoking_a_token_signs_its_open_page_out(project, server, visit):
    made = project.tokens.create("dana")
    page = visit(f"{server.url}/runs")
    page.get_by_label("Token").fill("tok_wrong ✗")
    button(page, "Sign in").click()
    expect(page.get_by_role("alert")).to_contain_text("That token is wrong")
    sign_in(page, f" {made['token']} ")
    expect(page.get_by_role("heading", name="Runs", exact=True)).to_be_visible()
    project.tokens.revoke(made["id"])
    expect(page.get_by_role("heading", name="Sign in to Stayhand")).to_be_visible()


def test_signing_out_ends_the_session_and_the_address_keeps_no_secret(page, server):
    assert page.url == f"{server.url}/"
    cookies = page.context.cookies()
    button(page, "Sign out").click()
    expect(page.get_by_role("heading", name="Sign in to Stayhand")).to_be_visible()
    page.context.add_cookies(cookies)
    assert page.reload().status == 401
