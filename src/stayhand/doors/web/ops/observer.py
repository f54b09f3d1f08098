"""One line of JSON for each request, and its count in the metrics.

A line is made of our own words and of names. It has no path, query, header or body, and of an exception only
its class and where it was raised, since any of those may hold a payload or a secret.
"""

from __future__ import annotations

import json
import logging
import os
import time
import traceback
from contextlib import suppress

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stayhand.core.ids import iso
from stayhand.core.values import Json
from stayhand.doors.web.ops.metrics import Metrics

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
log = logging.getLogger("stayhand.serve")


class Observer:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, state = time.perf_counter(), scope.setdefault("state", {})
        entry: Json = {"status": 499}  # the caller left before any answer

        async def send_watched(message: Message) -> None:
            if message["type"] == "http.response.start":
                entry["status"] = message["status"]
            elif entry["status"] >= 400:
                with suppress(ValueError, KeyError, TypeError):
                    entry["code"] = json.loads(message["body"])["error"]["code"]
            await send(message)

        try:
            await self._app(scope, receive, send_watched)
        except Exception:
            entry["status"] = 500
            raise
        finally:
            entry |= {
                "method": scope["method"] if scope["method"] in _METHODS else "other",
                "route": getattr(scope.get("route"), "path", "none"),
                "ms": round((time.perf_counter() - began) * 1000, 2),
                "address": (scope.get("client") or [None])[0],
                **state.get("noted", {}),
            }
            if holder := state.get("holder"):
                entry |= {"who": holder.who, "which": holder.actor.which, "role": holder.role}
            self._metrics.count(entry)
            log.log(
                logging.ERROR if entry["status"] >= 500 else logging.INFO, "request", extra={"fields": entry}
            )


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": iso(int(record.created * 1000)),
            "level": record.levelname.lower(),
            "event": str(record.msg).strip().partition("\n")[0],  # without its arguments
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            frames = traceback.extract_tb(error.__traceback__)[-5:]
            line |= {
                "error": type(error).__name__,
                "at": [f"{os.path.basename(frame.filename)}:{frame.lineno}" for frame in frames],
            }
        return json.dumps(line)


def log_to_stderr(every_request: bool) -> None:
    """Send this process's log, the web server's included, to standard error. Faults are always logged."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    logging.getLogger().addHandler(handler)
    log.setLevel(logging.INFO if every_request else logging.WARNING)
