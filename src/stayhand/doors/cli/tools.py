"""`stayhand tools`: say which of a server's tools only read."""

from __future__ import annotations

import os
import sys

import click

from stayhand.core.config import FILE_NAME
from stayhand.core.errors import ForbiddenError, InputError, RefusedError
from stayhand.core.text import nearest, visible
from stayhand.core.tools import tool_names
from stayhand.core.values import MAX_NAME_LENGTH, Json
from stayhand.doors.cli.base import Command, emit, project, said_yes, say, table, wants_json
from stayhand.doors.cli.proxy import SERVER_COMMAND, server_name, server_options

EFFECTS = ("read", "idempotent", "write")


@click.command(cls=Command, context_settings=SERVER_COMMAND)
@server_options
@click.option("--effect", "chosen", metavar="TOOL=EFFECT", multiple=True, help="Overrule one proposal.")
def tools(
    name: str | None,
    url: str | None,
    headers: tuple[str, ...],
    command: tuple[str, ...],
    chosen: tuple[str, ...],
) -> None:
    """List a server's tools, and confirm which only read.

    It proposes an effect for each tool, from its annotations or its name, and writes those that you confirm
    to stayhand.toml. With no terminal it only lists, unless --yes. Name the server as you do for the proxy.

    \b
    Example:
      stayhand tools --name git -- uvx mcp-server-git
    """
    from stayhand.doors.mcp.proxy import effects
    from stayhand.doors.mcp.proxy.serve import choose_server

    transport, default_name = choose_server(command, url, headers)
    server = default_name if name is None else server_name(name)
    here = project()
    config, path = here.config(), os.path.join(here.root, FILE_NAME)
    rows: list[Json] = []
    for definition in effects.list_tools(transport):
        tool = definition["name"]
        if tool.isprintable() and 0 < len(tool) <= MAX_NAME_LENGTH:  # the gate refuses any other
            effect, source = effects.propose(definition, config.tool(tool_names(tool, server)))
            about = " ".join(str(definition.get("description") or "").split())
            rows.append(
                {"tool": tool, "server": server, "effect": effect, "source": source, "description": about}
            )
    _overrule(rows, chosen)
    if not wants_json():
        cells = ((row["tool"], row["effect"], row["source"], row["description"][:60]) for row in rows)
        table(("TOOL", "EFFECT", "FROM", "DESCRIPTION"), cells, "The server has no tools.")
    proposed = [row for row in rows if row["source"] != "config"]
    confirmed = {row["tool"]: row["effect"] for row in _confirm(proposed, path)}
    if confirmed:
        if here.actor().which is not None:
            raise ForbiddenError("PERSON_REQUIRED", "Only a person says what a tool may do. Ask the user.")
        if here.server_url:
            raise RefusedError(
                "SERVER_ONLY", "STAYHAND_URL is set, so the server's config counts. Run this where it runs."
            )
        effects.write_effects(path, server, confirmed)
        summary = f"Wrote {len(confirmed)} of them to {path}, for the server {server}."
    else:
        summary = "Nothing was written." + (" To write these, add --yes." if proposed else "")
    emit([{**row, "written": row["tool"] in confirmed} for row in rows], lambda _: say(summary))


def _overrule(rows: list[Json], chosen: tuple[str, ...]) -> None:
    by_name = {row["tool"]: row for row in rows}
    for choice in chosen:
        tool, _, effect = (part.strip() for part in choice.rpartition("="))
        if not tool or effect.lower() not in EFFECTS:
            raise InputError("BAD_INPUT", "Write --effect as TOOL=read, TOOL=idempotent or TOOL=write.")
        if tool not in by_name:
            hint = f" Did you mean {nearest(tool, by_name)}?" if by_name else ""
            raise InputError("BAD_INPUT", f"The server has no tool {visible(tool)}.{hint}")
        by_name[tool].update(effect=effect.lower(), source="option")


def _confirm(rows: list[Json], path: str) -> list[Json]:
    if said_yes() or not rows:
        return rows
    if wants_json() or not sys.stdin.isatty():
        return []
    question = f"A read runs without asking. Write these to {path}, or go through each?"
    answer = click.prompt(question, type=click.Choice(["y", "n", "each"], case_sensitive=False), default="n")
    if answer != "each":
        return rows if answer == "y" else []
    options = click.Choice([*EFFECTS, "skip"], case_sensitive=False)
    for row in rows:
        say(f"\n{visible(row['description'][:400])}", dim=True)
        row["effect"] = click.prompt(visible(row["tool"]), type=options, default=row["effect"])
    return [row for row in rows if row["effect"] != "skip"]
