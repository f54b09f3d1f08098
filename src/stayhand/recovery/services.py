"""The error codes of services that do not answer in HTTP's statuses: gRPC, PostgreSQL, Slack's and AWS's SDKs."""

from __future__ import annotations

from stayhand.recovery.contracts import broken_contract
from stayhand.recovery.failures import Fault, kind_of_text
from stayhand.recovery.responses import attribute, class_names

# Each code's kind of failure, and whether it proves that a write had no effect.
_GRPC = {
    "INVALID_ARGUMENT": ("input", True),
    "OUT_OF_RANGE": ("input", True),
    "FAILED_PRECONDITION": ("conflict", True),
    "NOT_FOUND": ("not_found", True),
    "UNIMPLEMENTED": ("not_found", True),
    "PERMISSION_DENIED": ("permission", True),
    "UNAUTHENTICATED": ("auth", True),
    "ALREADY_EXISTS": ("conflict", False),  # a channel may retry, and this is what its second request hears
    "DEADLINE_EXCEEDED": ("timeout", False),
    "UNAVAILABLE": ("connection", False),
    "RESOURCE_EXHAUSTED": ("rate_limit", False),
    "ABORTED": ("server", False),
    "INTERNAL": ("server", False),
}
# By a whole SQLSTATE, or else by its class.
_SQLSTATE = {
    **dict.fromkeys(("0A", "21", "22", "3D", "3F", "42", "44"), ("input", True)),
    **dict.fromkeys(("23", "25", "2B"), ("conflict", True)),
    **dict.fromkeys(("40001", "40P01", "55P03"), ("server", True)),  # rolled back, and worth another try
    **dict.fromkeys(("08", "57", "25P03"), ("connection", False)),
    **dict.fromkeys(("40", "53", "58", "XX"), ("server", False)),
    "28": ("auth", True),
    "42501": ("permission", True),
    "57014": ("timeout", False),
    "P0": ("application", True),
}


def from_service_error(error: BaseException) -> Fault | None:
    names = set(class_names(error))
    if ("grpc", "RpcError") in names and callable(code := attribute(error, "code")):
        kind, definite = _GRPC.get(attribute(code(), "name"), ("error", False))
    elif isinstance(state := attribute(error, "sqlstate") or attribute(error, "pgcode"), str):
        kind, definite = _SQLSTATE.get(state) or _SQLSTATE.get(state[:2], ("error", False))
    elif not names.isdisjoint({("psycopg", "OperationalError"), ("psycopg2", "OperationalError")}):
        # libpq gives no SQLSTATE for a refused login.
        kind, definite = ("auth", True) if kind_of_text(str(error))[0] == "auth" else ("connection", False)
    elif ("slack_sdk", "SlackApiError") in names:
        return _from_slack(attribute(error, "response", "data"))
    elif ("botocore", "ParamValidationError") in names:
        kind, definite = "input", True
    elif ("botocore", "NoCredentialsError") in names:
        kind, definite = "auth", True
    else:
        return None
    return Fault(kind, definite=definite)


def _from_slack(body: object) -> Fault | None:
    # In place of a code, the SDK puts a sentence of its own when it could not read the reply.
    if not isinstance(body, dict) or not str(body.get("error", "")).isidentifier():
        return Fault("schema")
    fault = broken_contract(["ok"], body)
    # It sends a request again when the connection drops, and does not say so.
    return Fault("conflict") if fault and fault.kind == "conflict" else fault
