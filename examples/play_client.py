"""Stands in for a desktop MCP client whose model reads one file and writes a text to another.

python play_client.py FOLDER FILE_TO_READ FILE_TO_WRITE TEXT

It starts the filesystem server on FOLDER, behind Stayhand's proxy.
"""

import json
import os
import subprocess
import sys

folder, source, destination, text = sys.argv[1:]
folder = os.path.realpath(folder)
proxy = ["stayhand", "proxy", "--name", "files", "--wait-seconds", "0", "--", "mcp-server-filesystem", folder]
calls = {
    "read_text_file": {"path": f"{folder}/{source}"},
    "write_file": {"path": f"{folder}/{destination}", "content": text},
}

with subprocess.Popen(proxy, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

    def send(**message: object) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

    def ask(id: str, method: str, **params: object) -> dict:
        send(id=id, method=method, params=params)
        for reply in map(json.loads, server.stdout):
            if reply.get("id") == id:
                return reply.get("result") or sys.exit(reply["error"]["message"])
        sys.exit("The server did not answer.")

    client = {"name": "practice", "version": "1"}
    ask("hello", "initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
    send(method="notifications/initialized")
    for tool, arguments in calls.items():
        result = ask(tool, "tools/call", name=tool, arguments=arguments)
        print(f"{tool}: {result['content'][0]['text'].strip()}")
