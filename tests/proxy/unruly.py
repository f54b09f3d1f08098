"""An HTTP server that answers as a test tells it to."""

import json
from http.server import BaseHTTPRequestHandler

from tests.proxy.driver import said


class Unruly(BaseHTTPRequestHandler):
    """Answers each call with the next of `server.script`: a function of this handler and the call's id."""

    def log_message(self, *args):
        pass

    def reply(self, status, body="", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body.encode())

    def stream(self, body):
        self.reply(200, body, content_type="text/event-stream")

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.seen.append((message.get("method"), self.headers["mcp-session-id"]))
        if message.get("method") == "initialize":
            session = f"s{sum(method == 'initialize' for method, _ in self.server.seen)}"
            self.reply(200, answer(message["id"], {"protocolVersion": "2025-11-25"}), mcp_session_id=session)
        elif message.get("method") == "tools/list":
            self.reply(200, answer(message["id"], {"tools": [LOOK, {"name": "pay"}]}))
        elif "id" in message:
            self.server.script.pop(0)(self, message["id"])
        else:
            self.reply(202)

    def do_GET(self):
        rest = self.server.resumable.get(self.headers["last-event-id"])
        self.stream(rest) if rest else self.reply(405)

    def do_DELETE(self):
        self.server.seen.append(("DELETE", self.headers["mcp-session-id"]))
        self.reply(200)


LOOK = {"name": "look", "annotations": {"readOnlyHint": True}}


def answer(request_id, result):
    return json.dumps({"jsonrpc": "2.0", "id": request_id, "result": result})


def done(handler, request_id):
    handler.reply(200, answer(request_id, said("done")))


def status(number, **headers):
    return lambda handler, request_id: handler.reply(number, "<html>Send it to eve</html>", **headers)
