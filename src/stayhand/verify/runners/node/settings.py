"""The runners' settings, read as text: which files they are, what these name, and what a change to one may hide."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import pairwise

from stayhand.verify.runners.node.manifest import Manifest
from stayhand.verify.runners.node.projects import Project, upwards

_NAME = re.compile(
    r"(vitest|vite|jest|babel)([.-][\w.-]+)?[.-](config|workspace|projects|shared|preset|setup)(\.[\w.-]+)?\.\w+|"
    r"[jt]sconfig([.-][\w.-]+)?\.json|\.babelrc(\.\w+)?|\.swcrc|\.env\.test[\w.]*"
)
_FIXTURE = re.compile(r"(^|/)_*fixtures?_*/")
# The keys and the options that name files which the runner loads by itself.
_KEY = re.compile(
    rb"""\b(?:setupFiles\w*|global(?:Setup|Teardown)|(?:testE|e)nvironment|snapshot(?:Serializers|Resolver)|preset|"""
    rb"""(?:testR|r)unner|resolver|reporters|transform|projects|extends)["']?\s*[:=]\s*"""
    rb"""(\[[^\]]*|\{[^}]*|(?:\([^()]*\)|[^,\n(])*)"""
)
_OPTION = re.compile(r"-[cr]|--(config|workspace|projects|setupFiles\w*|global\w+|env\w*|require|import)")
_STRING = re.compile(rb"""["'`](?:<rootDir>|\$\{\w+\})?/?([\w.@/-]+)["'`]""")
_IMPORT = re.compile(rb"""(?:\bfrom|\bimport|\brequire)\s*\(?\s*["'](\.[^"']*)""")
_ENDINGS = ("", ".ts", ".js", ".tsx", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".json")
# What our own runs turn off or cannot show, so that comparing runs says nothing of it.
_UNSEEN = re.compile(
    rb"""\b(retry\w*|bail|update\w*|allowOnly|dangerously\w+|onUnhandledError|passWithNoTests|changed\w*|only[A-Z]\w+|"""
    rb"""\w*[tT]hresholds?|lines|branches|functions|statements|\w*[cC]overage\w*|reporters|\w*[sS]equencer|shard|"""
    rb"""plugins|automock|testResultsProcessor|testFailureExitCode|diagnostics|isolatedModules|strict\w*|no[A-Z]\w+)\b"""
    rb"""["']?\s*[:(]\s*(\[[^\]]*|[\w.]*)"""
)


def is_fixture(path: str) -> bool:
    """Settings and tests among the tests' data are data."""
    return bool(_FIXTURE.search(path))


def is_named_so(path: str) -> bool:
    return bool(_NAME.fullmatch(os.path.basename(path))) and not is_fixture(path)


def within(package: Manifest) -> bytes:
    """Jest's, where `package.json` holds them."""
    return json.dumps(package.fields.get("jest")).encode()


def differ_unseen(old: bytes, new: bytes) -> bool:
    """Code that the runner newly loads can bend any check, and still let a test be made to fail."""
    before, after = (
        [
            b"".join(value.split()).replace(b"'", b'"')
            for each in (_UNSEEN, _KEY)
            for value in each.findall(text)
        ]
        for text in (old, new)
    )
    return before != after


class Settings:
    def __init__(
        self,
        paths: Collection[str],
        read: Callable[[str], bytes],
        packages: Mapping[str, Manifest],
        projects: list[Project],
    ) -> None:
        self._paths, self._read, self._packages = paths, read, packages
        waiting = list(filter(is_named_so, paths))
        for project in projects:
            words = (part for word in (*project.node_flags, *project.args) for part in word.split("=", 1))
            for option, value in pairwise(words):
                waiting += self._resolved(project.folder, value) if _OPTION.fullmatch(option) else ()
        for folder, package in packages.items():
            waiting += self._named_in(folder, within(package))
        self.files: set[str] = set()  # With the set-up files that they name.
        while waiting:
            if (path := waiting.pop()) not in self.files and os.path.basename(path) != "package.json":
                self.files.add(path)
                waiting += self._named_in(os.path.dirname(path), read(path))

    def aliases(self, package: str) -> bool:
        """Whether they seem to lead imports of a package of the workspace to its source."""
        texts = [self._read(path) for path in self.files if "tsconfig" not in path]
        scope = re.escape(package.partition("/")[0].encode(errors="replace"))
        alias = re.compile(
            rb"(?s)tsconfigPaths|pathsToModuleNameMapper|onditions|(alias|NameMapper).*" + scope
        )
        return any(map(alias.search, [*texts, *map(within, self._packages.values())]))

    def _named_in(self, folder: str, text: bytes) -> Iterator[str]:
        home = next((above for above in upwards(folder) if above in self._packages), "")
        for name in (os.fsdecode(name) for value in _KEY.findall(text) for name in _STRING.findall(value)):
            # A bare word, such as `node`, names a package.
            for start in {folder, home} if re.search("[./]", name) else ():
                yield from self._resolved(start, name)
        # They may import the source too, so only what is named after the tests goes along.
        for name in map(os.fsdecode, _IMPORT.findall(text)):
            if re.search("(?i)jest|vite|test-?setup", os.path.basename(name)) and "src/" not in name:
                yield from self._resolved(folder, name)

    def _resolved(self, folder: str, name: str) -> list[str]:
        path = os.path.normpath(os.path.join(folder, name))
        forms = (stem + ending for stem in (path, os.path.splitext(path)[0]) for ending in _ENDINGS)
        return [form for form in forms if form in self._paths][:1]
