"""The task board, the limits and the config of a project that is on a server."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from stayhand.core.config import Config
from stayhand.core.errors import RefusedError, StayhandError
from stayhand.core.ids import ordered_id
from stayhand.record.actors import Actor
from stayhand.remote.client import Client

_CONFIG_SECONDS = 5


class RemotePart:
    """Stands in for `Board` or `Limits`, whose methods take and return JSON."""

    def __init__(self, client: Client, name: str, actor: Callable[[], Actor]) -> None:
        self._client, self._name, self._actor = client, name, actor

    def __getattr__(self, method: str) -> Callable[..., object]:
        if method.startswith("_"):
            raise AttributeError(method)
        return partial(self._ask, method)

    def _ask(self, method: str, /, *args: object, actor: Actor | None = None, **options: object) -> object:
        actor = actor or self._actor()
        body = {
            "id": ordered_id("msg"),
            "args": args,
            "options": options,
            "run": actor.run,
            "asAgent": actor.which is not None,
        }
        try:
            return self._client.ask(f"{self._name}/{method}", body)
        except RefusedError as error:
            if error.code == "GUARD_EXCEEDED":
                from stayhand.tasks.limits.rules import GuardExceededError

                raise GuardExceededError(error.message) from None
            raise


class RemoteConfig:
    """Call it for what the server's config says of tools and trust. A file on this machine is never read."""

    def __init__(self, client: Callable[[], Client]) -> None:
        self._client = client
        self._config = Config()
        self._fresh_until = 0.0

    def __call__(self) -> Config:
        if time.monotonic() >= self._fresh_until:
            with suppress(StayhandError):  # the gate is about to meet the same fault, and refuses the call
                self._config = Config(self._client().ask_once("config", b"{}"))
                self._fresh_until = time.monotonic() + _CONFIG_SECONDS
        return self._config
