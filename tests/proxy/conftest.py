import os
import shutil
import threading
from http.server import ThreadingHTTPServer

import pytest

from tests.proxy.driver import ALLOW, SERVERS, Proxy, Scripted
from tests.proxy.unruly import Unruly
from tests.support import use_engine


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def engine(request, isolated, monkeypatch):
    """The proxy sees only the gate, so a test runs on PostgreSQL too only if it is marked `BOTH_ENGINES`."""
    return use_engine(request, monkeypatch)


@pytest.fixture
def server(tmp_path):
    return Scripted(tmp_path / "server")


@pytest.fixture
def launch(folder):
    """Start a proxy process with any command line, in the project's folder."""
    started = []

    def start(*args, **options):
        started.append(Proxy(*args, **options))
        return started[-1]

    yield start
    for proxy in started:
        proxy.close()


@pytest.fixture
def connect(launch, server):
    """Start a proxy in front of the scripted server."""
    return lambda *args, **options: launch("--name", "bank", *args, "--", *server.command, **options)


@pytest.fixture
def npm_server():
    def command(name, *args):
        script = SERVERS / "node_modules" / "@modelcontextprotocol" / f"server-{name}" / "dist" / "index.js"
        if not (script.exists() and shutil.which("node")) and not os.environ.get("CI"):
            pytest.skip("needs node, and `npm ci` in tests/proxy/servers")
        return ["node", str(script), *map(str, args)]

    return command


@pytest.fixture
def unruly(configure):
    configure(ALLOW)
    with ThreadingHTTPServer(("127.0.0.1", 0), Unruly) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/mcp"
        server.script, server.seen, server.resumable = [], [], {}
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()
