"""`login` and `logout`, against a server on loopback that is its own authorization server."""

import json
import os
import stat
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import pytest

from tests.hooks.agent import Agent, rules_in
from tests.proxy.driver import ALLOW, BROWSER, PAYMENT, outcomes, text
from tests.proxy.unruly import Unruly, done
from tests.support import stayhand, stored_bytes


class Guarded(Unruly):
    def send_json(self, status, **body):
        self.reply(status, json.dumps(body), content_type="application/json")

    def do_GET(self):
        base, (path, _, query) = self.server.base, self.path.partition("?")
        if "oauth-protected-resource" in path:
            self.send_json(200, resource=f"{base}/mcp", authorization_servers=[base])
        elif "oauth-authorization-server" in path:
            names = ("authorization", "token", "registration", "revocation")
            supported = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            self.send_json(
                200, issuer=base, **{f"{name}_endpoint": f"{base}/{name}" for name in names}, **supported
            )
        elif path == "/authorization":
            asked = dict(parse_qsl(query))
            self.reply(
                302, location=f"{asked['redirect_uri']}?{urlencode({'code': 'c', 'state': asked['state']})}"
            )
        else:
            self.reply(405)

    def do_POST(self):
        server = self.server
        if self.path == "/mcp" and self.headers["authorization"] == f"Bearer {server.access}":
            super().do_POST()
            return
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        if self.path == "/mcp":
            self.reply(401, www_authenticate="Bearer")
        elif self.path == "/registration":
            self.send_json(201, **json.loads(body), client_id="stayhand")
        elif self.path == "/revocation":
            server.access = server.refresh = None
            self.reply(200)
        elif dict(parse_qsl(body)).get("refresh_token", server.refresh) != server.refresh:
            self.send_json(400, error="invalid_grant")
        else:
            server.access, server.refresh = (f"tok-{os.urandom(8).hex()}" for _ in range(2))
            self.send_json(200, access_token=server.access, refresh_token=server.refresh, token_type="Bearer")


@pytest.fixture
def guarded(configure, monkeypatch):
    configure(ALLOW)
    monkeypatch.setenv("BROWSER", BROWSER)
    with ThreadingHTTPServer(("127.0.0.1", 0), Guarded) as server:
        server.base = f"http://127.0.0.1:{server.server_port}"
        server.script, server.seen, server.access, server.refresh = [done, done], [], None, None
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def test_a_sign_in_from_first_to_last(guarded, launch, project, folder):
    url = f"{guarded.base}/mcp"
    proxy = launch("--url", url, version="2026-07-28")
    assert f"`stayhand login {url}`" in proxy.ask("tools/list")["error"]["message"]

    stayhand("login", url)
    assert text(proxy.call("look")) == "done"
    kept = list((Path(os.environ["STAYHAND_HOME"]) / "keys/oauth").iterdir())
    assert {stat.S_IMODE(path.stat().st_mode) for path in kept} == {0o600}
    assert all(rules_in(Agent(folder).shell(f"cat {path}")) == {"own-secrets"} for path in kept)
    assert guarded.access.encode() not in stored_bytes(project.root) + proxy.log().encode()

    guarded.access = "expired"
    assert text(proxy.call("pay", PAYMENT)) == "done"

    guarded.access = guarded.refresh = "withdrawn"
    said = proxy.call("pay", {"to": "bo"})["error"]["message"]
    assert "has expired" in said and f"`stayhand login {url}`" in said
    assert outcomes(project) == ["completed", "failed"]

    stayhand("login", url)
    assert json.loads(stayhand("logout", url, "--json").stdout)["revoked"] and guarded.refresh is None
    assert "wants a sign-in" in proxy.call("look")["error"]["message"]


@pytest.mark.parametrize("command", ["login", "logout"])
def test_an_agent_cannot_sign_in_or_out(folder, monkeypatch, command):
    assert rules_in(Agent(folder).shell(f"stayhand {command} http://127.0.0.1/mcp")) == {"persons-command"}
    monkeypatch.setenv("STAYHAND_AGENT", "claude")
    assert "PERSON_REQUIRED" in stayhand(command, "http://127.0.0.1/mcp", "--json", status=1).stdout
