"""JSON values: their limits, their one encoding, and keyed hashes of them."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from stayhand.core.errors import InputError
from stayhand.core.hashes import blake2b

Json = dict[str, Any]

MAX_ARGUMENT_BYTES = 4 * 1024 * 1024
MAX_DEPTH = 32
INFINITY = float("inf")  # `math` is one more library for a hook to load
MAX_NAME_LENGTH = 256
_MAX_INTEGER_BITS = 4096

# Keys are sorted, and each type keeps its own spelling (1, 1.0, "1", true; integers at full length), so
# values that differ never encode alike. For events, which hold no floats, only integers under 2**53 and
# ASCII keys, this is also RFC 8785's canonical form.
canonical = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False, check_circular=False
).encode


def keyed_hash(key: bytes, purpose: str, value: object) -> str:
    """A hash that nobody without the project's key can test guesses against."""
    data = f"{purpose}\0{canonical(value)}".encode()
    return blake2b(data, key=key, digest_size=20).hexdigest()


def check_name(name: object, what: str) -> str:
    """Refuse a name (of a tool, run or subject) that could not be stored and shown as it is."""
    if not isinstance(name, str):
        raise InputError("BAD_INPUT", f"The {what} must be text, not {type(name).__name__}.")
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise InputError(
            "BAD_INPUT", f"The {what} must be printable text of 1 to {MAX_NAME_LENGTH} characters. Rename it."
        )
    return name


def check_arguments(args: object) -> Json:
    """Refuse arguments that are not a plain JSON object within the limits."""
    if not isinstance(args, dict):
        raise InputError("BAD_INPUT", 'The arguments must be a JSON object, such as {"amount": 10}.')
    _measure(args, MAX_DEPTH, MAX_ARGUMENT_BYTES)
    return args


def too_deep() -> InputError:
    return InputError("TOO_LARGE", f"The arguments nest deeper than {MAX_DEPTH} levels. Flatten them.")


def too_large() -> InputError:
    return InputError("TOO_LARGE", f"The arguments are larger than {MAX_ARGUMENT_BYTES:,} bytes. Send less.")


def _measure(value: object, depth: int, room: int) -> int:
    if isinstance(value, str):
        room -= 2 + (len(value) if value.isascii() else _utf8_length(value))
    elif isinstance(value, dict | list):
        if depth == 0:
            raise too_deep()
        room -= 2
        for item in value:
            room = _measure(item, depth - 1, room)
            if isinstance(value, dict):
                if not isinstance(item, str):
                    raise InputError("BAD_INPUT", "An object's keys must be strings.")
                room = _measure(value[item], depth - 1, room)
    elif isinstance(value, float) and not abs(value) < INFINITY:
        raise InputError(
            "BAD_INPUT", "An argument is NaN or infinite, which JSON cannot hold. Send a number."
        )
    elif isinstance(value, int) and value.bit_length() > _MAX_INTEGER_BITS:
        raise InputError("TOO_LARGE", f"An integer is longer than {_MAX_INTEGER_BITS} bits. Send it as text.")
    elif value is None or isinstance(value, int | float):
        room -= 8 + (value.bit_length() // 4 if isinstance(value, int) else 0)
    else:
        raise InputError("BAD_INPUT", f"An argument is a {type(value).__name__}, which JSON cannot hold.")
    if room < 0:
        raise too_large()
    return room


def _utf8_length(text: str) -> int:
    try:
        return len(text.encode())
    except UnicodeEncodeError:
        raise InputError("BAD_INPUT", "An argument holds a lone surrogate. Send valid Unicode.") from None


def parse_json(text: str | bytes, what: str) -> Any:
    """Parse JSON from outside, refusing what two parsers could read differently: repeated keys and NaN."""
    try:
        return _STRICT.decode((text if isinstance(text, str) else text.decode()).removeprefix("\ufeff"))
    except RecursionError:
        raise InputError("TOO_LARGE", f"{what} nests too deeply. Flatten it.") from None
    except ValueError as error:
        raise InputError("BAD_INPUT", f"{what} is not valid JSON: {error}.") from None


def no_repeats(pairs: list[tuple[str, Any]]) -> Json:
    value = dict(pairs)
    if len(value) != len(pairs):
        raise ValueError("an object has the same key twice")
    return value


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number")


_STRICT = json.JSONDecoder(object_pairs_hook=no_repeats, parse_constant=_no_constant)


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


MISSING: Any = object()


def select(value: object, path: tuple[str, ...], *, any_case: bool = False) -> Iterator[Any]:
    """Every value at a path of keys. A list stands for each of its items; a dead end yields `MISSING`.

    `any_case` reads keys as some tools do (Go's JSON decoder, for one), whatever their letter case.
    """
    if isinstance(value, list):
        if path and path[0].isdecimal():
            index = int(path[0])
            yield from select(value[index], path[1:], any_case=any_case) if index < len(value) else (MISSING,)
        elif not value:
            yield MISSING
        else:
            for item in value:
                yield from select(item, path, any_case=any_case)
    elif not path:
        yield value
    elif isinstance(value, dict):
        # A key may itself hold dots, and either spelling must meet the same rule.
        fold = str.casefold if any_case else str
        cuts = {fold(".".join(path[:cut])): cut for cut in range(1, len(path) + 1)}
        keys = [key for key in value if fold(key) in cuts]
        for key in keys:
            yield from select(value[key], path[cuts[fold(key)] :], any_case=any_case)
        if not keys:
            yield MISSING
    else:
        yield MISSING
