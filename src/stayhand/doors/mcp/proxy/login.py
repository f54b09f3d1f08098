"""Signing in to a server and out again, as a person does at the command line."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from typing import TypeVar

import httpx2
from mcp.client import oauth

from stayhand.core.errors import InputError, StayhandError
from stayhand.core.text import visible
from stayhand.doors.mcp.proxy import wire
from stayhand.doors.mcp.proxy.effects import HELLO
from stayhand.doors.mcp.proxy.transports import network
from stayhand.doors.mcp.proxy.transports.sign_in import Registration, SignIn

T = TypeVar("T")
_PROBE_SECONDS = 30


def sign_in(server: SignIn, registration: Registration, confirm_issuer: Callable[[str], None]) -> list[str]:
    """Gives the scopes that were granted. The server names its issuer, so a person confirms that one."""
    challenge = server.last_challenge() or _run(_probe(server.url))
    if "client_id" in registration and "issuer" not in registration:
        found = _run(oauth.OAuthSteps().discover(_context(server, challenge)))
        confirm_issuer(found.authorization_server.issuer)
        registration["issuer"] = found.authorization_server.issuer
        if registration.get("as_client"):
            registration.setdefault(
                "scopes", list(challenge.scopes if challenge else ()) or list(found.scopes)
            )
    auth = server.auth(registration, oauth.authorize_in_browser)
    if registration.get("as_client"):
        _run(auth.refresh())
    else:
        _run(oauth.authorize_in_browser(auth, challenge))
    server.keep(registration)
    return list(_run(auth.status()).scopes)


def sign_out(server: SignIn) -> bool:
    """True if the authorization server revoked the tokens too."""
    registration = server.registration()
    revoked = registration is not None and _run(server.auth(registration).delete_tokens())
    server.forget()
    return revoked


def _context(server: SignIn, challenge: oauth.Challenge | None) -> oauth.StepContext:
    return oauth.StepContext(server_url=server.url, challenge=challenge, http_client_factory=network.client)


async def _probe(url: str) -> oauth.Challenge | None:
    """What the server asks of a client with no token."""
    request = wire.request("stayhand-login", "initialize", HELLO)
    accept = {"accept": "application/json, text/event-stream"}
    async with (
        network.client() as client,
        client.stream("POST", url, json=request, headers=accept, timeout=_PROBE_SECONDS) as response,
    ):
        return oauth.Challenge.from_response(response, url)


def _run(step: Coroutine[object, object, T]) -> T:
    try:
        return asyncio.run(step)
    except oauth.PreRegistrationRequiredError as error:
        raise InputError(
            "SIGN_IN_FAILED",
            f"{visible(error.issuer)} lets no client register itself. Register one there with the redirect URI "
            "http://127.0.0.1:N/callback, then add --client-id ID --port N.",
        ) from None
    except oauth.OAuthError as error:
        raise StayhandError(
            "SIGN_IN_FAILED",
            f"The sign-in failed: {visible(str(error))}. Check the URL and try again, or give the proxy a token "
            "with --header.",
        ) from None
    except httpx2.HTTPError as error:
        cause = (
            str(error) if isinstance(error, network.UnusableProxyError) else "Check the URL and the network."
        )
        raise InputError(
            "SERVER_UNAVAILABLE", f"The server cannot be reached ({type(error).__name__}). {cause}"
        ) from None
