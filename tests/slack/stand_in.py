"""Slack on the loopback interface: the Web API methods that Stayhand calls, and Socket Mode.

It follows docs.slack.dev: `apps.connections.open` gives a WebSocket address, which says `hello`, then sends
envelopes that the app must acknowledge. A refusal is HTTP 200 with `ok: false`, and a rate limit is HTTP 429.
"""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl

from slack_sdk.models.blocks import Block
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.support import until

BOT_TOKEN, APP_TOKEN, CHANNEL = "xoxb-bot", "xapp-app", "C0123456789"


class Slack:
    def __init__(self):
        self.messages, self.ephemeral, self.acknowledged, self.sockets = {}, [], set(), []
        self.fault = None  # a status and a body, for every method
        self.refusals = 0
        self._numbers = count(1)
        slack = self

        class Api(BaseHTTPRequestHandler):
            def do_POST(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                fields = json.loads(sent) if "json" in self.headers["Content-Type"] else dict(parse_qsl(sent))
                token = self.headers["Authorization"].removeprefix("Bearer ")
                status, reply = slack.fault or (
                    200,
                    slack._call(self.path.removeprefix("/api/"), token, fields),
                )
                slack.refusals += not reply["ok"]
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                if status == 429:
                    self.send_header("Retry-After", "1")
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            def log_message(self, *_):
                pass

        self._api = ThreadingHTTPServer(("127.0.0.1", 0), Api)
        self._socket_mode = serve(self._connected, "127.0.0.1", 0, close_timeout=0.1)
        self.url = f"http://127.0.0.1:{self._api.server_port}/api/"
        threading.Thread(target=self._api.serve_forever, args=(0.02,), daemon=True).start()
        threading.Thread(target=self._socket_mode.serve_forever, daemon=True).start()

    def close(self):
        self._api.shutdown()
        self._api.server_close()
        self._socket_mode.shutdown()

    def _call(self, method, token, fields):
        if token != (APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN):
            return {"ok": False, "error": "invalid_auth"}
        if method == "apps.connections.open":
            return {
                "ok": True,
                "url": f"ws://127.0.0.1:{self._socket_mode.socket.getsockname()[1]}/link/?ticket=1",
            }
        if fields["channel"] != CHANNEL:
            return {"ok": False, "error": "channel_not_found"}
        if method == "chat.postEphemeral":
            self.ephemeral.append((fields["user"], fields["text"]))
            return {"ok": True}
        for block in Block.parse_all(fields["blocks"]):
            block.validate_json()  # the documented limits
        if method == "chat.update" and fields["ts"] not in self.messages:
            return {"ok": False, "error": "message_not_found"}
        ts = fields["ts"] if method == "chat.update" else f"1766000000.{next(self._numbers):06}"
        self.messages[ts] = fields
        return {"ok": True, "channel": CHANNEL, "ts": ts}

    def _connected(self, socket):
        socket.send(json.dumps({"type": "hello", "num_connections": 1}))
        self.sockets.append(socket)
        with suppress(ConnectionClosed):
            for line in socket:
                self.acknowledged.add(json.loads(line)["envelope_id"])
        self.sockets.remove(socket)

    def about(self, request):
        """The `ts` of each message about a request."""
        return [ts for ts, fields in list(self.messages.items()) if request in json.dumps(fields["blocks"])]

    def buttons(self, ts):
        return {each["text"]["text"]: each for each in self.messages[ts]["blocks"][-1]["elements"]}

    def says(self, ts, words):
        return json.dumps(words)[1:-1] in json.dumps(self.messages[ts]["blocks"])

    def click(self, user, ts, button):
        """Press a button, as it was drawn, and wait for the app's acknowledgement."""
        payload = {
            "type": "block_actions",
            "user": {"id": user, "username": "dana", "team_id": "T0123456789"},
            "container": {"type": "message", "message_ts": ts, "channel_id": CHANNEL, "is_ephemeral": False},
            "channel": {"id": CHANNEL},
            "actions": [{key: button[key] for key in button.keys() & {"type", "action_id", "value"}}],
        }
        id = f"envelope-{next(self._numbers)}"
        until(lambda: self.sockets)[-1].send(
            json.dumps({"envelope_id": id, "type": "interactive", "payload": payload})
        )
        until(lambda: id in self.acknowledged)
