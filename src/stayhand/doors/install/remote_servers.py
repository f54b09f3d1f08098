"""Putting a server that is reached by URL behind the proxy, and taking it out again.

The entry becomes a command. Its headers move to its variables, since a command line is no place for a secret, and
the keys that it loses are kept in one more variable, for `uninstall`.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress

from stayhand.hosts.event import part, text

WAS = "STAYHAND_ENTRY_WAS"
_HEADER = "STAYHAND_SECRET_HEADER_"
_HEADERS = ("headers", "http_headers")
_FOR_HTTP = ("type", "url", "httpUrl", *_HEADERS, "env_http_headers", "bearer_token_env_var")
# With any of these the client signs in by settings that the proxy cannot take over.
_OWN_SIGN_IN = ("oauth", "auth", "authProviderType", "headersHelper", "scopes", "oauth_resource")


def url_of(entry: Mapping[str, object]) -> str:
    """Its URL, if the proxy can stand in for the client there. It does not speak the older SSE transport."""
    url = text(entry, "httpUrl", "url")
    kind = text(entry, "type") or ("sse" if url.partition("?")[0].rstrip("/").endswith("/sse") else "http")
    plain = entry.keys().isdisjoint(("command", *_OWN_SIGN_IN))
    return url if plain and "http" in kind.lower() and isinstance(entry.get("env", {}), dict) else ""


def convert(entry: dict[str, object]) -> list[str]:
    """Change the entry, and give the proxy's options for it."""
    options = ["--url", url_of(entry)]
    was = {key: entry.pop(key) for key in list(entry) if key in _FOR_HTTP}
    variables = dict(part(entry, "env"))
    for key in filter(was.__contains__, _HEADERS):
        names = {name: f"{_HEADER}{place}" for place, name in enumerate(part(was, key), len(variables) + 1)}
        variables |= {names[name]: value for name, value in part(was, key).items()}
        was[key] = names
        options += [word for name, variable in names.items() for word in ("--header", f"{name}: ${variable}")]
    for name, variable in part(was, "env_http_headers").items():
        options += ["--header", f"{name}: ${variable}"]
    if token := text(was, "bearer_token_env_var"):
        options += ["--header", f"Authorization: Bearer ${token}"]
    if inherited := _inherited(was):
        entry["env_vars"] = inherited
    # The URL stands in the options. Here a client would expand its variables into the JSON.
    entry["env"] = variables | {WAS: json.dumps(was | dict.fromkeys(was.keys() & {"url", "httpUrl"}, ""))}
    return options


def restore(entry: dict[str, object], url: str) -> None:
    variables, was = dict(part(entry, "env")), {"url": url}
    with suppress(ValueError, TypeError):
        was = dict(json.loads(str(variables.pop(WAS, ""))))
    for key in ("command", "args", "env", "env_vars"):
        entry.pop(key, None)
    entry |= was | dict.fromkeys(was.keys() & {"url", "httpUrl"}, url)
    for key in filter(was.__contains__, _HEADERS):
        entry[key] = {name: variables.pop(str(variable), "") for name, variable in part(was, key).items()}
    if variables:
        entry["env"] = variables


def header_values(entry: Mapping[str, object]) -> list[str]:
    """In either form. Any of them may be a secret."""
    moved = (value for name, value in part(entry, "env").items() if name.startswith(_HEADER))
    return [
        str(value) for value in (*moved, *(value for key in _HEADERS for value in part(entry, key).values()))
    ]


def _inherited(was: Mapping[str, object]) -> list[object]:
    return [*part(was, "env_http_headers").values(), *filter(None, [was.get("bearer_token_env_var")])]
