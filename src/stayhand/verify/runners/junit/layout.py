"""Which files are a named runner's tests, source and harness: as its table says, and as its command shows."""

from __future__ import annotations

import itertools
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property

from stayhand.core.errors import ConfigError, InputError
from stayhand.verify.patch.roles import Concern
from stayhand.verify.policy import Policy
from stayhand.verify.runners.junit import rust
from stayhand.verify.runners.layout import CommonLayout, folder_of_baseline, matches

# The files that decide what is built and run, by a word of the command or the suffix of the tests.
_BUILD_FILES = {
    "make": r"(GNU)?[Mm]akefile|[^/]*\.mk",
    "just": r"\.?[Jj]ustfile",
    "cmake ctest": r"CMakeLists\.txt|[^/]*\.cmake",
    ".go": r"go\.(mod|sum|work|work\.sum)",
    ".rs": r"Cargo\.(toml|lock)|build\.rs|\.cargo/config(\.toml)?|\.config/nextest\.toml|rust-toolchain(\.toml)?",
    ".js npm pnpm yarn": (
        r"package(-lock)?\.json|pnpm-[^/]*\.yaml|yarn\.lock|\.npmrc|\.mocharc\.\w+|[tj]sconfig[^/]*\.json"
    ),
    ".java .kt .scala .groovy": (
        r"pom\.xml|mvnw|\.mvn/.*|[^/]*\.gradle(\.kts)?|gradle(w|\.properties|/.*)|junit-platform\.properties"
    ),
}
_SCRIPTS = ("", ".sh", ".bash", ".js", ".py", ".rb", ".pl")
_WORD = re.compile(r"[\w@+./-]+")
_RULE = re.compile(r"(?m)^(\w[^:\n]*):.*((?:\n[ \t].*)*)")


def _language(path: str) -> str:
    return re.sub(r"^\.[cm]?[jt]sx?$", ".js", os.path.splitext(path)[1])


class JunitLayout(CommonLayout):
    is_found = True

    def __init__(
        self,
        name: str,
        paths: Iterable[str],
        read: Callable[[str], bytes],
        policy: Policy,
        changed: Iterable[str],
    ) -> None:
        super().__init__(paths, read, policy)
        self.name, self.table, self.key = name, policy.runners[name], f"verify.runners.{name}"
        self.root = folder_of_baseline(self.table.get("root", ""), f"{self.key}.root", self._paths)
        command = self.table["command"]
        self.words = _WORD.findall(command if isinstance(command, str) else " ".join(command))
        self._tests, self._source, self._harness, self.ignored, self._reports = (
            self._globs(given)
            for given in (
                self.table["tests"],
                self.table.get("source", []),
                self.table.get("harness", []),
                self.table.get("ignored", []),
                [self.table["report"]] if "report" in self.table else [],
            )
        )
        every = {*self._paths, *changed}
        tests = [path for path in every if matches(path, self._tests)]
        self._languages = {*map(_language, self._tests)} & {rust.SUFFIX} or {*map(_language, tests)} - {""}
        if not tests and rust.SUFFIX not in self._languages:
            raise self._mistake("tests", 'matches no file. Give globs from its root, such as "test/*.js"')
        clues = {*map(os.path.basename, self.words), *self._languages}
        known = [files for keys, files in _BUILD_FILES.items() if clues.intersection(keys.split())]
        self._build_file = re.compile(f"(?:^|(?<=/))({'|'.join(known) or '(?!)'})$")
        if not any(self.is_code(path) and not matches(path, self._tests) for path in every):
            raise self._mistake(
                "source",
                "matches no file besides the tests. Give the source's globs, and keep them out of `tests`",
            )

    def _mistake(self, key: str, sentence: str) -> ConfigError:
        return ConfigError(f"In the baseline's stayhand.toml, {self.key}.{key} {sentence}, and commit that.")

    def _globs(self, given: list[str]) -> list[str]:
        """From the top. `*` crosses folders, and `**/` may stand for none."""
        return [
            os.path.normpath(os.path.join(self.root, "".join(parts))).replace(os.sep, "/")
            for glob in given
            for parts in itertools.product(
                *(("", "*/") if part == "**/" else (part,) for part in re.split(r"(\*\*/)", glob, maxsplit=4))
            )
        ]

    def _is_inside(self, path: str) -> bool:
        return not self.root or path.startswith(self.root + "/")

    def is_code(self, path: str) -> bool:
        is_of_its_language = self._is_inside(path) and _language(path) in self._languages
        return matches(path, self._tests + self._source) or (is_of_its_language and not self._source)

    def owns(self, path: str) -> bool:
        return self.is_code(path) or self._runners_role(path) is not None

    def is_build_file(self, path: str) -> bool:
        """In its root, below it or above it."""
        found = self._build_file.search(path)
        return bool(found and (self._is_inside(path) or (self.root + "/").startswith(path[: found.start()])))

    def _runners_role(self, path: str) -> str | None:
        if matches(path, self._harness) or self.is_build_file(path) or path in self._scripts:
            return "harness"
        if matches(path, self._tests):
            return "test"
        return "inert" if matches(path, self._reports) else None

    @cached_property
    def _scripts(self) -> set[str]:
        """The files that the command runs: itself, through a recipe for tests, or through a shell script."""
        words = [*self.words, *_WORD.findall(" ".join(self._recipes()))]
        found: set[str] = set()
        for word in words:
            path = os.path.normpath(os.path.join(self.root, word))
            is_new = path in self._paths and path not in found
            if is_new and _language(path) in _SCRIPTS and not matches(path, self._tests + self._source):
                found.add(path)
                if _language(path) in ("", ".sh", ".bash"):
                    words += _WORD.findall(self._read(path).decode(errors="replace"))
        return found

    def _recipes(self) -> Iterator[str]:
        for path in self._paths:
            if os.path.dirname(path) == self.root and self.is_build_file(path):
                text = self._read(path).decode("utf-8-sig", "replace")
                recipes = _RULE.findall(text)
                with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                    recipes = list(json.loads(text)["scripts"].items())
                yield from (str(recipe) for name, recipe in recipes if "test" in name or name in self.words)

    def of_change(self, path: str, old: bytes, new: bytes) -> str:
        role = super().of_change(path, old, new)
        if role == "docs" and self.is_code(path):
            return "source"  # A compiler takes it wherever it lies.
        if role == "source" and path.endswith(rust.SUFFIX) and old and new:
            before, after = rust.split(old), rust.split(new)
            if before.tests != after.tests and before.code.strip() == after.code.strip():
                return "test"
        return role

    def _settings_concerns(self, path: str, old: bytes, new: bytes) -> set[Concern] | None:
        return {"checks", "dependencies"} if self.is_build_file(path) else None

    def is_shipped(self, path: str) -> bool:
        """Nothing is known of how it is packaged."""
        return True

    def place_for_test(self, name: str, suffix: str) -> str:
        raise self.no_hidden_tests()

    def no_hidden_tests(self) -> InputError:
        return InputError(
            "BAD_INPUT",
            f"The runner {self.name} takes no hidden tests, since its command decides which files run. "
            "Leave them out, and run them yourself on the patch.",
        )
