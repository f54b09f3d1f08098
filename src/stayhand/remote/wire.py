"""What both sides agree on. Each request is `POST /api/remote/PART/METHOD` with a JSON object."""

PREFIX = "/api/remote/"
MAX_BODY_BYTES = 64 * 1024 * 1024
LONGEST_WAIT_SECONDS = 25  # under the idle timeout of common reverse proxies
