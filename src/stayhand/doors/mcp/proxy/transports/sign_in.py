"""A person's OAuth sign-in to one server. The official SDK runs the flows, and keeps and refreshes the tokens.

It is slow to load, so a proxy loads it only once there is a sign-in. Everything is kept among the keys, which no
agent may read.
"""

from __future__ import annotations

import json
import os
import shlex
from contextlib import suppress
from typing import TYPE_CHECKING, TypedDict

import httpx2

from stayhand.core import places
from stayhand.core.errors import InputError
from stayhand.core.hashes import blake2b
from stayhand.doors.mcp.proxy.transports import network

if TYPE_CHECKING:
    from mcp.client.oauth import AssertionProvider, AuthorizationHandler, Challenge, ServerSettings, UserAuth


class Registration(TypedDict, total=False):
    """How Stayhand is known to the authorization server. With none of these, it registers itself."""

    client_id: str
    issuer: str
    client_secret: str
    private_key: str
    client_metadata_url: str
    port: int  # of the redirect URI
    scopes: list[str]
    other_issuer: bool  # the authorization server's metadata may name another issuer than was looked up
    as_client: bool  # the client credentials grant, with no person and no browser


class SignInError(Exception):
    """No token can be had now. Its words are ours, and say what to do."""

    def __init__(self, message: str, *, passing: bool) -> None:
        super().__init__(message)
        self.passing = passing


class SignIn:
    def __init__(self, url: str) -> None:
        self.url = url
        self._folder = os.path.join(places.home(), "keys", "oauth")
        name = os.path.join(self._folder, blake2b(url.encode(), digest_size=16).hexdigest())
        self._registration, self._challenge = f"{name}.json", f"{name}.challenge"
        self._loaded: tuple[Registration, UserAuth] | None = None

    @property
    def advice(self) -> str:
        """A URL's query or user may be a secret, and the agent reads this."""
        plain = "?" not in self.url and "@" not in self.url
        command = f"`stayhand login {shlex.quote(self.url)}`" if plain else "`stayhand login` with its URL"
        return f"Ask the person to run {command}, then try again."

    def registration(self) -> Registration | None:
        """None unless someone has signed in."""
        try:
            with open(self._registration, encoding="utf-8") as file:
                registration: Registration = json.load(file)
        except (FileNotFoundError, ValueError):
            return None
        return registration

    def keep(self, registration: Registration) -> None:
        places.write_private(self._registration, json.dumps(registration).encode(), replace=True)
        with suppress(FileNotFoundError):
            os.unlink(self._challenge)

    def forget(self) -> None:
        for path in (self._registration, self._challenge):
            with suppress(FileNotFoundError):
                os.unlink(path)

    def note_rejection(self, response: httpx2.Response) -> None:
        """Keep what the server asked for, such as a wider scope, for the next `stayhand login` to request."""
        if asked := response.headers.get("www-authenticate"):
            with suppress(OSError):
                places.write_private(self._challenge, asked.encode(), replace=True)

    def last_challenge(self) -> Challenge | None:
        from mcp.client.oauth import Challenge

        with suppress(FileNotFoundError), open(self._challenge, "rb") as file:
            response = httpx2.Response(401, headers=[(b"www-authenticate", file.read())])
            return Challenge.from_response(response, self.url)
        return None

    async def token(self, rejected: str | None = None, response: httpx2.Response | None = None) -> str | None:
        """The token to send, refreshed if need be. Given the response that rejected one, another."""
        if (registration := self.registration()) is None:
            return None
        from mcp.client.oauth import Challenge, OAuthError, OAuthUnavailableError

        if self._loaded is None or self._loaded[0] != registration:
            self._loaded = registration, self.auth(registration)
        challenge = Challenge.from_response(response, self.url) if response else None
        if response and challenge is None:
            return rejected
        try:
            return await self._loaded[1].get_access_token(rejected_token=rejected, challenge=challenge)
        except OAuthUnavailableError:
            why = "The sign-in could not be refreshed: its authorization server is out of reach. Try again later."
            raise SignInError(why, passing=True) from None
        except OAuthError:
            wider = challenge is not None and challenge.insufficient_scope
            why = "The server wants a wider permission." if wider else "The sign-in has expired."
            raise SignInError(f"{why} {self.advice}", passing=False) from None

    def auth(self, registration: Registration, handler: AuthorizationHandler | None = None) -> UserAuth:
        from mcp.client.oauth import FileOAuthStore, OAuthApp

        places.make_folder(self._folder)
        try:
            app = OAuthApp(
                "Stayhand",
                store=FileOAuthStore(self._folder, encryption_key=None),  # a key would have to lie beside it
                authorization_handler=handler,
                client_metadata_url=registration.get("client_metadata_url"),
                server_settings={self.url: _settings(registration)},
                http_client_factory=network.client,
            )
        except ValueError as error:
            raise InputError("BAD_INPUT", f"The sign-in's options cannot be used: {error}.") from None
        return app.auth(self.url, user_id="local")


def _settings(registration: Registration) -> ServerSettings:
    from mcp.client.oauth import RegisteredClient, ServerSettings, client_credentials

    client, key, port = None, registration.get("private_key"), registration.get("port")
    if client_id := registration.get("client_id"):
        client = RegisteredClient(
            issuer=registration["issuer"],
            client_id=client_id,
            client_secret=registration.get("client_secret"),
            assertion_provider=_signer(client_id, key) if key else None,
        )
    return ServerSettings(
        client=client,
        grant=client_credentials if registration.get("as_client") else None,
        scopes=registration.get("scopes"),
        skip_issuer_metadata_validation=registration.get("other_issuer", False),
        redirect_uri=f"http://127.0.0.1:{port}/callback" if port else None,
        # An address that the person registered, or that a document lists, cannot name the issuer.
        allow_fixed_redirect_uri=bool(port or registration.get("client_metadata_url")),
    )


def _signer(client_id: str, key: str) -> AssertionProvider:
    from cryptography.hazmat.primitives.asymmetric import ec, rsa
    from cryptography.hazmat.primitives.serialization import load_pem_private_key
    from mcp.client.auth.extensions.client_credentials import SignedJWTParameters

    try:
        loaded = load_pem_private_key(key.encode(), None)
    except (ValueError, TypeError):
        loaded = None
    if not isinstance(loaded, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey):
        raise InputError(
            "BAD_INPUT", "--private-key must hold an RSA or P-256 key as PEM, with no passphrase."
        )
    algorithm = "RS256" if isinstance(loaded, rsa.RSAPrivateKey) else "ES256"
    signed = SignedJWTParameters(
        issuer=client_id, subject=client_id, signing_key=key, signing_algorithm=algorithm
    )
    return signed.create_assertion_provider()
