"""Reading text as people save it, and showing text that strangers wrote."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterable

from stayhand.core.errors import InputError

# Letters and marks that `str.isprintable` accepts although they draw nothing: fillers, joiners, selectors.
_BLANK_RANGES = (
    (0x034F, 0x034F),
    (0x115F, 0x1160),
    (0x17B4, 0x17B5),
    (0x180B, 0x180F),
    (0x2800, 0x2800),
    (0x3164, 0x3164),
    (0xFE00, 0xFE0F),
    (0xFFA0, 0xFFA0),
    (0xE0100, 0xE01EF),
)
_BOMS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def is_hidden(char: str) -> bool:
    """Whether a character is a control, is invisible, or changes the direction of the text."""
    point = ord(char)
    return not char.isprintable() or (point > 0x300 and any(a <= point <= b for a, b in _BLANK_RANGES))


def visible(text: str, keep: str = "") -> str:
    """Escape every hidden character, except those in `keep`, so that a terminal or page shows it as text."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(_escape(char) if is_hidden(char) and char not in keep else char for char in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def uncoloured(text: str) -> str:
    """Without a terminal's colour codes, whether they are raw or `visible` has escaped them."""
    return re.sub(r"(?:\x1b|\\u001b)(?:\[[0-9;:?]*[mKJH]|\(B)", "", text)


def _escape(char: str) -> str:
    point = ord(char)
    if char in "\n\r\t":
        return repr(char)[1:-1]
    return f"\\u{point:04x}" if point <= 0xFFFF else f"\\U{point:08x}"


def byte_order(start: bytes) -> tuple[bytes, str]:
    """The BOM of a file that starts so, and the codec for what follows it."""
    return next((each for each in _BOMS if start.startswith(each[0])), (b"", "utf-8"))


def encoding_of(start: bytes) -> str:
    """The codec for a file that starts so. It drops any BOM."""
    mark, codec = byte_order(start)
    if codec == "utf-8":
        return "utf-8-sig" if mark else codec
    return codec.rpartition("-")[0]


def decode(data: bytes, name: str) -> str:
    """Decode a file as editors save it: UTF-8, or UTF-16 or -32 with a BOM, with any line ending."""
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError("BAD_INPUT", f"{name}, line {line}: not valid UTF-8. Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def unreadable(path: str | os.PathLike[str], error: OSError) -> InputError:
    return InputError("BAD_INPUT", f"Cannot read {path}: {error.strerror}. Check the path.")


def read_text(path: str | os.PathLike[str], max_bytes: int) -> str:
    """Read and `decode` a user's file of at most `max_bytes`."""
    name = os.fspath(path)
    try:
        with open(path, "rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise unreadable(name, error) from None
    if len(data) > max_bytes:
        raise InputError("TOO_LARGE", f"{name} is larger than the limit of {max_bytes:,} bytes. Shorten it.")
    return decode(data, name)


def nearest(word: str, choices: Iterable[str]) -> str:
    """The valid choice that a misspelt word is closest to."""
    import difflib

    return difflib.get_close_matches(word.lower()[:100], list(choices), n=1, cutoff=0)[0]
