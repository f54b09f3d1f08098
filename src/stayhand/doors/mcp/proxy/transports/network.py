"""HTTP clients that follow the environment's proxy variables, request by request.

httpx sets up every proxy that the variables name when a client is made, and so fails over one that no request
would use.
"""

from __future__ import annotations

import ipaddress
from contextlib import suppress
from urllib.request import getproxies, proxy_bypass

import httpx2

CONNECT_SECONDS = 15


class UnusableProxyError(httpx2.ConnectError):
    """Its words are ours, and quote nothing."""


def client() -> httpx2.AsyncClient:
    return httpx2.AsyncClient(transport=_Routes(), timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS))


class _Routes(httpx2.AsyncBaseTransport):
    def __init__(self) -> None:
        self._by_origin: dict[tuple[str, bytes], httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if (origin := (request.url.scheme, request.url.netloc)) not in self._by_origin:
            try:
                limits = httpx2.Limits(max_connections=None)
                self._by_origin[origin] = httpx2.AsyncHTTPTransport(proxy=_proxy(request.url), limits=limits)
            except (ValueError, OSError, httpx2.InvalidURL):
                raise UnusableProxyError(
                    "The environment's proxy or certificates cannot be used. "
                    "Check HTTPS_PROXY, HTTP_PROXY, ALL_PROXY, NO_PROXY and SSL_CERT_FILE."
                ) from None
        return await self._by_origin[origin].handle_async_request(request)

    async def aclose(self) -> None:
        for transport in self._by_origin.values():
            await transport.aclose()


def _proxy(url: httpx2.URL) -> str | None:
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.decode()) or _is_exempt(url.host, proxies.get("no", "")):
        return None
    return proxy.replace("socks://", "socks5://", 1) if "://" in proxy else f"http://{proxy}"


def _is_exempt(host: str, no_proxy: str) -> bool:
    """This machine, which to a proxy would be another, and the ranges in NO_PROXY, which urllib does not read."""
    for network in ("127.0.0.0/8", "::1", *no_proxy.split(",")):
        with suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(network.strip(), strict=False):
                return True
    return host == "localhost"
