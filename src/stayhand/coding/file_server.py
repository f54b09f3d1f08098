"""Undo for the filesystem MCP server behind the proxy, which works in the folders that its command names."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from stayhand.calls.protocol import Call
from stayhand.coding import defaults, tools
from stayhand.coding.site import is_own_name, within
from stayhand.coding.undo.saving import Saving
from stayhand.coding.undo.shelf import Shelf
from stayhand.shell.effects import Effects


def save_for(call: Call, *, command: Sequence[str], shelf: Callable[[], Shelf]) -> Saving | None:
    """Make the copy, and tell the gate that the call is local if it can be undone, or that it must ask."""
    args, server = call["args"], call.get("server")
    if tools.kind_of(call["tool"], server, args) != "write":
        return None
    served = [os.path.realpath(word) for word in map(os.path.expanduser, command[1:]) if os.path.isdir(word)]
    named = {
        name: args[name] for name in ("path", "source", "destination") if isinstance(args.get(name), str)
    }
    # The server takes a relative path from one of its folders, or from where it was started.
    places = {
        name: {os.path.join(folder, os.path.expanduser(path.strip())) for folder in served or [os.getcwd()]}
        for name, path in named.items()
    }
    effects = Effects()
    if call["tool"] != "create_directory" and args.get("dryRun") is not True:
        effects.add("overwrite", *places.get("path", ()), *places.get("destination", ()))
    real = {os.path.realpath(path) for paths in places.values() for path in paths}
    # A client may give the server other folders in place of its command's.
    elsewhere = [path for path in real if not any(within(path, folder) for folder in served)]
    saving = Saving(effects, [*served, *map(os.path.dirname, elsewhere)], shelf(), call)
    call.pop("declared", None)
    if concerns := [("own-files", path) for path in real if is_own_name(path)] or saving.failures:
        blocks, asks = defaults.checks(concerns, "")
        call["checks"] += blocks or asks
        call["atStake"] = defaults.at_stake(concerns)
    elif real and not elsewhere:
        call["declared"] = {"stake": "local"}
    return saving
