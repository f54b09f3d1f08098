"""The patch's version of the files that it may not have changed."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from contextlib import suppress

from stayhand.verify.patch import diff
from stayhand.verify.patch.changes import Patch
from stayhand.verify.runners.node.syntax.tree import Source, Unreadable

EXTENSIONS = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")


def module_of(path: str) -> str:
    """What a file has in common with each way to import it."""
    stem = posixpath.splitext(path)[0] if path.endswith(EXTENSIONS) else path
    return posixpath.dirname(stem) or "." if posixpath.basename(stem) == "index" else stem


def resolved(importer: str, specifier: str) -> str:
    """The module that a relative import names."""
    return module_of(posixpath.normpath(posixpath.join(posixpath.dirname(importer), specifier)))


class Project:
    def __init__(self, patch: Patch) -> None:
        self.patch = patch
        self._texts: dict[str, dict[str, bytes]] = {}
        self._sources: dict[str, Source] = {}

    def texts(self, role: str) -> dict[str, bytes]:
        if role not in self._texts:
            patch = self.patch
            paths = (
                path
                for path in patch.files
                if path.endswith(EXTENSIONS) and patch.layout.of_path(path) == role
            )
            texts = (
                (path, patch.changes[path].new if path in patch.changes else patch.read_baseline(path))
                for path in paths
            )
            self._texts[role] = {path: text for path, text in texts if diff.is_text(text)}
        return self._texts[role]

    def naming(self, word: str, role: str) -> Iterator[Source]:
        """Only the files that hold the word are parsed."""
        wanted = word.encode(errors="replace")
        for path, text in self.texts(role).items():
            if wanted in text:
                with suppress(Unreadable):
                    self._sources[path] = self._sources.get(path) or Source(path, text)
                if path in self._sources:
                    yield self._sources[path]

    def is_of_tests(self, importer: str, specifier: str) -> bool:
        module = resolved(importer, specifier)
        return any(
            self.patch.layout.of_path(module + ending) in ("test", "support")
            for ending in (".ts", "/index.ts")
        )
