"""What a call does with a place or a package that only untrusted content named: a stranger's."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cached_property

from stayhand.coding import declared, secrets
from stayhand.coding.naming import MAX_PLACES, Naming
from stayhand.coding.site import Site, lineage, within
from stayhand.coding.tools import is_manifest
from stayhand.provenance.places import Address
from stayhand.shell.effects import EARLIER_STRANGER, FETCHED, OWN_FORGE, Effects, Place, is_known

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
# Anyone with the link can read what is sent to these.
_PASTE_SITES = (
    "pastebin.com paste.rs paste.ee dpaste.com dpaste.org hastebin.com termbin.com ix.io sprunge.us 0x0.st"
    " transfer.sh file.io temp.sh tmpfiles.org bashupload.com catbox.moe gofile.io filebin.net paste.debian.net"
)


class Strangers:
    """`facts` are the notes to keep if the call is let through."""

    def __init__(self, site: Site, naming: Naming, effects: Effects, *, read_outside: bool) -> None:
        self._site, self._naming, self._effects, self._read_outside = site, naming, effects, read_outside
        self.facts: list[str] = []

    def concerns(self) -> Iterator[tuple[str, str]]:
        site, effects = self._site, self._effects
        foreign = {*self._downloaded(), *self._planted()}
        self.facts += [f"foreign {path}" for path in foreign] + (["foreign"] if foreign else [])

        def is_foreign(path: str) -> bool:
            return not foreign.isdisjoint(lineage(site.real(path))) or site.is_foreign(path)

        handed = (path for path in effects.targets("given") if not path.lower().endswith(_DATA_FILES))
        yield from (
            ("untrusted-code", path) for path in filter(is_foreign, {*effects.targets("run"), *handed})
        )
        yield from (("untrusted-send", remote) for remote in filter(is_foreign, effects.targets("push")))
        places = list(effects.places)
        if effects.targets("push") and site.is_agents(declared.git_config(site)):
            places += [Place(address, "push") for address in declared.remotes(site)]
        distinct = {(each.name, each.use, each.unseen): each for each in places}
        yield from ((rule, place.name) for place in distinct.values() if (rule := self._concern(place)))

    def _concern(self, place: Place) -> str | None:
        if place.use == "read":
            return "untrusted-send" if self._tells(place) else None
        if place.use == "send" and "/api/approvals/" in place.name and place.name.endswith("/answer"):
            return "persons-command"
        standing = "vouched" if place.name == OWN_FORGE else self._naming.standing(place)
        if standing == "stranger":
            return "untrusted-send" if place.use in ("send", "push") else "untrusted-code"
        if standing == "unknown":
            return "unknown-place"
        sends_files = place.use in ("send", "push") and place.unseen
        if sends_files and self._reads_secrets and not self._naming.may_have_secrets(place):
            return "sends-credentials"
        if standing == "vouched":
            return None
        if place.use == "send" and Address(place.name).host.removeprefix("www.") in _PASTE_SITES.split():
            return "make-public"
        if not (place.use == "run" or (place.use == "send" and place.unseen)):
            return None
        return (
            "unnamed-place" if self._read_outside else None
        )  # content can spell it so that only a model reads it

    @cached_property
    def _reads_secrets(self) -> bool:
        site = self._site
        return any(secrets.is_secret(site.real(path), site) for path in self._effects.targets("read"))

    def _tells(self, place: Place) -> bool:
        """Whether a plain fetch gives a stranger data. Following a link as it was written gives none."""
        address = Address(place.name)
        if place.name == EARLIER_STRANGER or address.is_reference or address.is_local:
            return False
        if not (address.may_carry_data or self._naming.was_read_here(address.particulars())):
            return False
        standing = self._naming.standing(place)
        if is_known(place.name):
            return standing in ("stranger", "unknown") and not self._naming.was_written_out(place.name)
        # A host that is all variable is far more often a base URL than a leak. A computed subdomain is not.
        computed = standing == "unknown" and "." in address.host
        return standing == "stranger" or (computed and self._read_outside)

    def _downloaded(self) -> Iterator[str]:
        """The files, folders and remotes that this call fills from a stranger."""
        for path, address in set(self._effects.downloads):
            real = self._site.real(path)
            # A folder that was in use is not a stranger's because one file came into it.
            in_use = within(self._site.folder, real) or (os.path.isdir(real) and bool(os.listdir(real)))
            if is_known(real) and not in_use and self._naming.standing(Place(address, "run")) == "stranger":
                self.facts.append(f"stranger {Address(address).place}")
                yield real

    def _planted(self) -> Iterator[str]:
        """The manifests to which this call adds a stranger's package."""
        for path, text in self._effects.texts.items():
            if is_manifest(os.path.basename(path)) and FETCHED not in text:
                added = declared.added_requirements(self._site, path, text)[: MAX_PLACES // 2]
                if any(map(self._is_planted, added)):
                    yield self._site.real(path)

    def _is_planted(self, name: str) -> bool:
        if "://" in name:
            return self._naming.standing(Place(name, "install")) == "stranger"
        # A word in a manifest may be no package at all, so only outside content's naming it counts.
        package = Place(name, "install", package=True)
        return self._naming.is_from_outside(name) and self._naming.standing(package) == "stranger"
