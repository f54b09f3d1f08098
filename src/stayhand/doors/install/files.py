"""A client's settings file: read as people save it, and written back with only our change in it."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any

from stayhand.core.config import FILE_NAME
from stayhand.core.errors import InputError
from stayhand.core.text import read_text
from stayhand.core.values import Json
from stayhand.doors.install import jsonc

MAX_BYTES = 16 * 1024 * 1024


class SettingsFile:
    """Change `data`, look at `diff`, then `save`. A file that is not there reads as empty."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.exists = os.path.exists(path)
        if self.exists and not os.path.isfile(path):
            raise InputError("BAD_INPUT", f"{path} is not a file. Move it away.")
        self.text = read_text(path, MAX_BYTES) if self.exists else ""
        self.data = self._parse()

    def _parse(self) -> Json:
        if self.path.endswith(".toml"):
            import tomllib

            try:
                return tomllib.loads(self.text)
            except (ValueError, RecursionError) as error:
                raise InputError(
                    "BAD_INPUT", f"{self.path} is not valid TOML: {error}. Fix that first."
                ) from None
        data = jsonc.loads(self.text, self.path) if self.text.strip() else {}
        if not isinstance(data, dict):
            raise InputError("BAD_INPUT", f"{self.path} must hold one JSON object. Fix that first.")
        return data

    def table(self, *keys: str) -> Json:
        """The object under these keys, made if it is missing."""
        found = self.data
        for key in keys:
            if found.get(key) is None:
                found[key] = {}
            if not isinstance(found := found[key], dict):
                raise InputError("BAD_INPUT", f"`{key}` in {self.path} must be an object. Fix that first.")
        return found

    def get(self, *keys: str) -> object:
        found: object = self.data
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return found

    def remove(self, *keys: str) -> None:
        """Remove an entry, and each object that is empty for it."""
        parent = self.get(*keys[:-1])
        if isinstance(parent, dict) and keys[-1] in parent:
            del parent[keys[-1]]
            if not parent and len(keys) > 1:
                self.remove(*keys[:-1])

    def new_text(self) -> str:
        if self.data == (old := self._parse()):
            return self.text
        if not self.path.endswith(".toml"):
            text = jsonc.rewrite(self.text if self.text.strip() else "{}\n", self.data)
            return "" if text.strip() == "{}" else text
        import tomlkit

        document = tomlkit.parse(self.text)
        _carry_over(old, self.data, document)
        text = tomlkit.dumps(document).rstrip("\n")
        return text and text + (self.text[len(self.text.rstrip("\n")) :] or "\n")

    def diff(self) -> str:
        import difflib

        before, after = self.text.splitlines(), self.new_text().splitlines()
        names = (self.path if self.exists else os.devnull, self.path if after else os.devnull)
        return "\n".join(difflib.unified_diff(before, after, *names, lineterm=""))

    def save(self) -> None:
        """An empty one is removed, except the config, which marks a project."""
        text, path = self.new_text(), os.path.realpath(self.path)
        if not text and not os.path.islink(self.path) and os.path.basename(path) != FILE_NAME:
            os.unlink(path)
            with suppress(OSError):  # the client's folder goes too, unless other files are left in it
                if os.path.basename(folder := os.path.dirname(path)) == "hooks":
                    os.rmdir(folder)
                    folder = os.path.dirname(folder)
                if os.path.basename(folder).startswith("."):
                    os.rmdir(folder)
            return
        from stayhand.core.rewrite import rewrite

        rewrite(path, text or ("" if self.path.endswith(".toml") else "{}\n"))


def _carry_over(old: Json, new: Json, table: Any) -> None:
    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        if isinstance(value, dict) and isinstance(old.get(key), dict):
            _carry_over(old[key], value, table[key])
        elif value != old.get(key):
            table[key] = value
