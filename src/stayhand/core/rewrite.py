"""Writing back a file that a person keeps."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from stayhand.core.text import byte_order


def rewrite(path: str, text: str, *, plain: bool = False) -> None:
    """Replace it whole, keeping its mode, encoding, line ends and any link to it. `plain` makes it UTF-8."""
    file = Path(os.path.realpath(path))
    old = file.read_bytes() if file.exists() else b""
    mark, codec = byte_order(old)
    if "\r\n".encode(codec) in old:
        text = text.replace("\n", "\r\n")
    if plain:
        mark, codec = b"", "utf-8"
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f"{file.name}.{os.getpid()}.tmp")
    try:
        draft.touch(0o600 if old else 0o666, exist_ok=False)  # what was there may be for its owner alone
        draft.write_bytes(mark + text.encode(codec))
        with suppress(FileNotFoundError):
            draft.chmod(file.stat().st_mode)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
