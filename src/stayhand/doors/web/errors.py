"""The failures that only HTTP has, each with its status."""

from __future__ import annotations

from fastapi import Request

from stayhand.core.errors import InputError, RefusedError, StayhandError


class SignInError(RefusedError):
    """The request names nobody."""

    http_status = 401


class ThrottledError(RefusedError):
    http_status = 429


class TooLargeError(InputError):
    http_status = 413


class WrongMethodError(InputError):
    http_status = 405


class InternalError(StayhandError):
    http_status = 500


def token_required() -> SignInError:
    return SignInError("TOKEN_REQUIRED", "Send a token as `Authorization: Bearer TOKEN`, or sign in.")


def is_page(request: Request) -> bool:
    """Whether a person's browser navigated here, as opposed to a program calling."""
    return not request.scope["path"].startswith("/api/") and "text/html" in request.headers.get("accept", "")
