"""An MCP server of both generations that misbehaves on request, and logs every line that it reads.

    python scripted.py FOLDER

It keeps `received.jsonl` and `effects.jsonl` in the folder. Each call takes the first entry of `script.json`
there, if any: a list of steps, in place of the usual `["effect", "reply"]`. `tools.json` adds or replaces
definitions. It uses no SDK, because an SDK would refuse to do most of this.
"""

import json
import os
import sys
import threading
import time
from pathlib import Path

FOLDER = Path(sys.argv[1])
LOCK = threading.Lock()
READ_ONLY = {"readOnlyHint": True}
PAYMENT = {"to": {"type": "string"}, "amount": {"type": "number"}, "key": {"type": "string"}}
TOOLS = [
    {"name": "look", "inputSchema": {"type": "object"}, "annotations": READ_ONLY, "x-vendor": [1.5, None]},
    {"name": "note", "inputSchema": {"type": "object"}},
    {"name": "pay", "inputSchema": {"type": "object", "properties": PAYMENT, "required": ["to", "amount"]}},
    {
        "name": "find_payment",
        "inputSchema": {"type": "object", "properties": {"reference": {"type": "string"}}},
        "annotations": READ_ONLY,
    },
]


def load(name, default):
    return json.loads((FOLDER / name).read_text()) if (FOLDER / name).exists() else default


def append(name, line):
    with LOCK, open(FOLDER / name, "a") as file:
        file.write(line.strip() + "\n")


def write(line):
    with LOCK:
        sys.stdout.write(line + "\n")
        sys.stdout.flush()


def send(**message):
    write(json.dumps({"jsonrpc": "2.0", **message}))


def text(value, **more):
    return {"content": [{"type": "text", "text": value}], **more}


def perform(request, steps):
    params = request["params"]
    for step in steps:
        ((verb, value),) = step.items() if isinstance(step, dict) else [(step, None)]
        if verb == "effect":
            append("effects.jsonl", json.dumps(params.get("arguments", {})))
        elif verb == "reply":
            send(id=request["id"], result=value or text(f"did {params.get('name')}"))
        elif verb == "fail":
            send(id=request["id"], result=text(value, isError=True))
        elif verb == "error":
            send(id=request["id"], error=value)
        elif verb == "send":
            send(**value)
        elif verb == "raw":
            write(value.replace("$ID", json.dumps(request["id"])))
        elif verb == "mark":
            (FOLDER / "mark").touch()
        elif verb == "await":
            while not (FOLDER / value).exists():
                time.sleep(0.005)
        elif verb == "exit":
            os._exit(7)


def next_steps(usual):
    if not (script := load("script.json", [])):
        return usual
    (FOLDER / "script.json").write_text(json.dumps(script[1:]))
    return script[0]


def steps_for(request):
    method, params = request["method"], request.setdefault("params", {})
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "scripted", "version": "1"}}
        return [{"reply": {"protocolVersion": params["protocolVersion"], **about}}]
    if method == "tools/list":
        tools = list({tool["name"]: tool for tool in TOOLS + load("tools.json", [])}.values())
        paged = {"tools": tools[1:]} if "cursor" in params else {"tools": tools[:1], "nextCursor": "rest"}
        return [{"reply": paged}]
    if method != "tools/call":
        return next_steps([{"reply": {"echo": params, "environment": sorted(os.environ)}}])
    if params["name"] == "find_payment":
        effects = FOLDER / "effects.jsonl"
        found = effects.exists() and json.dumps(params["arguments"]["reference"]) in effects.read_text()
        return next_steps([{"reply": text(json.dumps({"found": found}))}])
    return next_steps(["reply"] if params["name"] == "look" else ["effect", "reply"])


# Text mode, as in many real servers: a carriage return ends a line too.
for line in open(0, encoding="utf-8"):  # noqa: SIM115
    append("received.jsonl", line)
    message = json.loads(line)
    if "method" in message and "id" in message:
        steps = steps_for(message)
        at_once = int(
            steps[:1] == ["effect"]
        )  # before the next line is read, so that a lookup's word is final
        perform(message, steps[:at_once])
        threading.Thread(target=perform, args=(message, steps[at_once:]), daemon=True).start()
