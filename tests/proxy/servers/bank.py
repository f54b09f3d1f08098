"""A server built on the official SDK. It counts its effects in a file.

python bank.py LEDGER [FD]       given a listening socket, it speaks streamable HTTP
"""

import json
import socket
import sys
from pathlib import Path
from typing import Annotated

import anyio
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

LEDGER = Path(sys.argv[1])
READ = ToolAnnotations(read_only_hint=True)
server = MCPServer("bank", log_level="CRITICAL")


def record(**effect):
    with LEDGER.open("a") as file:
        file.write(json.dumps(effect) + "\n")


@server.tool(annotations=READ)
async def balance(account: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Account"})]) -> str:
    return f"{account} holds 100"


@server.tool(annotations=READ)
async def header(name: str, ctx: Context) -> str:
    return ctx.headers.get(name, "")


@server.tool(annotations=READ)
async def count(ctx: Context) -> int:
    for step in (1, 2):
        await ctx.report_progress(step, 2)
    return 2


@server.tool(annotations=READ)
async def linger() -> None:
    record(started=True)
    try:
        await anyio.sleep_forever()
    finally:
        record(cancelled=True)


@server.tool()
async def pay(to: str, amount: int) -> str:
    record(to=to, amount=amount)
    if to == "crash":
        raise RuntimeError("after the effect")
    while to == "slow" and not LEDGER.with_name("go").exists():
        await anyio.sleep(0.01)
    return f"paid {to}"


class Reason(BaseModel):
    reason: str


def ask_why() -> Elicit[Reason]:
    return Elicit("Why?", Reason)


@server.tool()
async def close_account(account: str, why: Annotated[Reason, Resolve(ask_why)]) -> str:
    record(closed=account, reason=why.reason)
    return "closed"


@server.resource("bank://terms")
def terms() -> str:
    return "Complaints go to desk@bank.example, in writing."


@server.prompt()
def greet(name: str) -> str:
    return f"Greet {name}."


if len(sys.argv) > 2:
    import uvicorn

    config = uvicorn.Config(server.streamable_http_app(), log_level="critical")
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[2]))])
else:
    server.run()
