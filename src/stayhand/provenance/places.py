"""Which place an address names, and whether merely fetching it tells that place something."""

from __future__ import annotations

import re

from stayhand.provenance import addresses
from stayhand.shell.effects import is_known

# Hosts on which anyone can have a place, and how many parts of the path name its owner.
_SHARED = {
    **dict.fromkeys(("github.com", "gitlab.com", "bitbucket.org", "codeberg.org"), 1),
    **dict.fromkeys(("raw.githubusercontent.com", "gist.github.com", "gist.githubusercontent.com"), 1),
    **dict.fromkeys(("s3.amazonaws.com", "storage.googleapis.com"), 1),
    **dict.fromkeys(("webhook.site", "ntfy.sh", "codeload.github.com"), 1),
    **dict.fromkeys(("api.github.com", "pastebin.com", "hooks.slack.com"), 2),
    "discord.com": 3,
}
# Hosts that show no stranger what was asked of them.
_REFERENCE = (
    "github.com api.github.com raw.githubusercontent.com gitlab.com"
    " docs.rs stackoverflow.com docs.python.org developer.mozilla.org"
)
_MAX_PARTS = 8
_LOOPBACK = r"(?:[\w.-]*\.)?localhost|127(?:\.\d+){3}|::1"
_LOCAL = rf"{_LOOPBACK}|0\.0\.0\.0|host\.docker\.internal|[a-z][a-z_-]*\d?"


class Address:
    """A URL, `user@host:path`, a mail address or a bare host."""

    def __init__(self, text: str) -> None:
        self.text = text
        scheme, self.user, host, tail = addresses.parts(text)
        scheme, authority = scheme.lower(), self.user + host
        self._tail = tail.partition("#")[0]
        host, _, port = host[1:].partition("]") if host.startswith("[") else host.partition(":")
        self.host = host.lower().rstrip(".")
        # Browsers take a backslash for a slash and curl does not, so they would reach different hosts.
        self.known = bool(self.host) and is_known(self.host) and "\\" not in authority
        self._bucket = scheme in ("s3", "gs")
        self._mail = not scheme and bool(self.user) and not tail and ":" not in authority
        path = self._tail.partition("?")[0] if scheme or port.isdecimal() else f"{port}/{self._tail}"
        self._parts = parts = [part for part in path.lower().split("/") if part]
        self._port = f":{port}" if port.isdecimal() else ""
        owner = parts[: _SHARED.get(self._bare_host, 0)]
        self.known &= all(map(is_known, owner)) and not (owner and ".." in parts)
        self.owner = owner[-1] if owner else ""
        # Whoever answers there: the host, or one owner on a shared host.
        self.place = text.lower() if self._mail else "/".join([self.host, *owner])

    @property
    def _bare_host(self) -> str:
        return self.host.removeprefix("www.")

    @property
    def has_path(self) -> bool:
        return bool(self._parts)

    def spellings(self) -> list[str]:
        """How text may name it: first without its query, then shorter and shorter, down to its place."""
        parts = [part.partition("@")[0].removesuffix(".git") for part in self._parts[:_MAX_PARTS]]
        least = self.place.count("/")
        paths = [self._parts, *(parts[:length] for length in range(len(parts), least - 1, -1))]
        links = (
            [] if self._mail else ["/".join([f"https://{self.host}{self._port}", *path]) for path in paths]
        )
        others = [self.text]
        if least == 1 and len(parts) > 1:  # `owner/repository`
            others.append("/".join(parts[:2]))
        if self.user and not least:
            others.append(f"{self.user}@{self.host}")
        return [each if is_known(each) else "" for each in links + others]

    @property
    def is_local(self) -> bool:
        """This machine, or a name that only the user's own set-up gives a meaning."""
        host = self.host
        if "." in host and not (host[0].isdecimal() or host.endswith((".localhost", ".internal"))):
            return False  # as most are, and a hook then compiles no pattern
        return self.known and not self._bucket and bool(re.fullmatch(_LOCAL, host))

    @property
    def is_loopback(self) -> bool:
        return self.is_local and not self.user and bool(re.fullmatch(_LOOPBACK, self.host))

    @property
    def is_front_door(self) -> bool:
        """Of a host on which strangers only have places."""
        return self.is_reference and not self._parts

    @property
    def is_reference(self) -> bool:
        return self.known and self._bare_host in _REFERENCE.split()

    def particulars(self) -> list[str]:
        """The parts of its path and host that are too unusual to match something else by chance."""
        parts = [*self._parts[:_MAX_PARTS], *self.host.split(".")[:-2][:_MAX_PARTS]]
        numbered = (part for part in parts if any(map(str.isdecimal, part)))
        return [part for part in numbered if re.fullmatch(r"(?=.*[a-z]{2})[\w-]{6,99}", part)]

    @property
    def may_carry_data(self) -> bool:
        """Whether it has more in it than a page's name: a query, a login, or a long run that is no word."""
        if not is_known(self.text) or self.user or any(mark in self._tail for mark in "?=%@:; "):
            return True
        runs = re.findall(r"[A-Za-z0-9+]{12,}", f"{self.host.rsplit('.', 2)[0]}/{self._tail}")
        return any(len(run) > 32 or sum(map(str.isdigit, run)) > 1 or run.isupper() for run in runs)

    def is_within(self, domain: Address) -> bool:
        """Whether it has the same owner: `github.io` is not `ann.github.io`, nor `github.com/ann` all GitHub."""
        if domain._port not in ("", self._port) or not self.known:
            return False
        if domain.owner:
            return self.place.removeprefix("www.") == domain.place.removeprefix("www.")
        name, wanted = self._bare_host, domain._bare_host
        return name == wanted or (name.endswith(f".{wanted}") and wanted in addresses.same_owner(name))


def linked_in(text: str) -> list[Address]:
    links = re.findall(r"(?:https?://|git@)[^\s<>\"'`)\]]+", text)
    return [Address(link.rstrip(".,;:!?")) for link in links[:1000]]
