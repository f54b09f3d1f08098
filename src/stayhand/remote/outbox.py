"""What the server must hear, kept on disk until it has.

A result that was never labelled would let the next call look harmless, and a hook's process is gone by then.
So the outbox belongs to the token, outlives the process, and is emptied before any call is judged.
"""

from __future__ import annotations

import os
import threading
import time
from contextlib import suppress

from stayhand.core.errors import StayhandError, StoreError
from stayhand.core.hashes import sha256
from stayhand.core.places import write_private
from stayhand.remote.client import PASSING, Client

RETRY_SECONDS = 1.0
# The server will never take it from this token. After any other refusal it is still owed.
_FINAL = ("BAD_INPUT", "NOT_YOURS", "REVOKED_KEY", "BAD_TOKEN", "TOKEN_REQUIRED", "AGENT_TOKEN_REQUIRED")


class Outbox:
    def __init__(self, client: Client, home: str) -> None:
        self._client = client
        owner = sha256(f"{client.url} {client.token}".encode()).hexdigest()[:24]
        self._folder = os.path.join(home, "outbox", owner)
        self._unwritten: list[tuple[str, bytes]] = []
        self._courier: threading.Thread | None = None

    def send(self, method: str, data: bytes) -> None:
        """Deliver it now, after whatever is waiting, or else keep it. Only a final refusal is raised."""
        try:
            self.flush()
            self._client.ask(method, data)
        except StayhandError as error:
            if error.code in _FINAL:
                raise
            self.keep(method, data)

    def keep(self, method: str, data: bytes) -> None:
        name = f"{time.time_ns():020d}-{os.urandom(4).hex()}.request"
        try:
            write_private(os.path.join(self._folder, name), f"{method}\n".encode() + data)
        except OSError as error:
            self._unwritten.append((method, data))
            raise StoreError(
                "STORE_UNAVAILABLE",
                f"The server is out of reach, and {self._folder} cannot be written ({error.strerror}). "
                "Set STAYHAND_HOME to a folder that you can write to.",
            ) from None
        finally:
            if self._courier is None or not self._courier.is_alive():
                self._courier = threading.Thread(
                    target=self._keep_trying, name="stayhand-outbox", daemon=True
                )
                self._courier.start()

    def flush(self) -> None:
        """Deliver all that waits, oldest first. Processes may race here, since each may be repeated."""
        for name in self._waiting():
            path = os.path.join(self._folder, name)
            with suppress(FileNotFoundError):
                with open(path, "rb") as file:
                    method, data = file.readline().decode().strip(), file.read()
                self._deliver(method, data)
                os.unlink(path)
        for each in list(self._unwritten):
            self._deliver(*each)
            with suppress(ValueError):
                self._unwritten.remove(each)

    def _waiting(self) -> list[str]:
        try:
            return sorted(name for name in os.listdir(self._folder) if name.endswith(".request"))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def _deliver(self, method: str, data: bytes) -> None:
        try:
            self._client.ask(method, data)
        except StayhandError as error:
            if error.code in PASSING:
                raise
            if error.code not in _FINAL:
                raise StoreError(
                    error.code, f"{error.message} An earlier report waits in {self._folder}."
                ) from None

    def _keep_trying(self) -> None:
        while self._unwritten or self._waiting():
            time.sleep(RETRY_SECONDS)
            try:
                self.flush()
            except StayhandError as error:
                if error.code not in PASSING:  # the next call meets it too, and can say so
                    return
