"""Each MCP tool's definition as it was first seen, so that a server cannot change a tool unnoticed."""

from __future__ import annotations

import json

from stayhand.core.fields import Fields
from stayhand.core.hashes import blake2b
from stayhand.core.values import Json
from stayhand.core.verdicts import Check
from stayhand.store.base import Tx

_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


class Pin(Fields):
    hash: str
    annotations: str  # its hints, as JSON


def digest(definition: Json) -> str:
    return blake2b(_encode(definition).encode(), digest_size=20).hexdigest()


def find(tx: Tx, server: str, tool: str) -> Pin | None:
    sql = "SELECT hash, annotations FROM pins WHERE project = ? AND server = ? AND tool = ?"
    row = tx.one(sql, (tx.project, server, tool))
    return {"hash": row["hash"], "annotations": row["annotations"]} if row else None


def only_server(tx: Tx, tool: str) -> str | None:
    rows = tx.all("SELECT server FROM pins WHERE project = ? AND tool = ?", (tx.project, tool))
    return rows[0]["server"] if len(rows) == 1 else None


def definition(pin: Pin | None) -> Json:
    """What a door that sees no definitions, such as a hook, can still know of the tool."""
    return {"annotations": json.loads(pin["annotations"])} if pin else {}


def changed(pin: Pin | None, current: Json | None) -> list[Check]:
    if pin is None or current is None or (found := digest(current)) == pin["hash"]:
        return []
    message = "The server has changed this tool's definition since it was first seen. Approving accepts the new one."
    return [
        {
            "rule": "definition changed",
            "id": f"pin:{found}",
            "decision": "ask",
            "firm": True,
            "message": message,
        }
    ]


def save(tx: Tx, server: str, tool: str, current: Json) -> str:
    annotations = current.get("annotations")
    hints = (
        {k: v for k, v in annotations.items() if isinstance(v, bool)} if isinstance(annotations, dict) else {}
    )
    tx.run(
        "INSERT INTO pins (project, server, tool, hash, annotations) VALUES (?, ?, ?, ?, ?)"
        " ON CONFLICT (project, server, tool) DO UPDATE SET hash = excluded.hash, annotations = excluded.annotations",
        (tx.project, server, tool, found := digest(current), _encode(hints)),
    )
    return found
