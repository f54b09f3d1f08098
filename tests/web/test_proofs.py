"""A task's tests, and a command that passed, through REST and in Chromium."""

from pathlib import Path

from playwright.sync_api import expect

from stayhand.tasks.proofs import hidden
from tests.tasks.support import commit, git
from tests.web.support import button, refusal, sqlite_only

TEST_ID = "src/a.test.ts::parse > handles 'x', and y"


def attached(task):
    return [(Path(path).suffix, Path(path).read_text()) for path in hidden.files(task["hiddenTests"])]


@sqlite_only
def test_rest_takes_hidden_tests_and_what_may_change_from_a_person(as_):
    admin, approver, agent = as_("admin"), as_("approver"), as_("agent")
    files = ["\ufeffx = 1\r\n", {"name": "a.test.TSX", "text": "it('x');\n"}]
    task = admin.post("/api/tasks", json={"title": "T", "hiddenTests": files, "mayChange": [TEST_ID]}).json()
    assert (task["proof"], task["mayChange"]) == ("verify", [TEST_ID])
    assert attached(task) == [("", "x = 1\n"), (".tsx", "it('x');\n")]

    path = f"/api/tasks/{task['id']}"
    for client, body, answer in (
        (agent, {"hiddenTests": files}, "PERSON_REQUIRED"),
        (agent, {"hiddenTests": []}, "PERSON_REQUIRED"),
        (agent, {"mayChange": ["."]}, "PERSON_REQUIRED"),
        (approver, {"hiddenTests": files}, "ROLE_REQUIRED"),
        (admin, {"hiddenTests": [{"name": "a.t s", "text": ""}]}, "BAD_INPUT"),
        (admin, {"hiddenTests": ["x\0"]}, "BAD_INPUT"),
        (admin, {"mayChange": ["--all"]}, "BAD_INPUT"),
    ):
        assert refusal(client.patch(path, json=body))[1] == answer
    edited = admin.patch(path, json={"hiddenTests": files[1:], "mayChange": []}).json()
    assert (attached(edited), edited["mayChange"]) == ([(".tsx", "it('x');\n")], [])


@sqlite_only
def test_the_form_attaches_keeps_and_removes_hidden_tests(page, server, project):
    def choose(name, data):
        page.get_by_label("Hidden tests").set_input_files({"name": name, "mimeType": "", "buffer": data})

    def save(words):
        button(page, words).click()
        expect(page.get_by_role("dialog")).to_be_hidden()
        return project.tasks.list()[0]

    page.goto(f"{server.url}/tasks")
    button(page, "New task").click()
    page.get_by_label("Title").fill("Parse")
    page.get_by_label("Tests that may change").fill(f"{TEST_ID}\n\nsrc/b.test.ts")
    choose("a.test.ts", "it('x');".encode("utf-16"))
    button(page, "Create task").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Save it as UTF-8")
    choose("a.test.ts", "it('é');\r\n".encode("utf-8-sig"))
    task = save("Create task")
    assert (task["mayChange"], attached(task)) == ([TEST_ID, "src/b.test.ts"], [(".ts", "it('é');\n")])

    page.goto(f"{server.url}/tasks/{task['id']}")
    button(page, "Edit").click()
    page.get_by_label("Tests that may change").fill("")
    edited = save("Save task")
    assert (edited["mayChange"], edited["hiddenTests"]) == ([], task["hiddenTests"])
    button(page, "Edit").click()
    page.get_by_label("Remove the 1 hidden test file").check()
    assert save("Save task")["hiddenTests"] == []


@sqlite_only
def test_a_command_that_passed_is_shown_with_its_diff_and_flags(page, server, project, folder, as_):
    git(folder, "init")
    commit(folder)
    idle, bent = (project.tasks.add(title, proof="true")["id"] for title in ("Idle", "Bent"))
    project.tasks.done(idle, "n")
    (folder / "<b>.test.ts").write_text("describe.skip('<img src=x>');\n")
    done = as_("agent").post(f"/api/tasks/{bent}/done", json={"note": "n"}).json()["completion"]
    assert done["label"] == "command passed" and "+describe.skip" in done["patch"]["diff"]

    page.goto(f"{server.url}/tasks")
    expect(page.locator(f"#{idle} .chip")).to_have_text(["command passed", "empty patch"])
    expect(page.locator(f"#{bent} .chip")).to_have_text(["command passed", "test files changed"])
    for path in (f"/tasks/{bent}", f"/verifications/{done['verification']}"):
        page.goto(server.url + path)
        expect(page.locator("#test_files_changed")).to_have_text("Test files changed: <b>.test.ts.")
        expect(page.locator("#diff .added")).to_contain_text("describe.skip('<img src=x>');")
        expect(page.locator("main")).to_contain_text("Command passed")
        assert "proven" not in page.locator("main").inner_text().lower()
