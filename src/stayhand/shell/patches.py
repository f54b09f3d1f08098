"""Which files a patch changes: a unified diff, or Codex's `apply_patch` format."""

from __future__ import annotations

_WRITES = ("*** Add File:", "*** Update File:", "*** Move to:", "rename to ", "copy to ")
_DELETES = ("*** Delete File:", "rename from ")


def patched_files(text: str) -> tuple[list[str], list[str]]:
    """The names that it writes, and those that it deletes."""
    writes: list[str] = []
    deletes: list[str] = []
    previous = ""
    for line in map(str.strip, text.split("\n")):
        if line.startswith("*** Move to:"):
            deletes += writes[-1:]
        if line.startswith("+++ ") and previous.startswith("--- "):
            old, new = _diff_name(previous), _diff_name(line)
            (deletes if new == "/dev/null" else writes).append(old if new == "/dev/null" else new)
        writes += [line[len(start) :].strip() for start in _WRITES if line.startswith(start)]
        deletes += [line[len(start) :].strip() for start in _DELETES if line.startswith(start)]
        previous = line
    return writes, deletes


def _diff_name(header: str) -> str:
    name = header[4:].partition("\t")[0].strip('"')
    return name[2:] if name.startswith(("a/", "b/")) else name
