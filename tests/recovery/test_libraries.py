"""What real client libraries raise and return, against servers on the loopback interface."""

import asyncio
import json
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
import requests
import urllib3

import stayhand
from stayhand.recovery import retries
from tests.decorator.guarding import sqlite_only

pytestmark = sqlite_only
DROP, GARBLED = "the connection drops", "no HTTP"
MOVED = (303, {}, {"Location": "/receipt"})


class Service(BaseHTTPRequestHandler):
    """Gives the server's `replies` in turn, and the last one ever after: a status, or that, a body and headers."""

    def do_POST(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        replies = self.server.replies
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        if reply in (DROP, GARBLED):
            self.wfile.write(b"" if reply == DROP else b"garbled\r\n\r\n")
            return
        status, body, headers = (*reply, {})[:3] if isinstance(reply, tuple) else (reply, {"error": {}}, {})
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {**headers, "content-length": len(data)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def service(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.url = f"http://127.0.0.1:{server.server_port}"
        yield server
        server.shutdown()


@pytest.fixture
def ending(project, allowed, monkeypatch):
    """Call a function as a new tool, and give its operation's outcome."""
    monkeypatch.setattr(retries, "FIRST_BACKOFF", 0.001)
    names = (f"tool{number}" for number in range(100))

    def call(function, effect="write"):
        project.tool(lambda: function(), name=next(names), effect=effect, on_failure="return")()
        return stayhand.last_operation()["outcome"]

    return call


@pytest.fixture
def after(service, ending):
    def call(function, *replies, effect="write"):
        service.replies = list(replies)
        return ending(function, effect)

    return call


def with_aiohttp(url, raising):
    import aiohttp

    async def post():
        async with aiohttp.ClientSession(raise_for_status=raising) as session, session.post(url) as reply:
            await reply.read()
            return reply

    return asyncio.run(post())


def with_httpx(url):
    with httpx.Client(trust_env=False, verify=False, follow_redirects=True) as client:
        return client.post(url)


HTTP = {
    "httpx returns": with_httpx,
    "httpx raises": lambda url: with_httpx(url).raise_for_status(),
    "requests returns": requests.post,
    "requests raises": lambda url: requests.post(url).raise_for_status(),
    "urllib": lambda url: urllib.request.urlopen(url, b""),
    "urllib3": lambda url: urllib3.PoolManager().request("POST", url),
    "aiohttp returns": lambda url: with_aiohttp(url, False),
    "aiohttp raises": lambda url: with_aiohttp(url, True),
}


@pytest.mark.parametrize("client", HTTP)
def test_a_status_refuses_only_the_request_that_it_answers(service, after, client):
    def post():
        return HTTP[client](service.url)

    assert [after(post, status) for status in (200, 404, 422)] == ["completed", "failed", "failed"]
    assert {after(post, reply) for reply in (409, 412, 499, 500, DROP, GARBLED)} == {"unknown"}
    assert after(post, MOVED, 404) == "unknown"
    assert after(post, 503, 200, effect="read") == "completed"


def test_a_status_after_the_clients_own_retry_proves_nothing(service, after):
    import openai

    again = urllib3.Retry(1, allowed_methods=None)
    session = requests.Session()
    session.mount("http://", requests.adapters.HTTPAdapter(max_retries=again))
    sdk = openai.OpenAI(api_key="dummy", base_url=service.url, max_retries=1)
    for post in (
        lambda: urllib3.PoolManager().request("POST", service.url, retries=again),
        lambda: session.post(service.url).raise_for_status(),
        lambda: sdk.post("/orders", cast_to=object),
    ):
        assert (after(post, 404), after(post, DROP, 404)) == ("failed", "unknown")


def test_stripe(service, after, monkeypatch):
    import stripe

    monkeypatch.setattr(stripe.HTTPClient, "_sleep_time_seconds", lambda *_: 0)
    client = stripe.StripeClient("sk_test_dummy", base_addresses={"api": service.url}, max_network_retries=2)

    def charge():
        return client.v1.charges.create({"amount": 100, "currency": "eur"})

    assert after(charge, (402, {"error": {"type": "card_error", "code": "card_declined"}})) == "failed"
    assert after(charge, DROP, (409, {"error": {"type": "idempotency_error"}})) == "unknown"
    assert after(charge, DROP) == "unknown"


def test_boto3(service, after, monkeypatch, tmp_path):
    import boto3
    from botocore.config import Config

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, str(tmp_path / "none"))
    session = boto3.Session("dummy", "dummy", region_name="eu-west-1")

    def put(attempts, value="1"):
        config = Config(retries={"total_max_attempts": attempts})
        client = session.client("dynamodb", endpoint_url=service.url, config=config)
        return lambda: client.put_item(TableName="orders", Item={"id": {"S": value}})

    refused = 400, {"__type": "ConditionalCheckFailedException"}
    throttled = 400, {"__type": "ProvisionedThroughputExceededException"}
    assert (after(put(2), refused), after(put(2), DROP, refused)) == ("failed", "unknown")
    assert after(put(1, value=5), (200, {})) == "failed"
    assert after(put(1), throttled, DROP, (200, {}), effect="read") == "completed"


def test_slack(service, after):
    from slack_sdk import WebClient

    def post():
        return WebClient("xoxb-dummy", base_url=service.url).chat_postMessage(channel="C1", text="hi").data

    def error(code):
        return 200, {"ok": False, "error": code}

    assert {after(post, error(code)) for code in ("channel_not_found", "invalid_auth", "is_archived")} == {
        "failed"
    }
    doubts = [
        *map(error, ("internal_error", "fatal_error", "request_timeout", "name_taken")),
        (200, "<html>"),
    ]
    assert {after(post, reply) for reply in doubts} == {"unknown"}
    busy = error("ratelimited"), error("service_unavailable")
    assert after(post, *busy, (200, {"ok": True}), effect="read") == "completed"


def test_grpc(ending):
    import grpc

    codes = []

    def handle(request, context):
        if (code := codes.pop(0)) != "OK":
            context.abort(grpc.StatusCode[code], "no")
        return b""

    server = grpc.server(ThreadPoolExecutor(1))
    methods = {"Pay": grpc.unary_unary_rpc_method_handler(handle)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Bank", methods)])
    address, direct = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}", [("grpc.enable_http_proxy", 0)]
    server.start()

    def pay():
        with grpc.insecure_channel(address, direct) as channel:
            return channel.unary_unary("/Bank/Pay")(b"")

    async def pay_async():
        async with grpc.aio.insecure_channel(address, direct) as channel:
            return await channel.unary_unary("/Bank/Pay")(b"")

    def after(*replies, call=pay, effect="write"):
        codes[:] = replies
        return ending(call, effect)

    try:
        assert set(map(after, ("INVALID_ARGUMENT", "NOT_FOUND", "PERMISSION_DENIED"))) == {"failed"}
        assert set(map(after, ("UNAVAILABLE", "DEADLINE_EXCEEDED", "ALREADY_EXISTS", "UNKNOWN"))) == {
            "unknown"
        }
        assert after("FAILED_PRECONDITION", call=pay_async) == "failed"
        assert after("UNAVAILABLE", "RESOURCE_EXHAUSTED", "OK", effect="read") == "completed"
    finally:
        server.stop(None).wait()


def test_psycopg(postgres, ending):
    import psycopg

    def after(*statements, effect="write"):
        left = list(statements)

        def execute():
            with psycopg.connect(postgres.url) as connection:
                connection.execute("CREATE TEMP TABLE orders (id int PRIMARY KEY)")
                connection.execute(left.pop(0))

        return ending(execute, effect)

    killed = "SELECT pg_terminate_backend(pg_backend_pid())"
    deadlock = "DO $$ BEGIN RAISE deadlock_detected; END $$"
    refusals = ("INSERT INTO orders VALUES (1), (1)", "INSERT INTO orders VALUES ('x')", "SELEC", deadlock)
    assert set(map(after, refusals)) == {"failed"}
    assert after(killed) == "unknown"
    assert after(killed, deadlock, "SELECT 1", effect="read") == "completed"
