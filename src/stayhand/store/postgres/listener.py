"""Hearing a project's writers on any machine, by LISTEN and NOTIFY. Where that fails, listeners poll."""

from __future__ import annotations

import os
import threading
import time
from contextlib import suppress

import psycopg

from stayhand.store.postgres.connections import Database

POLL_SECONDS = 1.0  # a connection can die without a sign
DEAF_POLL_SECONDS = 0.25
_LINGER_SECONDS = 3


def channel(project: str) -> str:
    return '"stayhand_{}"'.format(project.replace('"', ""))


class Listener:
    """Its thread reads the connection for as long as anyone pauses: unread, PostgreSQL's queue would fill."""

    def __init__(self, database: Database, project: str) -> None:
        self._database = database
        self._channel = channel(project)
        self._pid = 0
        self._pooled = False

    def pause(self) -> None:
        if self._pid != os.getpid():  # the first use, here or in a forked child
            self._pid, self._rung, self._listening = os.getpid(), threading.Event(), False
            self._thread: threading.Thread | None = None
        self._wanted_until = time.monotonic() + _LINGER_SECONDS
        if not (self._pooled or (self._thread and self._thread.is_alive())):
            self._thread = threading.Thread(target=self._listen, name="stayhand-listener", daemon=True)
            self._thread.start()
        self._rung.wait(POLL_SECONDS if self._listening else DEAF_POLL_SECONDS)
        self._rung.clear()

    def _listen(self) -> None:
        with suppress(psycopg.Error), self._database.connect() as db:
            if db.pooled:
                self._pooled = True
                return
            db.execute(f"LISTEN {self._channel}")
            self._listening = True
            self._rung.set()  # for whatever was written while nobody listened
            while time.monotonic() < self._wanted_until:
                for _ in db.notifies(timeout=POLL_SECONDS):
                    self._rung.set()
        self._listening = False
        time.sleep(POLL_SECONDS)  # so that a server which is down is not tried again at every pause
