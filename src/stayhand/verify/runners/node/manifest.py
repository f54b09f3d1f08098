"""`package.json`, which holds several things at once: which of them did the patch change?"""

from __future__ import annotations

import json
import re
from contextlib import suppress

from stayhand.verify.patch.roles import Concern
from stayhand.verify.policy import text_of

REQUIRED = ("dependencies", "optionalDependencies", "peerDependencies", "devDependencies")
_INERT = re.compile(
    r"version|description|keywords|homepage|bugs|licen[cs]e|author|contributors|maintainers|funding|repository|"
    r"private|types|typings|packageManager|prettier|eslintConfig|lint-staged|commitlint|size-limit|\$schema|//.*"
)
_INSTALLED = re.compile(r"(?i).*dependencies.*|overrides|resolutions|pnpm|engines|workspaces")
_CHECK = re.compile(r"(?i)test|jest|spec|check|lint|types|tsc|cover|verify|validate|\bci\b")
_BUILD = re.compile(r"(pre|post)?(build|compile|bundle|install|prepare|pack|publish)")


class Manifest:
    def __init__(self, data: bytes) -> None:
        self.fields: dict[str, object] = {}
        self.is_broken = bool(data)
        with suppress(ValueError, RecursionError):
            if isinstance(fields := json.loads(text_of(data)), dict):
                self.fields, self.is_broken = fields, False
        self.name = str(self.fields.get("name", ""))
        self.scripts = self.table("scripts")
        self.dependencies = {name: wanted for key in REQUIRED for name, wanted in self.table(key).items()}

    def table(self, key: str) -> dict[str, str]:
        found = self.fields.get(key)
        return {name: str(value) for name, value in found.items()} if isinstance(found, dict) else {}


def changed_keys(before: Manifest, after: Manifest) -> list[str]:
    return [key for key in before.fields | after.fields if before.fields.get(key) != after.fields.get(key)]


def is_about_installing(key: str) -> bool:
    return bool(_INSTALLED.fullmatch(key))


def concerns(old: bytes, new: bytes) -> set[Concern]:
    before, after = Manifest(old), Manifest(new)
    if before.is_broken or after.is_broken:
        return {"checks"}
    found: set[Concern] = set()
    for key in changed_keys(before, after):
        if key in ("jest", "babel"):
            found.add("runner")
        elif is_about_installing(key):
            found.add("dependencies")
        elif key != "scripts" and not _INERT.fullmatch(key):
            found.add("packaging")
    for name in before.scripts | after.scripts:
        if before.scripts.get(name) == after.scripts.get(name):
            continue
        # A new script takes nothing away, unless it runs along with an old one or is called by one.
        former = [re.sub("^(pre|post)", "", name), name]
        is_felt = any(each in before.scripts for each in former) or any(
            name.partition(":")[0] + ":*" in script for script in before.scripts.values()
        )
        callers = [each for each, script in before.scripts.items() if name in script.split()]
        if is_felt and _CHECK.search(" ".join([name, before.scripts.get(name, ""), *callers])):
            found.add("checks")
        elif _BUILD.match(name):
            found.add("packaging")
    return found
