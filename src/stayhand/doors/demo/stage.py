"""The demo's temporary project, its narration, and the person who answers."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
import textwrap
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import TypeVar, cast

from stayhand.core.values import Json
from stayhand.doors.cli import cards
from stayhand.doors.cli.approvals import answered
from stayhand.doors.cli.base import say
from stayhand.doors.cli.watch import Watch
from stayhand.inbox.views import RequestView
from stayhand.project import Project

T = TypeVar("T")
AGENT = "billing"


@contextmanager
def temporary_project() -> Iterator[Project]:
    """With a home of its own, and none of the user's Stayhand or git settings."""
    environment, folder = dict(os.environ), os.getcwd()
    with tempfile.TemporaryDirectory(prefix="stayhand-demo-", ignore_cleanup_errors=True) as top:
        root = os.path.join(top, "shop")
        os.mkdir(root)
        for name in environment:
            if name.startswith(("STAYHAND_", "GIT_", "GEMINI_CLI", "CURSOR_AGENT")):
                del os.environ[name]
        os.environ.update(STAYHAND_HOME=os.path.join(top, "home"), STAYHAND_USER="you")
        os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
        os.chdir(root)
        try:
            with open("stayhand.toml", "w", encoding="utf-8") as config:
                config.write('[limits]\nmode = "enforce"\nmax_pending = 3\n')
            with Project(root) as project:
                yield project
        finally:
            os.chdir(folder)
            os.environ.clear()
            os.environ.update(environment)


class Stage:
    """`watch` asks the user. Without one, each question gets the answer that its scene suggests."""

    def __init__(self, project: Project, watch: Watch | None) -> None:
        self.project = project
        self.agent = project.actor(AGENT)
        self.has_git = shutil.which("git") is not None
        self.log: list[Json] = []
        self._watch = watch
        self._scenes = 0

    def scene(self, title: str) -> None:
        self._scenes += 1
        say(f"\n{self._scenes}. {title}", bold=True)

    def tell(self, text: str, colour: str | None = None) -> None:
        for line in text.splitlines():
            say(
                textwrap.fill(
                    line, 100, initial_indent="   ", subsequent_indent="   ", break_on_hyphens=False
                ),
                fg=colour,
            )

    def show(self, step: str, outcome: object, text: object = None) -> None:
        """Print what really came back, and keep it for `--json`."""
        self.log.append({"step": step, "outcome": outcome})
        self.tell(f"-> {outcome if text is None else text}", "cyan")

    def skip(self, step: str, lacking: str) -> None:
        self.show(step, "skipped", f"Skipped: {lacking} is not installed. `make demo` brings it along.")

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            with open(os.path.join(self.project.root, name), "w", encoding="utf-8") as file:
                file.write(text)

    def git(self, *args: str) -> str:
        command = ["git", "-C", self.project.root, *args]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def attend(self, work: Callable[[], T], suggestion: str) -> T:
        """Let the agent work, while the person answers whatever it waits on."""
        result: Future[T] = Future()

        def run() -> None:
            try:
                result.set_result(work())
            except BaseException as error:
                result.set_exception(error)

        # A daemon, so that a user who quits is not held by a call that waits for them.
        threading.Thread(target=run, daemon=True).start()
        while not wait([result], timeout=0.05).done:
            for request in self.project.approvals.list():
                if request["status"] == "alive":
                    self.decide(request, suggestion)
        return result.result()

    def decide(self, item: RequestView | Json, suggestion: str) -> None:
        """Put a request or an unknown outcome to the person. `suggestion` is once, deny or happened."""
        if self._watch:
            say(
                f"\n   It waits for you. Answer in the dashboard, or here (we suggest: {suggestion}).",
                fg="yellow",
            )
            while not self._watch.ask(item):
                pass
        elif "outcome" in item:
            say()
            cards.operation(cast(Json, item))
            say("\nThe demo answers by itself: it happened.", fg="yellow")
            self.project.operations.resolve(item["id"], happened=True)
        else:
            say()
            cards.request(cast(RequestView, item))
            say(f"\nThe demo answers by itself: {suggestion}.", fg="yellow")
            answered(self.project.approvals.answer(item["id"], suggestion))
        say()
