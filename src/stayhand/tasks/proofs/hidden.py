"""A task's hidden tests. The task holds their names, and the user's own folder, outside every worktree, their text.

A name is the text's hash and then the extension, which chooses the runner. With none, the file is Python.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable

from stayhand.core import places
from stayhand.core.errors import InputError
from stayhand.core.text import visible


def keep(file: str | os.PathLike[str], text: bytes) -> str:
    extension = os.path.splitext(file)[1].lower()
    if not re.fullmatch(r"(\.[a-z0-9]{1,16})?", extension):
        raise InputError(
            "BAD_INPUT",
            f"The hidden test {visible(os.fspath(file)[-200:])} does not end in its language's extension, "
            "such as .py or .ts. Rename it.",
        )
    name = hashlib.sha256(text).hexdigest() + ("" if extension == ".py" else extension)
    places.write_private(path(name), text, replace=True)
    return name


def files(names: Iterable[str]) -> list[str] | None:
    """None unless each is here, as it was attached."""
    found = []
    for name in names:
        try:
            with open(path(name), "rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != name.partition(".")[0]:
                    return None
        except OSError:
            return None
        found.append(path(name))
    return found


def path(name: str) -> str:
    return os.path.join(places.home(), "hidden-tests", os.path.basename(name))
