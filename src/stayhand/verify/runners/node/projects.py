"""Finding the baseline's projects on Vitest or Jest, and how their `test` scripts start them."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from glob import glob
from itertools import pairwise
from pathlib import PurePosixPath
from typing import NamedTuple

from stayhand.verify.runners.node.manifest import Manifest

KINDS = ("vitest", "jest")
# Packages that are shown, copied or tested on, and are none of the repository's own unless a workspace lists them.
_SAMPLES = re.compile(
    r"(^|/)_*(node_modules|examples?|samples?|demos?|templates?|fixtures?|playgrounds?|bench\w*|tests?)_*/"
)
_MEMBER = re.compile(rb"""(?:["'\[,]|- ) *(?:\./)?([\w@*][\w@*./-]*)""")
_OTHER_RUNNER = re.compile(r"\b(mocha|ava|tap|uvu|jasmine|karma|react-scripts)\b|--test\b")
_CONFIG = re.compile(r"(vitest|jest)\.(config|workspace)\.\w+")
_PROGRAM = re.compile(r"(?:.*/)?(vitest|jest)(?:\.[cm]?js)?")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_SEVERAL = ("run-s", "run-p", "npm-run-all")
_ELSEWHERE = re.compile(r"-[rwFC]|-ws|--(recursive|filter|workspaces?|prefix|dir|cwd)(=.*)?|workspaces?")
_MAX_DEPTH = 5


class Project(NamedTuple):
    """One way to start a runner."""

    kind: str
    folder: str
    args: tuple[str, ...] = ()
    node_flags: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()

    def arguments(self, cwd: str) -> list[str]:
        """With patterns of files expanded, as the shell would. The value of an option is likely to be quoted."""
        return [
            each
            for before, word in pairwise(("", *self.args))
            for each in ("*" in word and not before.startswith("-") and sorted(glob(word, root_dir=cwd)))
            or [word]
        ]


def is_inside(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def upwards(folder: str) -> Iterator[str]:
    yield folder
    if folder.strip("/"):
        yield from upwards(os.path.dirname(folder))


def manifests(paths: Collection[str], read: Callable[[str], bytes]) -> dict[str, Manifest]:
    """The repository's own packages by folder, each before those inside it."""
    found: dict[str, Manifest] = {}
    members: list[str] = []
    for folder in sorted(os.path.dirname(path) for path in paths if os.path.basename(path) == "package.json"):
        is_member = any(PurePosixPath("/" + folder).match(member) for member in members)
        if is_member or not _SAMPLES.search(folder + "/"):
            found[folder] = manifest = Manifest(read(os.path.join(folder, "package.json")))
            listing = json.dumps(manifest.fields.get("workspaces")).encode()
            if (path := os.path.join(folder, "pnpm-workspace.yaml")) in paths:
                listing += read(path)
            members += [os.path.join("/", folder, os.fsdecode(each)) for each in _MEMBER.findall(listing)]
    return found


def find(packages: Mapping[str, Manifest], paths: Collection[str], forced: str | None) -> list[Project]:
    """By a package's `test` script; or else, where no package in or around it has one, by its settings."""
    kinds = [forced] if forced else KINDS
    found = [
        project
        for folder, manifest in packages.items()
        for project in _started(folder, manifest.scripts, manifest.scripts.get("test", ""), 0)
        if project.kind in kinds
    ]
    configured = {
        (os.path.dirname(path), config[1])
        for path in paths
        if (config := _CONFIG.fullmatch(os.path.basename(path)))
    }
    for is_configured in (True, False):
        for folder, manifest in packages.items():
            if any(is_inside(each.folder, folder) for each in found):
                continue
            if _OTHER_RUNNER.search(manifest.scripts.get("test", "")) and not forced:
                continue
            if is_configured:
                hints = [kind for kind in KINDS if (folder, kind) in configured]
                hints += ["jest"] if "jest" in manifest.fields else []
            elif not any(is_inside(folder, each.folder) for each in found):
                hints = [kind for kind in KINDS if kind in manifest.dependencies or kind == forced]
            else:
                continue
            found += [Project(kind, folder) for kind in hints if kind in kinds][:1]
    return sorted(dict.fromkeys(found), key=lambda project: project.folder)


def _commands(script: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(script, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words: list[str] = []
    with suppress(ValueError):
        for word in [*lexer, ";"]:
            if word.strip("();<>|&") or not word:
                words.append(word)
            else:
                yield words
                words = []


def _started(folder: str, scripts: Mapping[str, str], script: str, depth: int) -> Iterator[Project]:
    """The runners that a script starts, by itself or through the package's other scripts."""
    for words in _commands(script) if depth < _MAX_DEPTH else ():
        place = next((place for place, word in enumerate(words) if _PROGRAM.fullmatch(word)), len(words))
        managed = [place for place, word in enumerate(words[:place]) if word in (*_MANAGERS, *_SEVERAL)]
        if managed and any(map(_ELSEWHERE.fullmatch, words[managed[0] : place])):
            continue
        variables = tuple(
            (found[1], found[2]) for word in words[:place] if (found := _ASSIGNMENT.fullmatch(word))
        )
        called = [word for word in words[managed[0] + 1 :] if word in scripts] if managed else []
        if called and scripts[called[0]] != script:
            is_several = words[managed[0]] in _SEVERAL
            rest = (
                [] if is_several else [word for word in words[words.index(called[0]) + 1 :] if word != "--"]
            )
            for name in called if is_several else called[:1]:
                for inner in _started(folder, scripts, f"{scripts[name]} {shlex.join(rest)}", depth + 1):
                    yield inner._replace(variables=variables + inner.variables)
        elif place < len(words):
            flags = words[words.index("node") + 1 : place] if "node" in words[:place] else []
            kind = _PROGRAM.findall(words[place])[0]
            yield Project(kind, folder, tuple(words[place + 1 :]), tuple(flags), variables)
