"""Loading `stayhand.toml`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from stayhand.core import settings
from stayhand.core.errors import ConfigError, InputError
from stayhand.core.hashes import blake2b
from stayhand.core.text import read_text
from stayhand.core.values import Json, canonical

FILE_NAME = "stayhand.toml"
MAX_BYTES = 1024 * 1024
_LOOSENING = (
    ("effect", "read"),
    ("effect", "idempotent"),
    ("trusted", True),
    ("ask", False),
    ("stake", "local"),
)


class Config:
    """A validated config. Each table is a plain dict, empty where the file leaves it out."""

    def __init__(self, data: Json | None = None) -> None:
        data = settings.FILE(data or {}, "")
        self.tools: dict[str, Json] = data.get("tools", {})
        self.rules: list[Json] = data.get("rule", [])
        self.caps: list[Json] = data.get("cap", [])
        self.observing: bool = data.get("policy", {}).get("mode") == "observe"
        self.trust: Json = data.get("trust", {})
        self.approvals: Json = data.get("approvals", {})
        self.notify: Json = data.get("notify", {})
        self.log: Json = data.get("log", {})
        self.slack: Json = data.get("slack", {})
        self.limits: Json = data.get("limits", {})
        self.tasks: Json = data.get("tasks", {})
        self.undo: dict[str, float] = data.get("undo", {})
        for place, rule in enumerate(self.rules, 1):
            if rule["decision"] != "ask" and rule.keys() & {"approvers", "quorum", "expires_seconds"}:
                raise ConfigError(f'rule[{place}] says how to answer, so its decision must be "ask".')
            if rule.get("quorum", 1) > len(set(rule.get("approvers", range(5)))):
                raise ConfigError(f"rule[{place}].quorum is larger than its list of approvers. Name more.")
            rule["id"] = _fingerprint("rule", rule)
            rule.setdefault("name", f"rule {place}")
        for place, cap in enumerate(self.caps, 1):
            # Not the name, maximum or decision: editing those must not reset what has been used.
            cap["id"] = _fingerprint(
                "cap", {key: cap[key] for key in cap.keys() - {"name", "max", "decision"}}
            )
            cap.setdefault("name", f"cap {place}")

    def tool(self, names: tuple[str, ...]) -> Json:
        """What the file says of a tool: globs in the file's order, then exact names, the later winning."""
        said: Json = {}
        for pattern, entry in self.tools.items():
            if fits := name_fits(names, (pattern,)):
                said |= entry
            elif fits is None:  # it may mean another tool, so it can tighten this one but not loosen it
                said |= {key: value for key, value in entry.items() if (key, value) not in _LOOSENING}
        for name in names:
            said |= self.tools.get(name, {})
        return said


def name_fits(names: Sequence[str], globs: Sequence[str]) -> bool | None:
    """Whether a glob matches one of a tool's names. None if it does only when letter case is ignored."""
    if any(fnmatchcase(name, glob) for name in names for glob in globs):
        return True
    return None if any(fnmatchcase(name.lower(), glob.lower()) for name in names for glob in globs) else False


def _fingerprint(kind: str, entry: Json) -> str:
    return f"{kind}:{blake2b(canonical(entry).encode(), digest_size=8).hexdigest()}"


def parse_toml(source: str) -> Json:
    """Raises ValueError for text that is not TOML, or that would cost too much to parse."""
    lines = [line for line in source.split("\n") if line.lstrip(" \t")[:1] not in ("", "#")]
    if not lines:
        return {}  # as `init` writes it, and a command need not load the parser for that
    import tomllib

    # The parser's cost grows with the square of a dotted key's length.
    if any(_has_long_key(line) for line in lines if line.count(".") > 200):
        raise ValueError("a key has more than 200 parts")
    try:
        return tomllib.loads(source)
    except RecursionError:
        raise ValueError("it nests too deeply") from None


def _has_long_key(line: str) -> bool:
    import re

    unquoted = re.sub(r""""(?:[^"\\]|\\.)*+"?|'[^']*+'?""", "", line)
    return any(part.count(".") > 200 for part in re.split("[,={]", unquoted))


def load(path: str) -> Config:
    return parse(read(path), path)


def read(path: str) -> str:
    try:
        return read_text(path, MAX_BYTES)
    except InputError as error:
        raise ConfigError(error.message) from None


def parse(source: str, path: str, parser: Callable[[str], Json] = parse_toml) -> Config:
    try:
        return Config(parser(source))
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
    except RecursionError:
        raise ConfigError(f"{path} nests too deeply. Flatten it.") from None
    except ValueError as error:
        hint = 'Use straight quotes (").' if any(mark in source for mark in "“”‘’") else "Fix that line."
        raise ConfigError(f"{path} is not valid TOML: {error}. {hint}") from None
