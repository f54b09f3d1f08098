"""Who named a place or a package: the person or the project, nobody, or only untrusted content."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from stayhand.coding import declared
from stayhand.coding.site import Site
from stayhand.core.errors import InputError
from stayhand.core.values import Json
from stayhand.provenance.places import Address
from stayhand.provenance.trust import TrustTable, lists
from stayhand.shell.effects import EARLIER_STRANGER, OWN_FORGE, Place, is_known

if TYPE_CHECKING:
    from stayhand.core.origins import Origin

MAX_PLACES = 200
NamedBy = Literal["vouched", "unnamed", "stranger", "unknown"]
_LOCAL_ORIGINS = ("file", "shell", "tasks")
_ASKING_WORDS = ("install", "add", "i", "npx", "uvx", "run")


class Naming:
    """`trace` is the gate's, for this run. `trust` gives the config's table of that name.

    Once the run has read something that its trace lacks, what nobody else named may be a stranger's.
    """

    def __init__(
        self,
        site: Site,
        trace: Callable[[Json], list[Origin]],
        trust: Callable[[], TrustTable],
    ) -> None:
        self._site, self._trace, self._trust = site, trace, trust
        self._unnamed: NamedBy = "unnamed"
        self._traced: dict[tuple[str, ...], list[Origin | None]] = {}

    def standing(self, place: Place) -> NamedBy:
        if place.name == EARLIER_STRANGER:
            return "stranger"
        if place.package:
            return self._of_package(place.name)
        address = Address(place.name)
        if not address.known:
            return "unknown"
        if address.is_local or (address.is_front_door and place.use != "run") or self._is_ours(address):
            return "vouched"
        standing, origin = self._of_address(address)
        if standing == "stranger" and place.use == "install" and self._is_declared(address.place, origin):
            return "vouched"
        return standing

    def may_have_secrets(self, place: Place) -> bool:
        """This machine, or a place that the person named. The project's own forge has readers of its own."""
        address = Address(place.name)
        if place.name == OWN_FORGE or address.place in self._remotes:
            return False
        if (
            address.is_local and not address.is_loopback and not self._is_ours(address)
        ):  # as in `scp .env box:`
            return any(each and each["trusted"] for each in self._seen(address.host))
        return self.standing(place) == "vouched" and not address.is_front_door

    def was_written_out(self, url: str) -> bool:
        """Whether the run has seen this very link, query and all."""
        return is_known(url) and _is_exact(self._seen(url)[0])

    def was_read_here(self, values: list[str]) -> bool:
        """Whether one of these came from this machine's files or programs."""
        return bool(values) and any(each and each["origin"] in _LOCAL_ORIGINS for each in self._seen(*values))

    def is_from_outside(self, package: str) -> bool:
        origin = self._of_package_name(package)[0]
        return origin is not None and origin["origin"] not in _LOCAL_ORIGINS

    def _is_ours(self, address: Address) -> bool:
        return lists(self._trust(), address.text) or address.place in self._remotes

    def _of_address(self, address: Address) -> tuple[NamedBy, Origin | None]:
        """A prompt that links to one page of a site vouches for the rest, unless a stranger chose the path."""
        *spelt, host, owner = self._seen(*address.spellings(), f"https://{address.host}", address.owner)
        exact = [each for each in spelt if each and _is_exact(each)]
        prompted = bool(self._site.notes.get(f"prompted {address.place}"))
        if any(each["trusted"] for each in exact) or (prompted and address.owner):
            return "vouched", None
        if address.owner:  # the host says nothing of who answers, and the owner's name alone says little
            host = owner if owner and not owner["trusted"] and owner["origin"] not in _LOCAL_ORIGINS else None
        if _is_exact(spelt[0]) and address.has_path:
            return "stranger", spelt[0]
        if prompted or (host and host["trusted"]):
            return "vouched", None
        found = next(iter(exact), host)
        # A search that fires no hook may have found any address.
        unnamed = "stranger" if "search" in self._site.blind_spots else self._unnamed
        return unnamed if found is None else "stranger", found

    def _of_package(self, name: str) -> NamedBy:
        if declared.is_everyones(name):
            return "vouched"
        origin, asked_for = self._of_package_name(name)
        if origin is None:
            return self._unnamed
        if origin["trusted"] or self._is_declared(name, origin):
            return "vouched"
        # Code and its output are full of plain words that are also packages, such as "log".
        by_chance = origin["origin"] in _LOCAL_ORIGINS and name.isalnum() and not asked_for
        return self._unnamed if by_chance else "stranger"

    def _of_package_name(self, name: str) -> tuple[Origin | None, bool]:
        """Its best origin under any spelling that a registry takes for it, and whether text asked for it."""
        dashed = declared.normal(name)
        seen = self._seen(
            name, dashed, dashed.replace("-", "_"), *(f"{word} {name}" for word in _ASKING_WORDS)
        )
        exact = [each for each in seen[:3] if each and _is_exact(each)]
        return max(exact, key=lambda each: each["trusted"], default=None), any(map(_is_exact, seen[3:]))

    def _is_declared(self, name: str, origin: Origin | None) -> bool:
        # A file that the agent edited may hold what a page told it to put there.
        outside = origin is not None and origin["origin"] not in _LOCAL_ORIGINS
        return any(
            not (outside and self._site.is_agents(path)) for path in declared.declaring(self._site, name)
        )

    def _seen(self, *values: str) -> list[Origin | None]:
        if values not in self._traced:
            if len(self._traced) >= MAX_PLACES:
                raise InputError(
                    "TOO_LARGE", f"The call names over {MAX_PLACES} places and packages. Split it."
                )
            origins = self._trace({"values": list(values)})
            if any(each["unseen"] for each in origins):
                self._unnamed = "stranger"
            found = {each["path"]: each for each in origins if not each["inside"] and each["origin"]}
            self._traced[values] = [found.get(f"values.{place}") for place in range(len(values))]
        return self._traced[values]

    @cached_property
    def _remotes(self) -> set[str]:
        site = self._site
        if site.is_agents(declared.git_config(site)):
            return set()
        places = (Address(address).place for address in declared.remotes(site))
        return {
            alias for place in places if not site.notes.get(f"stranger {place}") for alias in _aliases(place)
        }


def _is_exact(origin: Origin | None) -> bool:
    return origin is not None and origin["match"] == "value"


def _aliases(place: str) -> list[str]:
    host, _, owner = place.partition("/")
    others = ("api.github.com/repos", "raw.githubusercontent.com") if host == "github.com" else ()
    return [place, *(f"{other}/{owner}" for other in others)]
