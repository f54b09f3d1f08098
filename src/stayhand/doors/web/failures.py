"""Every failure as `{"error": {"code", "message"}}`, or as a page where a person asked for one."""

from __future__ import annotations

import json

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from stayhand.core.errors import InputError, NotFoundError, StayhandError
from stayhand.core.text import visible
from stayhand.doors.web.errors import InternalError, SignInError, ThrottledError, WrongMethodError, is_page
from stayhand.doors.web.pages.rendering import error_page


def error_response(request: Request, error: StayhandError) -> Response:
    response: Response
    if is_page(request):
        response = error_page(error)
    else:
        response = Response(json.dumps(error.to_json()), error.http_status, media_type="application/json")
    if isinstance(error, SignInError):
        response.headers["WWW-Authenticate"] = "Bearer"
    elif isinstance(error, ThrottledError):
        response.headers["Retry-After"] = "60"
    return response


def _explain(error: Exception) -> StayhandError:
    if isinstance(error, StayhandError):
        return error
    if isinstance(error, RequestValidationError):
        # Only where and why: the value itself may be a secret.
        faults = (f"{'.'.join(map(str, each['loc']))[:80]}: {each['msg']}" for each in error.errors()[:5])
        return InputError("BAD_INPUT", f"{visible('; '.join(faults))}. See /openapi.json.")
    if not isinstance(error, HTTPException):
        return InternalError("INTERNAL_ERROR", f"Stayhand failed ({type(error).__name__}). Please report it.")
    if error.status_code == 404:
        return NotFoundError("NOT_FOUND", "There is nothing at this address. The API is in /openapi.json.")
    if error.status_code == 405:
        return WrongMethodError("METHOD_NOT_ALLOWED", "This address takes other methods. See /openapi.json.")
    return InputError("BAD_INPUT", f"{error.detail}. See /openapi.json.")


async def handle(request: Request, error: Exception) -> Response:
    response = error_response(request, _explain(error))
    if isinstance(error, HTTPException) and error.headers:
        response.headers.update(error.headers)
    return response


def install(app: FastAPI) -> None:
    for kind in (StayhandError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, handle)
