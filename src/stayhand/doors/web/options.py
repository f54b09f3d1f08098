"""Where the server listens, and by which names it may be reached."""

from __future__ import annotations

import socket
from dataclasses import dataclass
from functools import cached_property
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from stayhand.core.errors import InputError
from stayhand.record.actors import check_agent_name
from stayhand.remote.wire import is_loopback


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def split_host(authority: str) -> tuple[str, int | None] | None:
    """The name and port of a `Host` header, or None if it is anything more or less than those."""
    try:
        parts = urlsplit(f"//{authority}")
        if parts.netloc != authority or "@" in authority or not parts.hostname:
            return None
        return parts.hostname, parts.port
    except ValueError:
        return None


def check_url(url: str) -> str:
    """The origin that people and agents use to reach the server."""
    scheme, _, rest = url.strip().lower().rstrip("/").partition("://")
    if scheme not in ("http", "https") or split_host(rest) is None:
        raise InputError("BAD_INPUT", "Write --url with no path, such as https://stayhand.example.com.")
    return f"{scheme}://{rest.removesuffix(':443' if scheme == 'https' else ':80')}"


def sign_in_link(origin: str, code: str) -> str:
    return f"{origin}/login?code={code}"


@dataclass(frozen=True)
class Options:
    host: str = "127.0.0.1"
    port: int = 3456  # 0 takes a free one
    anonymous_agent: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None
    behind_proxy: bool = False
    url: str | None = None  # as `check_url` returns it

    def __post_init__(self) -> None:
        if self.tls_key and not self.tls_cert:
            raise InputError("BAD_INPUT", "--tls-key needs --tls-cert too.")
        if not is_loopback(self.host) and not (self.tls_cert or self.behind_proxy):
            raise InputError(
                "TLS_REQUIRED",
                f"On {self.host or 'every address'}, tokens would cross the network in the clear. Add --tls-cert "
                "and --tls-key, or --behind-proxy if a proxy in front provides TLS.",
            )
        if self.anonymous_agent is not None:
            check_agent_name(self.anonymous_agent)
            if not self.private:
                raise InputError(
                    "BAD_INPUT",
                    "--anonymous-agent works on loopback only, with no proxy in front. "
                    "Give the agent a token: stayhand token create NAME --agent",
                )

    @property
    def private(self) -> bool:
        """Whether only this machine can reach the server."""
        return is_loopback(self.host) and not self.behind_proxy and self.url is None

    def origin(self, port: int) -> str:
        """Where a person finds the server, once it listens on `port`."""
        address = _address(self.host)
        host = f"[{self.host}]" if isinstance(address, IPv6Address) else self.host
        if not host or (address and address.is_unspecified):
            host = "localhost"
        return self.url or f"{'https' if self.tls_cert else 'http'}://{host}:{port}"

    def answers_to(self, name: str) -> bool:
        """Any other name may be a stranger's, made to resolve to this machine. A bare address cannot be."""
        return is_loopback(name) or name in self._names or (not self.private and _address(name) is not None)

    @cached_property
    def _names(self) -> set[str | None]:
        if self.private:
            return set()
        return {self.host.lower(), socket.gethostname().lower(), urlsplit(self.url or "").hostname}
