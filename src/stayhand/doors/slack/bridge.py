"""Posting requests to a channel, keeping their messages true, and taking the answers.

Nothing waits for Slack. One thread compares the inbox with the messages that were posted, and makes up the
difference, so an outage or a restart loses nothing. Several servers may do so at once.
"""

import json
import logging
import threading
from collections import Counter
from collections.abc import Callable

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.client import BaseSocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from stayhand.core.errors import ForbiddenError, RefusedError, StayhandError
from stayhand.core.ids import now_ms
from stayhand.core.values import Json
from stayhand.doors.slack import message
from stayhand.inbox.views import RequestView
from stayhand.project import Project
from stayhand.record.actors import Actor
from stayhand.store.base import Row

_TIMEOUT_SECONDS, _LONGEST_PAUSE_SECONDS = 10, 60
_CLAIM_MS = 60_000  # after this, a server that began to post is taken to have died
_GONE = ("message_not_found", "cant_update_message", "edit_window_closed", "channel_not_found", "is_inactive")
_MESSAGE = "slack_messages WHERE project = ? AND request = ?"
log = logging.getLogger("stayhand.serve")


class Bridge:
    def __init__(self, project: Project, url: str, bot_token: str, app_token: str, api_url: str) -> None:
        self._project, self._url = project, url
        self._closed, self._news = threading.Event(), threading.Event()
        self._failures: Counter[str] = Counter()
        silent = logging.Logger("slack_sdk", logging.CRITICAL)  # its lines quote messages and addresses
        self._web = WebClient(bot_token, api_url or WebClient.BASE_URL, _TIMEOUT_SECONDS, logger=silent)
        self._socket = SocketModeClient(app_token, silent, self._web, concurrency=2)
        self._socket.socket_mode_request_listeners.append(self._hear)
        # Once it has connected, the SDK reconnects by itself.
        for work in (lambda: self._persist(self._socket.connect), self._follow):
            threading.Thread(target=work, name="stayhand-slack", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._news.set()
        threading.Thread(target=self._socket.close, daemon=True).start()  # it waits for Slack

    def _persist(self, attempt: Callable[[], object]) -> None:
        pause = 1
        while not self._closed.is_set():
            try:
                attempt()
                return
            except Exception as error:
                self._closed.wait(max(pause, _complain(error)))
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _follow(self) -> None:
        with self._project.feed.listen(None, self._news.set):
            while not self._closed.is_set():
                self._news.clear()
                self._persist(self._catch_up)
                self._news.wait(_CLAIM_MS / 1000)

    def _catch_up(self) -> None:
        with self._project.store.read() as tx:
            posted = tx.all(
                "SELECT id, state, r.answers AS given, m.answers FROM slack_messages m"
                " JOIN requests r ON r.project = m.project AND id = request WHERE m.project = ?",
                (tx.project,),
            )
            unposted = tx.all(
                "SELECT id FROM requests r WHERE project = ? AND state = 'open' AND NOT EXISTS (SELECT 1 FROM"
                " slack_messages WHERE project = r.project AND request = id AND ts IS NOT NULL) ORDER BY seq",
                (tx.project,),
            )
        stale = (
            row for row in posted if row["state"] != "open" or len(json.loads(row["given"])) != row["answers"]
        )
        due = {row["id"]: self._update for row in stale} | {row["id"]: self._post for row in unposted}
        # One that Slack keeps refusing goes last, and so holds up no other.
        for id in sorted(due, key=self._failures.__getitem__):
            self._failures[id] += 1
            due[id](self._project.approvals.show(id, actor=Actor()))
            del self._failures[id]

    def _post(self, request: RequestView) -> None:
        store, id = self._project.store, request["id"]
        if request["state"] != "open" or not (channel := self._project.config().slack.get("channel")):
            return
        shown = message.arguments(request)
        with store.write(durable=False) as tx:
            tx.run(
                f"DELETE FROM {_MESSAGE} AND ts IS NULL AND claimed_at < ?",
                (tx.project, id, tx.now - _CLAIM_MS),
            )
            if not tx.changed(
                "INSERT INTO slack_messages (project, request, channel, claimed_at, answers, arguments)"
                " VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                (tx.project, id, channel, tx.now, len(request["answers"]), shown),
            ):
                return
        try:
            fields = self._compose(request, shown)
            posted = self._web.chat_postMessage(channel=channel, mrkdwn=False, unfurl_links=False, **fields)
        except Exception:
            self._forget(id)
            raise
        self._note(id, "channel = ?, ts = ?", posted["channel"], posted["ts"])

    def _update(self, request: RequestView) -> None:
        if (posted := self._posted(request["id"])) is None:
            return
        if posted["ts"] is None and now_ms() - posted["claimed_at"] < _CLAIM_MS:
            return  # the server that is posting it will come back to it
        if posted["ts"]:
            fields = self._compose(request, posted["arguments"])
            try:
                self._web.chat_update(channel=posted["channel"], ts=posted["ts"], **fields)
            except SlackApiError as error:
                if error.response.get("error") not in _GONE:
                    raise
        if request["state"] == "open":
            self._note(request["id"], "answers = ?", len(request["answers"]))
        else:
            self._forget(request["id"])

    def _compose(self, request: RequestView, shown: str) -> Json:
        site = self._project.config().notify.get("link", self._url).rstrip("/")
        return message.compose(request, shown, f"{site}/approvals/{request['id']}")

    def _posted(self, id: str) -> Row | None:
        with self._project.store.read() as tx:
            return tx.one(f"SELECT * FROM {_MESSAGE}", (tx.project, id))

    def _note(self, id: str, assignments: str, *values: object) -> None:
        with self._project.store.write(durable=False) as tx:
            sql = f"UPDATE slack_messages SET {assignments} WHERE project = ? AND request = ?"
            tx.run(sql, (*values, tx.project, id))

    def _forget(self, id: str) -> None:
        with self._project.store.write(durable=False) as tx:
            tx.run(f"DELETE FROM {_MESSAGE}", (tx.project, id))

    def _hear(self, socket: BaseSocketModeClient, envelope: SocketModeRequest) -> None:
        try:
            socket.send_socket_mode_response({"envelope_id": envelope.envelope_id})
            if envelope.type == "interactive" and envelope.payload["type"] == "block_actions":
                self._click(envelope.payload)
        except Exception as error:
            _complain(error)

    def _click(self, click: Json) -> None:
        action, user, place = click["actions"][0], click["user"]["id"], click["container"]
        if action["action_id"] not in message.ANSWERS:
            return
        try:
            actor = self._actor(user)
            request = self._project.approvals.show(action["value"], actor=actor)
            if request["state"] == "open":  # otherwise the answer's own refusal says who came first
                self._require_seen(request, action["action_id"], place["channel_id"], place["message_ts"])
            self._project.approvals.answer(request["id"], action["action_id"], actor=actor)
        except StayhandError as error:
            self._web.chat_postEphemeral(
                channel=place["channel_id"], user=user, **message.notice(error.message)
            )

    def _actor(self, user: str) -> Actor:
        name = self._project.config().slack.get("people", {}).get(user)
        if name is None:
            raise ForbiddenError(
                "PERSON_REQUIRED",
                f"You may not answer here. Ask an admin to add {user} to `people` in [slack].",
            )
        return self._project.tokens.person(name)

    def _require_seen(self, request: RequestView, answer: str, channel: str, ts: str) -> None:
        posted = self._posted(request["id"])
        if posted is None or (posted["channel"], posted["ts"]) != (channel, ts):
            raise RefusedError("NOT_OFFERED", "This is not the request's own message. Answer it in Stayhand.")
        if answer != "deny" and not message.shows_all(request, posted["arguments"]):
            raise RefusedError("NOT_OFFERED", "Not all of it is shown here. Approve it in Stayhand.")


def _complain(error: Exception) -> int:
    """Log Slack's code for a fault, or its class. Returns how many seconds Slack asks to be left alone."""
    why, headers = type(error).__name__, {}
    if isinstance(error, SlackApiError) and hasattr(error.response, "headers"):
        why, headers = error.response.get("error", why), error.response.headers
    log.warning("slack", extra={"fields": {"error": why}})
    asked = next((value for name, value in headers.items() if name.lower() == "retry-after"), "")
    return int(asked) if asked.isdecimal() else 0
