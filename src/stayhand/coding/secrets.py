"""Files that hold secrets, which an agent may edit but should neither send away nor commit."""

from __future__ import annotations

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase

from stayhand.coding.site import Site, within
from stayhand.shell.effects import UNKNOWN, Effect, Effects, is_known

_NAMES = (
    *(
        ".env",
        ".env.*",
        "*.env",
        "id_rsa",
        "id_dsa",
        "id_ecdsa",
        "id_ed25519",
        "*.pem",
        "*.key",
        "*.p12",
        "*.pfx",
    ),
    *("credentials.json", "service-account*.json", ".netrc", ".pypirc"),
)
_MODELS = {"example", "sample", "template", "dist", "defaults", "schema", "test", "enc", "age", "gpg"}


def is_secret(path: str, site: Site) -> bool:
    name = os.path.basename(path).lower()
    if not any(fnmatchcase(name, pattern) for pattern in _NAMES) or _MODELS.intersection(name.split(".")):
        return site.is_credential(path)
    # A certificate is public, and has the same ending as its key.
    return not name.endswith(".pem") or "PRIVATE KEY" in (site.text(path) or "PRIVATE KEY")


def added(adding: Effect, effects: Effects, site: Site) -> Iterator[str]:
    """The secrets that a `git add` names or sweeps up, but for those that a prompt asked to commit."""
    paths = [os.path.normpath(os.path.join(adding.target, name)) for name in adding.names]
    sweeps = not paths or any(not os.path.isfile(path) for path in paths)
    if sweeps and not site.is_past and not {"-u", "--update"}.intersection(adding.options):
        paths += _untracked(adding, paths, effects, site)
    for path in dict.fromkeys(paths):
        if is_secret(path, site):
            from stayhand.coding.asked import asked_for

            if not asked_for(site.notes, "commit", os.path.basename(path)):
                yield path


def _untracked(adding: Effect, paths: list[str], effects: Effects, site: Site) -> list[str]:
    if not (
        is_known(adding.target) and os.path.isdir(adding.target) and site.branch(adding.target) != UNKNOWN
    ):
        return []
    from stayhand.coding.undo.git import Repository

    repository, forced = Repository(adding.target), {"-f", "--force"}.intersection(adding.options)
    pathspecs = [name if is_known(name) else "." for name in adding.names] or [":/"]
    listed = repository.text(
        "ls-files", "-z", "--others", *([] if forced else ["--exclude-standard"]), "--", *pathspecs, fine=128
    )
    found = [os.path.normpath(repository.path(name)) for name in listed.split("\0")[:-1]]
    # What this very command writes is not on the disk yet.
    for path in filter(is_known, effects.texts):
        is_swept = is_secret(path, site) and any(within(path, each) for each in paths or site.roots)
        if is_swept and (forced or not repository.text("check-ignore", "--", path, fine=1)):
            found.append(path)
    return found
