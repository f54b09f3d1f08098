"""The manual's examples run as they are written, page by page, in an empty project."""

import os
import re
import subprocess
import sys

import pytest

from stayhand import Project
from tests.support import BIN, PATIENCE, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))  # which test_tutorials.py follows
BLOCK = re.compile(r"^(<!-- not run -->\n+)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?://)([^)#]*)(?:#([^)]*))?\)")


def blocks(page):
    return [(kind, text, not marked) for marked, kind, text in BLOCK.findall(page.read_text())]


def has_examples(page):
    return any(kind in ("python", "toml", "sh") for kind, _, _ in blocks(page))


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, folder):
    """A TOML block replaces the config. Each Python or shell block runs in a process of its own."""
    environment = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    programs = {"python": [sys.executable, "-c"], "sh": ["bash", "-euo", "pipefail", "-c"]}
    for kind, text, runs in blocks(page):
        if kind == "toml" and runs:
            (folder / "stayhand.toml").write_text(text)
            Project(folder).config()
        elif kind in programs and runs:
            options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": PATIENCE}
            done = subprocess.run([*programs[kind], text], env=environment, **options)
            assert done.returncode == 0, f"{text}\n{done.stdout}\n{done.stderr}"
        elif kind == "python":
            compile(text, page.name, "exec", flags=0x2000)  # top-level `await` is allowed


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES + TUTORIALS, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in LINK.findall(BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    linked = {ROOT / path for path, _ in LINK.findall(PAGES[0].read_text())}

    assert {*PAGES[1:], *TUTORIALS} - linked == set()
