"""What a Python tool's exception says about its attempt. Libraries are recognised by name, and none is imported."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from stayhand.core.errors import StayhandError
from stayhand.recovery.failures import TRANSIENT, Fault
from stayhand.recovery.responses import attribute, class_names, from_http_error
from stayhand.recovery.services import from_service_error

# Exceptions by which an agent framework steers its own loop, by top-level package.
_CONTROL_FLOW = {
    "langgraph": {"GraphBubbleUp"},
    "langchain_core": {"ToolException"},
    "pydantic_ai": {"ModelRetry", "ApprovalRequired", "CallDeferred", "SkipToolExecution", "ToolFailed"},
    "agents": {"ToolInputGuardrailTripwireTriggered", "ToolOutputGuardrailTripwireTriggered"},
    "mcp": {"UrlElicitationRequiredError"},
}
_KIND_BY_CLASS = {
    "PermissionError": "permission",
    **dict.fromkeys(("JSONDecodeError", "ValidationError", "DecodingError"), "schema"),
    **dict.fromkeys(("SSLCertVerificationError", "UnsupportedProtocol", "InvalidURL"), "error"),
    **dict.fromkeys(
        (
            *("NetworkError", "RemoteProtocolError", "ProxyError", "ChunkedEncodingError", "ProtocolError"),
            *("URLError", "IncompleteRead", "BadStatusLine", "gaierror", "MaxRetryError", "SSLEOFError"),
            *("ClientPayloadError", "ConnectionClosedError", "HttpProcessingError"),
        ),
        "connection",
    ),
}


class NotSent(Exception):
    """Raise it from a tool that knows that no request left, so that nothing can have happened."""


class DefiniteFailure(Exception):
    """Raise it from a tool that knows that its write had no effect, and that trying again will not help."""


def _is_control_flow(error: BaseException) -> bool:
    return any(name in _CONTROL_FLOW.get(package, ()) for package, name in class_names(error))


def passes_through(error: BaseException) -> bool:
    """Whether it must reach the caller as it is: a cancellation, an exit, or a framework's own signal."""
    return not isinstance(error, Exception) or _is_control_flow(error)


def from_exception(error: BaseException, definite: tuple[type[Exception], ...] = ()) -> Fault:
    """Classify what a tool raised. Only the class's name is kept, since its text may hold anything.

    `definite` are the classes that the tool declares to mean that it had no effect.
    """
    if isinstance(error, NotSent):
        fault = Fault("not_sent", definite=True)
    elif isinstance(error, DefiniteFailure):
        fault = Fault("declared", definite=True)
    elif isinstance(error, definite):
        fault = _recognise(error) or Fault("declared")
        fault.definite = True
    elif (fault := _unaided(error)).definite:
        # A 404 on the tool's second try, or a ModelRetry, says nothing of the timeout that led to it.
        before = map(_recognise, _chain(error, "__context__"))
        fault.definite = not any(one and one.kind in TRANSIENT and not one.definite for one in before)
    fault.error = type(error).__name__
    return fault


def _unaided(error: BaseException) -> Fault:
    if _is_control_flow(error):
        return Fault("control", definite=True, partial=True)
    if not isinstance(error, Exception):
        return Fault("interrupted")
    if fault := _recognise(error):
        return fault
    inner = error.exceptions[:1] if isinstance(error, ExceptionGroup) else _chain(error, "__cause__")
    for cause in filter(None, map(_recognise, inner)):
        # Whoever wrapped it may have done more than that one request, so it proves nothing.
        return Fault(cause.kind, status=cause.status, wait=cause.wait)
    return Fault("error")


def _chain(error: BaseException, link: str) -> Iterator[BaseException]:
    """The exceptions behind this one, as far as what the tool's caller was already handling."""
    for _ in range(8):
        if not isinstance(error := getattr(error, link), BaseException) or error is sys.exception():
            return
        yield error


def _recognise(error: BaseException) -> Fault | None:
    if isinstance(error, StayhandError):  # its `http_status` is not a reply to this tool
        return None
    if fault := from_http_error(error) or from_service_error(error):
        return fault
    if isinstance(reason := attribute(error, "reason"), Exception) and not attribute(reason, "reason"):
        return _recognise(reason) or _by_class(error)
    return _by_class(error)


def _by_class(error: BaseException) -> Fault | None:
    for _, name in class_names(error):
        if name in _KIND_BY_CLASS:
            return Fault(_KIND_BY_CLASS[name])
        if "Timeout" in name:
            return Fault("timeout")
        if name.endswith("ConnectionError"):
            return Fault("connection")
    return None
