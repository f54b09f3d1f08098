"""What a shell command may do where its host does not tell the hook everything."""

from __future__ import annotations

import os
from collections.abc import Iterator

from stayhand.coding.site import Site, within
from stayhand.core import places
from stayhand.hosts import HOSTS, SETTINGS_FILES
from stayhand.shell.effects import DELETES, WRITES, Effects, is_known


def concerns(effects: Effects, site: Site, command: str) -> Iterator[tuple[str, str]]:
    if "keys" in site.blind_spots:  # whatever is typed into it later is code that nobody read
        yield from (("hidden-code", program) for program in effects.targets("interactive"))
    if "folder" in site.blind_spots and site.folder not in command:
        changed = effects.targets(*WRITES, *DELETES)
        for path in changed | effects.targets("read"):
            if is_known(path) and within(path, site.folder) and _may_be_guarded(path, site, path in changed):
                yield "unknown-folder", path


def _may_be_guarded(path: str, site: Site, changed: bool) -> bool:
    """Whether the same relative path, from another folder, is a file that the rules protect."""
    name = os.path.relpath(path, site.folder)
    if name in (".", ".gitignore"):  # the store has one too, which guards nothing
        return False
    folders = {f"{site.root}/{places.STORE_FOLDER}", places.home(), f"{places.home()}/keys"}
    if changed:
        hosts = (host for host in HOSTS.values() if "folder" in host.blind_spots)
        if any(file.endswith(f"/{name}") for host in hosts for file in host.settings):
            return True  # even if it is not there yet
        inner = {os.path.dirname(file) for file in SETTINGS_FILES} - {""}
        folders |= {f"{top}/{each}" for top in (site.worktree, site.home) for each in inner}
        folders |= {site.home, f"{site.home}/.ssh", f"{site.home}/.aws"}
    found = [each for folder in folders for each in _existing(folder, name)]
    return any(site.is_own(each) or site.is_credential(each) or site.is_startup(each) for each in found)


def _existing(folder: str, name: str) -> list[str]:
    if not any(mark in name for mark in "*?["):
        return [f"{folder}/{name}"] if os.path.lexists(f"{folder}/{name}") else []
    from glob import glob

    return [f"{folder}/{each}" for each in glob(name, root_dir=folder)]
