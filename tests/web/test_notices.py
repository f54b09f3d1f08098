"""Notices reach a webhook, a command and the desktop with no server running, and never hold up a call."""

import hmac
import json
import os
import queue
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support import until
from tests.web.support import ask, lose, sqlite_only

pytestmark = sqlite_only


@pytest.fixture
def webhook():
    """A receiver that replies with each of its `statuses` and then 200, once it is `released`."""

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.released.wait()
            server.received.put((self.headers, body))
            self.send_response(server.statuses.pop(0) if server.statuses else 200)
            self.end_headers()

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.received, server.statuses, server.released = queue.Queue(), [], threading.Event()
        server.released.set()
        server.url = f"http://127.0.0.1:{server.server_port}/hook-secret"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


def home():
    return Path(os.environ["STAYHAND_HOME"])


def text_of(path):
    return path.read_text() if path.exists() else ""


def signed_with(secret, headers, body):
    return headers["X-Stayhand-Signature"] == f"sha256={hmac.new(secret, body, 'sha256').hexdigest()}"


def test_a_webhook_hears_of_requests_answers_and_unknown_outcomes(project, configure, webhook, monkeypatch):
    monkeypatch.setenv("HOOK_KEY", "s3cret")
    configure(f'[notify]\nwebhook = "{webhook.url}"\nsecret_env = "HOOK_KEY"\nlink = "https://s.example/"\n')
    op = lose(project, "<!channel> & pay", {"iban": "DE89370400"}, ask=True)
    heard = [webhook.received.get(timeout=60) for _ in range(3)]
    assert all(signed_with(b"s3cret", *each) and b"DE89370400" not in each[1] for each in heard)
    opened, answered, unknown = (json.loads(body) for _, body in heard)
    link = f"https://s.example/approvals/{opened['id']}"
    assert opened["text"] == f"billing asks to call &lt;!channel&gt; &amp; pay. <{link}|Open in Stayhand>"
    assert (answered["event"], answered["state"], answered["run"], answered["link"]) == (
        "request.answered",
        "approved",
        "run-1",
        link,
    )
    assert unknown["link"] == f"https://s.example/operations/{op}"


def test_the_next_run_announces_a_write_whose_process_died(project, configure, webhook, spawn):
    configure(f'[notify]\nwebhook = "{webhook.url}"\n[[rule]]\ndecision = "allow"')
    spawn("import os, stayhand; stayhand.Project().tool(lambda: os._exit(1), name='pay')()").wait()

    with project.run(agent="billing"):
        notice = json.loads(webhook.received.get(timeout=60)[1])

    assert (notice["event"], notice["tool"]) == ("call.unknown", "pay")


def test_a_process_ends_without_waiting_and_its_notice_is_still_delivered(project, configure, webhook, agent):
    configure(f'[notify]\nwebhook = "{webhook.url}"\n')
    webhook.released.clear()
    webhook.statuses = [503]
    assert agent(wait=False).communicate(timeout=60)[0].startswith("PENDING")
    webhook.released.set()
    first, second = webhook.received.get(timeout=60), webhook.received.get(timeout=60)
    assert first[1] == second[1]
    assert signed_with((home() / "webhook-secret").read_bytes(), *second)


def test_a_command_gets_each_notice_of_a_burst_as_data(project, configure, tmp_path):
    heard = tmp_path / "heard"
    configure(f"""[notify]\ncommand = 'cat >> "{heard}"; echo "$STAYHAND_NOTICE_TEXT" >> "{heard}.text"'\n""")
    tool = f"$(touch {tmp_path}/ran)"
    ids = [ask(project, tool, {"n": number}) for number in range(30)]
    until(lambda: text_of(tmp_path / "heard.text").count(tool) == 30)
    assert [json.loads(line)["id"] for line in heard.read_text().splitlines()] == ids
    assert not (tmp_path / "ran").exists()


def test_the_desktop_is_told_when_the_environment_asks(project, agent, tmp_path, monkeypatch):
    notifier = tmp_path / ("osascript" if sys.platform == "darwin" else "notify-send")
    notifier.write_text(f'#!/bin/sh\necho "$@" > "{tmp_path}/shown"\n')
    notifier.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("STAYHAND_NOTIFY_DESKTOP", "1")
    agent(wait=False)
    assert "billing asks to call pay." in until(lambda: text_of(tmp_path / "shown"))


def test_a_failing_notice_is_logged_and_decides_nothing(project, configure, webhook):
    configure(f'[notify]\nwebhook = "{webhook.url}"\ncommand = ["no-such-program"]\n')
    webhook.statuses = [404]
    id = ask(project)
    until(lambda: text_of(home() / "notices.log").count(id) == 2)
    log = text_of(home() / "notices.log")
    assert "HTTP 404" in log and "cannot run no-such-program" in log and "hook-secret" not in log
    assert project.approvals.show(id)["state"] == "open"
