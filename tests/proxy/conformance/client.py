"""The client that the official conformance suite drives: a plain stdio one, behind which the proxy does all HTTP.

When it is told to have the person run `stayhand login`, it does so, twice at most.
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.proxy.driver import ALLOW, BROWSER, Proxy
from tests.support import STAYHAND

URL, SCENARIO = sys.argv[-1], os.environ["MCP_CONFORMANCE_SCENARIO"]
CONTEXT = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
logins = 0


def login():
    options = ["--client-id", CONTEXT["client_id"]] if "client_id" in CONTEXT else []
    if "client_secret" in CONTEXT:
        os.environ["STAYHAND_CLIENT_SECRET"] = CONTEXT["client_secret"]
    if "private_key_pem" in CONTEXT:
        Path("key.pem").write_text(CONTEXT["private_key_pem"])
        options += ["--private-key", "key.pem"]
    if "client-credentials" in SCENARIO:
        options += ["--client-credentials"]
    if "metadata-backcompat" in SCENARIO:
        options += ["--other-issuer"]
    if "cimd" in SCENARIO:  # only an id here: nobody fetches it
        options += ["--client-metadata-url", "https://conformance-test.local/client-metadata.json"]
    subprocess.run([STAYHAND, "login", URL, *options], check=True, stdin=subprocess.DEVNULL)


def ask(proxy, method, /, **params):
    global logins
    sent = proxy.request(method, **params)
    while True:
        heard = proxy.take(lambda each: "id" in each and (each["id"] == sent or "method" in each))
        if "method" not in heard:
            break
        fields = heard["params"]["requestedSchema"]["properties"]
        content = {name: field["default"] for name, field in fields.items()}
        proxy.send(id=heard["id"], result={"action": "accept", "content": content})
    if "stayhand login" in json.dumps(heard) and logins < 2:
        logins += 1
        login()
        return ask(proxy, method, **params)
    assert "result" in heard and not heard["result"].get("isError"), heard
    return heard["result"]


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    os.environ.update(STAYHAND_HOME=f"{folder}/home", BROWSER=BROWSER)
    Path("stayhand.toml").write_text(ALLOW)
    with closing(Proxy("--url", URL, version=None)) as proxy:
        hello = {"protocolVersion": "2025-11-25", "capabilities": {"elicitation": {}}}
        ask(proxy, "initialize", **hello, clientInfo={"name": "conformance", "version": "1"})
        proxy.send(method="notifications/initialized")
        for tool in ask(proxy, "tools/list")["tools"]:
            names = tool["inputSchema"].get("required", [])
            ask(proxy, "tools/call", name=tool["name"], arguments=dict.fromkeys(names, 2))
        proxy.leave()
