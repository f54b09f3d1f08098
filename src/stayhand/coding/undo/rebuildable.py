"""Files that a tool makes again, and that so need no copy. A change to a tracked file is never among them."""

from __future__ import annotations

import os

from stayhand.coding.undo.git import Repository

_FOLDERS = (
    "node_modules bower_components __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .eggs"
    " .next .nuxt .svelte-kit .astro .angular .turbo .parcel-cache .vite .gradle .dart_tool .nyc_output"
)
# People give these names to their own folders too, so they count only where git ignores them.
_IGNORED_FOLDERS = (
    "build _build .build dist out .output target bin obj coverage htmlcov _site site-packages vendor deps pods"
    " .cache cache test-results playwright-report storybook-static deriveddata"
)
_ENDINGS = (".pyc", ".pyo", ".o", ".class", ".tsbuildinfo", ".DS_Store", ".coverage", ".eslintcache")


def is_rebuildable_file(path: str) -> bool:
    return path.endswith(_ENDINGS)


def is_rebuildable_folder(path: str, repository: Repository | None) -> bool:
    name = os.path.basename(path).lower()
    if name in _FOLDERS.split() or name.endswith(".egg-info") or os.path.exists(f"{path}/CACHEDIR.TAG"):
        return True
    if "env" in name and os.path.exists(f"{path}/pyvenv.cfg"):
        return True
    return name in _IGNORED_FOLDERS.split() and repository is not None and repository.ignores(path)
