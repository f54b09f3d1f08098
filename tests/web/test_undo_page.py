"""The Undo page and its routes, with copies that a real hook made."""

from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.hooks.agent import Agent
from tests.web.support import sqlite_only

NAME = "<b>plan & more.txt"


@pytest.fixture
def lost(folder, project, configure):
    configure("[log]\nsummaries = true")
    agent = Agent(folder, real=True)
    agent.prompt("Tidy up.")
    Path("notes").mkdir()
    for name in (NAME, "other.txt"):
        Path("notes", name).write_text(name)
    assert agent.before("Bash", {"command": "rm notes/*"}) is None
    for path in Path("notes").iterdir():
        path.unlink()
    return project.undo.list()[0]


@sqlite_only
def test_a_person_restores_one_file_and_then_all(lost, page):
    page.get_by_role("link", name="Undo").click()
    expect(page.locator("#copies")).to_contain_text("rm notes/*")
    page.get_by_role("link", name=NAME).click()
    page.get_by_role("row", name=NAME).get_by_role("button", name="Restore").click()
    expect(page.get_by_role("dialog")).to_contain_text(NAME)
    page.get_by_role("dialog").get_by_role("button", name="Restore").click()
    expect(page.locator("#toast")).to_contain_text(f"Restored notes/{NAME}")
    assert [path.name for path in Path("notes").iterdir()] == [NAME]
    assert Axe().run(page).violations_count == 0

    page.get_by_role("navigation", name="Pages").get_by_role("link", name="Undo").click()
    page.locator(f"#{lost['id']}").get_by_role("button", name="Restore").click()
    expect(page.get_by_role("dialog")).to_contain_text(f"notes/{NAME}, notes/other.txt")
    page.get_by_role("dialog").get_by_role("button", name="Restore").click()
    expect(page.locator("#copies")).to_contain_text(f"restore of {lost['id']}")
    assert Path("notes/other.txt").read_text() == "other.txt"
    assert Axe().run(page).violations_count == 0


@sqlite_only
def test_the_routes_mirror_the_commands(lost, as_):
    client = as_("approver")
    assert client.get("/api/undo", params={"run": lost["run"]}).json() == [lost]
    assert client.post(f"/api/undo/{lost['id']}/restore", json={"paths": ["none"]}).status_code == 400
    assert client.delete(f"/api/undo/{lost['id']}").json() == lost
    assert client.get(f"/api/undo/{lost['id']}").status_code == 404
