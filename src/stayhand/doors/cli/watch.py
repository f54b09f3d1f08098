"""The live terminal inbox. It shows one question at a time, so a key never answers one that was not read."""

from __future__ import annotations

import json
import queue
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self, cast

import click

from stayhand.core.errors import StayhandError, StoreError
from stayhand.core.values import Json
from stayhand.doors.cli import cards
from stayhand.doors.cli.base import say, wants_json
from stayhand.inbox.views import RequestView
from stayhand.project import Project

_LOOK_SECONDS = 2  # a process that dies notifies nobody
_NEWS, _END = object(), object()
# What is typed -> the offer that it needs, and its label.
_REQUEST_KEYS = {
    "o": ("once", "approve [o]nce"),
    "a": ("always", "[a]lways"),
    "l": ("like", "calls [l]ike this"),
    "d": ("deny", "[d]eny"),
}
_SPANS = {"r": "run", "h": "hour", "f": "forever"}


class _SettledElsewhereError(Exception):
    pass


class Watch:
    """Enter it to start listening. Quitting raises `EOFError`."""

    def __init__(self, project: Project, answered: Callable[[RequestView], None]) -> None:
        self._project, self._answered = project, answered
        self._heard: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._passed: set[str] = set()
        self._listening = project.feed.listen(None, lambda: self._heard.put(_NEWS))

    def __enter__(self) -> Self:
        if sys.stdin.isatty():
            self._project.keys.require_person("answer a request")  # while a passphrase can be asked for
            threading.Thread(target=self._read_keyboard, daemon=True).start()
        self._listening.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._listening.__exit__(None, None, None)

    def run(self) -> None:
        with suppress(KeyboardInterrupt, EOFError), self:
            if sys.stdin.isatty() and not wants_json():
                self._answer_each()
            else:
                self._print_each()

    def _read_keyboard(self) -> None:
        # Unbuffered, since a daemon thread that holds the buffer's lock would abort the interpreter's exit.
        with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keyboard:
            for line in keyboard:
                self._heard.put(line.decode(errors="replace").strip())
        self._heard.put(_END)

    def _hear(self) -> str | None:
        """A typed line, or None when it is time to look at the inbox again."""
        try:
            heard = self._heard.get(timeout=_LOOK_SECONDS)
        except queue.Empty:
            return None
        if heard is _END:
            raise EOFError
        return heard if isinstance(heard, str) else None

    def _waiting(self) -> list[RequestView | Json]:
        return [*self._project.approvals.list(), *self._project.operations.list(unknown=True, quiet=False)]

    def _fresh(self) -> list[RequestView | Json]:
        return [item for item in self._waiting() if item["id"] not in self._passed]

    def _print_each(self) -> None:
        while True:
            for item in self._fresh():
                self._passed.add(item["id"])
                if wants_json():
                    click.echo(json.dumps(item))
                else:
                    say(f"{item['id']}  {cards.name(item)}  {item['agent']}  {cards.one_line(item['args'])}")
            self._hear()

    def _answer_each(self) -> None:
        while True:
            if not self._fresh():
                say("\nNothing new waits for you. Watching; q and Enter leaves.", dim=True)
            while not (fresh := self._fresh()):
                if self._hear() == "q":
                    return
            self.ask(fresh[0], len(fresh) - 1)

    def ask(self, item: RequestView | Json, more: int = 0) -> bool:
        """Put one request or unknown outcome to the person. True if it no longer waits."""
        self._forget_typed()
        say("\n" + "─" * 72, dim=True)
        try:
            if "outcome" in item:
                self._settle(cast(Json, item), more)
            else:
                self._answer(cast(RequestView, item), more)
        except _SettledElsewhereError:
            say(f"\n{item['id']} was answered elsewhere.", fg="yellow")
        except StayhandError as error:
            say(f"{error.message} [{error.code}]", fg="red")
            if not isinstance(error, StoreError):
                self._passed.add(item["id"])
        return not self._waits(item["id"])

    def wait_for_enter(self, prompt: str) -> None:
        self._forget_typed()
        click.echo(prompt, nl=False)
        while self._hear() is None:
            pass

    def _waits(self, id: str) -> bool:
        return any(each["id"] == id for each in self._waiting())

    def _forget_typed(self) -> None:
        """What was typed before a question appeared was meant for another one."""
        with suppress(ImportError):
            import termios

            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        while not self._heard.empty():
            self._hear()

    def _line(self, id: str, prompt: str) -> str:
        click.echo(prompt, nl=False)
        while (typed := self._hear()) is None:
            if not self._waits(id):
                raise _SettledElsewhereError
        return typed

    def _choose(self, id: str, labels: dict[str, str], more: int = 0) -> str:
        """One of the labels' letters, or "s" for skip."""
        prompt = ", ".join([*labels.values(), "[s]kip", "[q]uit"]) + (f" ({more} more)" if more else "")
        while (typed := self._line(id, f"\n{prompt}: ").lower()) not in (*labels, "s", "q"):
            pass
        if typed == "q":
            raise EOFError
        return typed

    def _answer(self, view: RequestView, more: int) -> None:
        cards.request(view)
        approvals, id = self._project.approvals, view["id"]
        labels = {key: label for key, (offer, label) in _REQUEST_KEYS.items() if offer in view["offers"]}
        key = self._choose(id, labels, more)
        if key in "oa":
            self._answered(approvals.approve(id, always=key == "a"))
        elif key == "l":
            self._widen(view)
        elif key == "d":
            note = self._line(id, "A note for the agent (optional): ")
            if self._line(id, "A denial cannot be undone. Deny? [y/N]: ").lower() not in ("y", "yes"):
                return
            self._answered(approvals.deny(id, note))
        self._passed.add(id)

    def _widen(self, view: RequestView) -> None:
        id, scope = view["id"], None
        targets = ", ".join(cards.one_line(target["value"]) for target in view["targets"])
        say(f"Targets: {targets}" if targets else cards.scope(view["scopes"]["tool"]))
        labels = {"r": "for this [r]un", "h": "for an [h]our", "f": "[f]orever"}
        key = self._choose(id, labels | ({"c": "[c]hoose how far it reaches"} if view["scopes"] else {}))
        if key == "c":
            numbered = {str(place): name for place, name in enumerate(view["scopes"], 1)}
            for number, name in numbered.items():
                say(f"  {number}  {cards.scope(view['scopes'][name])}")
            scope = numbered.get(self._choose(id, {number: f"[{number}]" for number in numbered}))
            key = self._choose(id, labels) if scope else "s"
        if key in _SPANS:
            self._answered(self._project.approvals.approve(id, like=_SPANS[key], scope=scope))

    def _settle(self, view: Json, more: int) -> None:
        cards.operation(view)
        key = self._choose(view["id"], {"h": "it [h]appened", "n": "it did [n]ot happen"}, more)
        if key != "s":
            say(f"Settled as {self._project.operations.resolve(view['id'], key == 'h')['outcome']}.")
        self._passed.add(view["id"])
