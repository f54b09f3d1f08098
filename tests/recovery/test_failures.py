"""Failure classes, waits and contracts: the pure parts that both doors share."""

import io
import json
import time
import urllib.error
from email.utils import formatdate

import httpx
import openai
import pytest
import requests

from stayhand.calls.attempts import Attempts
from stayhand.core.errors import RefusedError
from stayhand.recovery.contracts import broken_contract
from stayhand.recovery.exceptions import from_exception
from stayhand.recovery.failures import Fault, from_rpc_error, from_status, from_text

URL = "http://127.0.0.1/"


def httpx_error(status, headers):
    response = httpx.Response(status, headers=headers, request=httpx.Request("GET", URL))
    return httpx.HTTPStatusError("", request=response.request, response=response)


def requests_error(status, headers):
    response = requests.Response()
    response.status_code = status
    response.headers.update(headers)
    return requests.HTTPError(response=response)


def urllib_error(status, headers):
    return urllib.error.HTTPError(URL, status, "", headers, io.BytesIO())


def sdk_error(status, headers):
    return openai.APIStatusError("", response=httpx_error(status, headers).response, body=None)


def boto_shaped_error(status, headers):
    error = Exception()
    error.response = {"ResponseMetadata": {"HTTPStatusCode": status, "HTTPHeaders": headers}}
    return error


@pytest.mark.parametrize("make", [httpx_error, requests_error, urllib_error, sdk_error, boto_shaped_error])
@pytest.mark.parametrize(
    ("status", "headers", "kind", "definite", "wait"),
    [
        (401, {}, "auth", True, None),
        (402, {}, "payment", True, None),
        (403, {"X-RateLimit-Remaining": "12", "X-RateLimit-Reset": "5"}, "permission", True, None),
        (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "5"}, "rate_limit", True, 5),
        (403, {"Retry-After": "3"}, "rate_limit", True, 3),
        (404, {}, "not_found", True, None),
        (422, {}, "input", True, None),
        (429, {"Retry-After": "2"}, "rate_limit", False, 2),
        (503, {"Retry-After": "soon"}, "server", False, None),
    ],
)
def test_http_errors_of_each_library(make, status, headers, kind, definite, wait):
    fault = from_exception(make(status, headers))
    assert (fault.kind, fault.definite, fault.wait, fault.status) == (kind, definite, wait, status)


def test_a_wait_may_be_a_date_or_an_epoch():
    later = time.time() + 1000
    for headers in (
        {"Retry-After": formatdate(later, usegmt=True)},
        {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(later))},
    ):
        assert 900 < from_status(403, headers).wait <= 1000
    assert from_status(429, {"Retry-After": formatdate(0, usegmt=True)}).wait == 0
    assert from_status(429, {"Retry-After": "-5"}).wait == 0
    assert from_status(429, {"Retry-After": "nan"}).wait is None
    assert from_status(403, {}, "You have exceeded a secondary rate limit").wait == 60


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (TimeoutError(), "timeout"),
        (httpx.ReadTimeout(""), "timeout"),
        (requests.ConnectTimeout(), "timeout"),
        (urllib.error.URLError(TimeoutError()), "timeout"),
        (openai.APITimeoutError(httpx.Request("GET", URL)), "timeout"),
        (ConnectionRefusedError(), "connection"),
        (httpx.ConnectError(""), "connection"),
        (httpx.RemoteProtocolError(""), "connection"),
        (requests.ConnectionError(), "connection"),
        (requests.exceptions.ChunkedEncodingError(), "connection"),
        (urllib.error.URLError("no route"), "connection"),
        (json.JSONDecodeError("", "", 0), "schema"),
        (ExceptionGroup("", [TimeoutError()]), "timeout"),
        (ValueError("404"), "error"),
        (RefusedError("DENIED", ""), "error"),
        (SystemExit(404), "interrupted"),
    ],
    ids=repr,
)
def test_no_other_exception_proves_that_nothing_happened(error, kind):
    fault = from_exception(error)
    assert (fault.kind, fault.definite) == (kind, False)


def test_a_4xx_proves_nothing_once_wrapped_or_after_a_timeout():
    wrapped, second_try = RuntimeError(), httpx_error(409, {})
    wrapped.__cause__, second_try.__context__ = httpx_error(401, {}), httpx.ReadTimeout("")
    assert (from_exception(wrapped).kind, from_exception(wrapped).definite) == ("auth", False)
    assert not from_exception(second_try).definite


