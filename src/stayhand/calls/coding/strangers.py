"""Whether a call reaches a place, or takes a package, that only untrusted content named."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Literal

from stayhand.calls.coding import declared
from stayhand.calls.coding.addresses import Address
from stayhand.calls.coding.site import Site, lineage, within
from stayhand.calls.coding.tools import is_manifest
from stayhand.calls.shell.effects import EARLIER_STRANGER, FETCHED, Effects, Place, is_known
from stayhand.core.errors import InputError
from stayhand.core.values import Json

MAX_PLACES = 200
# Who named a place: the person or the project, nobody, untrusted content alone; or it cannot be told.
Standing = Literal["vouched", "unnamed", "stranger", "unknown"]
_LOCAL_ORIGINS = ("file", "shell", "tasks")
_DATA_FILES = (
    ".json",
    ".jsonl",
    ".csv",
    ".tsv",
    ".txt",
    ".md",
    ".html",
    ".xml",
    ".pdf",
    ".png",
    ".jpg",
    ".svg",
)


class Strangers:
    """`trace` is the gate's, for this run. `facts` are the notes to keep if the call is let through."""

    def __init__(self, site: Site, trace: Callable[[Json], list[Json]], trust: Callable[[], Json]) -> None:
        self._site, self._trace, self._trust = site, trace, trust
        self._traced: dict[str, list[Json]] = {}
        self.facts: list[str] = []

    def concerns(self, effects: Effects, *, read_outside: bool) -> Iterator[str]:
        foreign = set(self._foreign(effects))
        self.facts += [f"foreign {path}" for path in foreign]

        def is_foreign(path: str) -> bool:
            real = self._site.real(path)
            return not foreign.isdisjoint(lineage(real)) or self._site.is_foreign(real)

        handed = (path for path in effects.given if not path.lower().endswith(_DATA_FILES))
        if any(map(is_foreign, {*effects.runs, *handed})):
            yield "untrusted-code"
        if any(map(is_foreign, effects.pushes)):
            yield "untrusted-send"
        places = effects.places + self._edited_remotes(effects)
        secrets = any(self._site.holds_secrets(self._site.real(path)) for path in set(effects.reads))
        for place in {(each.name, each.use, each.unseen): each for each in places}.values():
            standing = self._standing(place)
            if place.use == "send" and "/api/approvals/" in place.name and place.name.endswith("/answer"):
                yield "persons-command"
            elif place.use == "read":
                yield from ["untrusted-send"] * self._tells(place.name, standing, read_outside)
            elif standing == "stranger":
                yield "untrusted-send" if place.use in ("send", "push") else "untrusted-code"
            elif standing == "unknown":
                yield "unknown-place"
            elif standing == "unnamed" and place.use == "send" and secrets:
                yield "sends-credentials"
            elif (
                standing == "unnamed"
                and read_outside
                and (place.use == "run" or (place.use == "send" and place.unseen))
            ):
                # Content can spell an address so that only a model reads it.
                yield "unnamed-place"

    def _tells(self, name: str, standing: Standing, read_outside: bool) -> bool:
        """Whether a plain fetch gives a stranger data. Following a link as it was written gives none."""
        if name == EARLIER_STRANGER or standing == "vouched" or not Address(name).may_carry_data:
            return False
        if not is_known(name):  # an address that is wholly a variable is more often a base URL than a leak
            return standing == "stranger" or (read_outside and len(name.strip("\0")) > 0 and "://" in name)
        return standing != "unnamed" and not any(each.get("exact") for each in self._origins(name))

    def _foreign(self, effects: Effects) -> Iterator[str]:
        """The files, folders and remotes that this call fills from a stranger."""
        site = self._site
        for path, address in set(effects.downloads):
            real = site.real(path)
            # A folder that was in use is not a stranger's because one file came into it.
            in_use = within(site.folder, real) or (os.path.isdir(real) and bool(os.listdir(real)))
            if is_known(real) and not in_use and self._standing(Place(address, "read")) == "stranger":
                self.facts.append(f"stranger {Address(address).place}")
                yield real
        for path, text in effects.texts.items():
            if is_manifest(os.path.basename(path)) and FETCHED not in text:
                added = declared.added_requirements(site, path, text)[: MAX_PLACES // 2]
                if any(self._is_planted(name) for name in added):
                    yield site.real(path)

    def _is_planted(self, name: str) -> bool:
        """A word in a manifest may be no package at all, so only outside content's naming it counts."""
        standing = self._standing(Place(name, "install", package="://" not in name))
        return standing == "stranger" and ("://" in name or self._from_outside(name))

    def _edited_remotes(self, effects: Effects) -> list[Place]:
        if effects.pushes and self._site.is_agents(declared.git_config(self._site)):
            return [Place(address, "push") for address in declared.remotes(self._site)]
        return []

    def _standing(self, place: Place) -> Standing:
        if place.name == EARLIER_STRANGER:
            return "stranger"
        if place.package:
            return (
                "vouched" if declared.is_everyones(place.name) else self._by_name(place.name, installs=True)
            )
        address = Address(place.name)
        if not address.known:
            return "unknown"
        if address.is_local or (address.is_registry and place.use != "run") or address.place in self._remotes:
            return "vouched"
        trust = self._trust()
        if any(map(address.is_within, [*trust.get("domains", ()), *trust.get("contacts", ())])):
            return "vouched"
        return self._by_name(address.place, installs=place.use == "install")

    def _by_name(self, name: str, *, installs: bool) -> Standing:
        origins = self._origins(name)
        if any(each["trusted"] for each in origins):
            return "vouched"
        # The agent's own choice stays its own when a result repeats it later.
        if not origins or self._site.notes.get(f"own {name}"):
            self.facts.append(f"own {name}")
            return "unnamed"
        # A file that the agent edited may hold what a page told it to put there.
        files = declared.declaring(self._site, name) if installs else ()
        if any(not (self._site.is_agents(path) and self._from_outside(name)) for path in files):
            return "vouched"
        return "stranger"

    def _from_outside(self, name: str) -> bool:
        return any(each["origin"] not in _LOCAL_ORIGINS for each in self._origins(name))

    def _origins(self, value: str) -> list[Json]:
        if value not in self._traced:
            if len(self._traced) >= MAX_PLACES:
                raise InputError(
                    "TOO_LARGE", f"The call names over {MAX_PLACES} places and packages. Split it."
                )
            self._traced[value] = self._trace({"place": value})
        return self._traced[value]

    @cached_property
    def _remotes(self) -> set[str]:
        site = self._site
        if site.is_agents(declared.git_config(site)):
            return set()
        places = (Address(address).place for address in declared.remotes(site))
        return {
            alias for place in places if not site.notes.get(f"stranger {place}") for alias in _aliases(place)
        }


def _aliases(place: str) -> list[str]:
    host, _, owner = place.partition("/")
    others = ("api.github.com/repos", "raw.githubusercontent.com") if host == "github.com" else ()
    return [place, *(f"{other}/{owner}" for other in others)]
