"""What both sides agree on. Each request is `POST /api/remote/PART/METHOD` with a JSON object."""

PREFIX = "/api/remote/"
GATE_PREFIX = f"{PREFIX}gate/"
MAX_BODY_BYTES = 64 * 1024 * 1024
LONGEST_WAIT_SECONDS = 25  # under the idle timeout of common reverse proxies


def is_loopback(host: str) -> bool:
    """Whether a host is this machine, so that a token may reach it without TLS."""
    from ipaddress import ip_address

    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