@pytest.mark.parametrize(
    ("text", "kind", "definite"),
    [
        ("Error executing tool pay: The read operation timed out", "timeout", False),
        ("Server error '502 Bad Gateway' for url", "server", False),
        ("Request failed with status code 429", "rate_limit", False),
        ("TypeError: fetch failed", "connection", False),
        ("Error executing tool pay", "error", False),
        ("HTTP 401", "auth", True),
        ("Error executing tool pay: 1 validation error for payArguments", "input", True),
        ("Client error '422 Unprocessable Entity'", "input", True),
        ("ENOENT: no such file or directory", "not_found", True),
        ("The balance of 500 is too low", "application", True),
        ("Could not find exact match for edit:\nraise TimeoutError(503)", "application", True),
    ],
)
def test_the_text_of_an_mcp_error(text, kind, definite):
    fault = from_text(text, {"edits": [{"oldText": "raise TimeoutError(503)"}]})
    assert (fault.kind, fault.definite) == (kind, definite)


@pytest.mark.parametrize(
    "text",
    [
        *("", "Error", "Something went wrong", "This operation was aborted", "TypeError: terminated"),
        *('Post "https://api.example/v1": EOF', "context canceled", "Error executing tool pay: 'id'"),
        *("Cannot read properties of undefined (reading 'id')", "result.map is not a function"),
        *("Invalid time value", "invalid character '<' looking for beginning of value"),
        "MCP error -32602: Output validation error: Invalid structured content for tool pay",
        *("The order was created, but its receipt was not found", "The response is missing `id`"),
        *("UnhandledPromiseRejection", "An unknown API error", "The result exceeds 25000 tokens"),
        "Error executing tool pay: 1 validation error for Receipt\nid\n  Field required",
        *("HTTP 409", "An order with this number already exists", "HTTP 404 after 2 retries"),
    ],
)
def test_an_mcp_error_that_tells_of_no_refusal_proves_nothing(text):
    assert (from_text(text).kind, from_text(text).definite) == ("unclear", False)


def test_an_echo_of_an_argument_decides_nothing():
    assert from_text("`timeout` must be positive", {"timeout": -1}).definite
    assert from_text("Unable to find the branch throttle", {"to": "throttle"}).definite
    assert not from_text("Label denied: boom", {"label": "denied"}).definite


def test_only_a_rejected_request_is_a_definite_rpc_error():
    assert from_rpc_error(-32602, "Invalid params").definite
    assert not from_rpc_error(-32602, "Invalid structured content for tool pay").definite
    assert not from_rpc_error(-32603, "boom").definite
    assert not from_rpc_error(-32603, "'NoneType' row not found").definite
    assert not from_rpc_error(-32000, "Connection closed").definite


@pytest.mark.parametrize(
    ("name", "bad", "good"),
    [
        ("ok", {"ok": False}, {"ok": True, "status": "error"}),
        ("success", {"success": False}, {"success": 0}),
        ("status", {"status": "ERROR"}, {"status": "ok"}),
        ("error", {"error": {"code": 1}}, {"error": None}),
        ("graphql", {"errors": [{"message": "no"}]}, {"errors": [], "data": {}}),
    ],
)
def test_contracts(name, bad, good):
    assert broken_contract([name], bad).error == f"contract:{name}"
    assert broken_contract(["common"], json.dumps(bad))
    assert broken_contract([name], good) is None
    assert broken_contract([], bad) is None


def attempts(effect, chance=1.0, keyed=True, **spec):
    return Attempts(
        {"name": "t", "effect": effect, **spec}, keyed=keyed, clock=lambda: 0, chance=lambda: chance
    )


def test_backoff_grows_is_jittered_and_ends_after_three():
    for chance, pauses in ((0.0, [0.125, 0.25, None]), (1.0, [0.25, 0.5, None])):
        read = attempts("read", chance)
        assert [read.failed(Fault("timeout")) for _ in pauses] == pauses


def test_a_wait_that_was_asked_for_is_honoured_unless_it_passes_the_deadline():
    assert attempts("read", 0.0).failed(Fault("rate_limit", wait=7)) == 7
    late = attempts("read", deadline=5)
    assert late.failed(Fault("rate_limit", wait=7)) is None
    assert "deadline" in late.words("op_1")


def test_a_write_is_retried_only_if_idempotent_and_keyed():
    assert attempts("write").failed(Fault("timeout")) is None
    assert attempts("idempotent", keyed=False).failed(Fault("timeout")) is None
    assert attempts("idempotent").failed(Fault("timeout"))


def test_a_definite_failure_does_not_clear_an_earlier_doubt():
    write = attempts("idempotent")
    write.failed(Fault("timeout"))
    write.failed(from_status(401))
    assert write.state == "unknown"
