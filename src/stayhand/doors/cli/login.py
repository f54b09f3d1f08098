"""`stayhand login` and `stayhand logout`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import click

from stayhand.core.errors import InputError
from stayhand.core.text import read_text, visible
from stayhand.doors.cli.base import Command, confirm, emit, say

if TYPE_CHECKING:
    from stayhand.doors.mcp.proxy.transports.sign_in import Registration, SignIn

_MAX_KEY_BYTES = 64 * 1024


@click.command(cls=Command)
@click.argument("url")
@click.option(
    "--scope", "scopes", metavar="SCOPE", multiple=True, help="Ask for this. Default: the server's."
)
@click.option(
    "--client-id", metavar="ID", help="A client that you registered. Its secret: $STAYHAND_CLIENT_SECRET."
)
@click.option("--private-key", metavar="FILE", help="That client's key, as PEM, in place of a secret.")
@click.option("--client-credentials", is_flag=True, help="Sign in as that client itself, with no browser.")
@click.option("--client-metadata-url", metavar="URL", help="A client ID metadata document that you host.")
@click.option(
    "--port", type=click.IntRange(1, 65535), metavar="N", help="Redirect to http://127.0.0.1:N/callback."
)
@click.option(
    "--other-issuer", is_flag=True, help="Accept metadata that names another issuer, as old servers do."
)
def login(
    url: str,
    scopes: tuple[str, ...],
    client_id: str | None,
    private_key: str | None,
    client_credentials: bool,
    client_metadata_url: str | None,
    port: int | None,
    other_issuer: bool,
) -> None:
    """Sign in to a remote MCP server, through the browser.

    URL is the server's, exactly as `stayhand proxy --url` has it. The proxy then sends the token and refreshes it.
    The options are kept for the next sign-in.

    Example: stayhand login https://example.com/mcp
    """
    from stayhand.doors.mcp.proxy.login import sign_in

    server = _server(url, "sign in to a server")
    secret = os.environ.get("STAYHAND_CLIENT_SECRET")
    if (private_key or client_credentials) and not client_id:
        raise InputError("BAD_INPUT", "--private-key and --client-credentials need a --client-id. Add it.")
    if client_credentials and not (secret or private_key):
        raise InputError("BAD_INPUT", "--client-credentials needs STAYHAND_CLIENT_SECRET or --private-key.")
    given: Registration = {} if client_id or client_metadata_url else server.registration() or {}
    if client_id:
        given |= {"client_id": client_id, "as_client": client_credentials}
    if private_key:
        given["private_key"] = read_text(private_key, _MAX_KEY_BYTES)
    elif client_id and secret:
        given["client_secret"] = secret
    if client_metadata_url:
        given["client_metadata_url"] = client_metadata_url
    if other_issuer:
        given["other_issuer"] = True
    if port:
        given["port"] = port
    if scopes:
        given["scopes"] = " ".join(scopes).split()
    granted = sign_in(
        server, given, lambda issuer: confirm(f"Send the client's credentials to {visible(issuer)}?")
    )
    emit(
        {"url": server.url, "signedIn": True, "scopes": granted},
        lambda _: say("Signed in." + (f" Scopes: {visible(' '.join(granted))}" if granted else "")),
    )


@click.command(cls=Command)
@click.argument("url")
def logout(url: str) -> None:
    """Forget the sign-in to a remote MCP server, and have its tokens revoked.

    Example: stayhand logout https://example.com/mcp
    """
    from stayhand.doors.mcp.proxy.login import sign_out

    server = _server(url, "end a sign-in")
    was_signed_in = server.registration() is not None
    revoked = sign_out(server)
    done = "Signed out." if revoked else "Signed out here. The server did not revoke the tokens."
    emit(
        {"url": server.url, "signedIn": False, "revoked": revoked},
        lambda _: say(done if was_signed_in else "There was no sign-in to this URL."),
    )


def _server(url: str, action: str) -> SignIn:
    from stayhand.doors.mcp.proxy.transports.http import check_url
    from stayhand.doors.mcp.proxy.transports.sign_in import SignIn
    from stayhand.record.actors import local_actor, refuse_agent

    refuse_agent(local_actor(), action)
    return SignIn(check_url(url))
