import json
import os
import shutil
from contextlib import ExitStack

import pytest

from stayhand.doors.web.server import in_background
from tests.web.support import AGENT, client

# The headless shell is the same engine. The whole browser also builds a window, unseen, for each profile.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


@pytest.fixture
def server(project):
    with in_background(project) as serving:
        yield serving


@pytest.fixture
def as_(project, server):
    """An HTTP client with a new token of a role, or of an agent: `as_("viewer")`, `as_("agent", "billing")`."""
    with ExitStack() as clients:

        def connect(role, name=None):
            terms = {"agent": True} if role == "agent" else {"role": role}
            token = project.tokens.create(name or f"the-{role}", **terms)["token"]
            return clients.enter_context(client(server.url, token))

        yield connect


@pytest.fixture
def nobody(server):
    with client(server.url) as anonymous:
        yield anonymous


@pytest.fixture
def agent(spawn):
    """A real process that makes one guarded call and waits for its answer."""
    return lambda tool="pay", args=None, **options: spawn(
        AGENT, tool, json.dumps({"amount": 10} if args is None else args), json.dumps(options)
    )


# Not for the session: Playwright keeps an event loop running in this thread, and other tests start their own.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    chromium = next(filter(None, map(shutil.which, BROWSERS)), None)
    if chromium is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is not installed")
    expect.set_options(timeout=45_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Open an address in a new browser profile. A script's error or a broken policy fails the test."""
    contexts, faults = [], []

    def open_page(url, **options):
        # Without motion, as a button that is fading in has too little contrast for an audit.
        usual = {"viewport": {"width": 1280, "height": 1400}, "reduced_motion": "reduce"}
        contexts.append(browser.new_context(**usual | options))
        contexts[-1].set_default_timeout(45_000)
        contexts[-1].on("weberror", lambda fault: faults.append(fault.error))
        contexts[-1].on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page = contexts[-1].new_page()
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(server, visit):
    """The Approvals page, signed in by the one-time link."""
    return visit(server.link())
