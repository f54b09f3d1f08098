"""`stayhand install` and `stayhand uninstall`."""

from __future__ import annotations

import os
import shlex
import sys
from typing import TYPE_CHECKING

import click

from stayhand.core.text import visible
from stayhand.doors.cli.base import Command, confirm, emit, project_folders, said_yes, say, wants_json
from stayhand.hosts import HOSTS

if TYPE_CHECKING:
    from stayhand.doors.install.plan import Plan

_client = click.argument("client", type=click.Choice(list(HOSTS), case_sensitive=False), metavar="CLIENT")
_dry_run = click.option("--dry-run", is_flag=True, help="Show the diff, and change nothing.")
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command(cls=Command, epilog=f"CLIENT is one of {', '.join(HOSTS)}.")
@_client
@click.option("--proxy/--no-proxy", default=None, help="Put its MCP servers behind the proxy. Default: ask.")
@_dry_run
def install(client: str, proxy: bool | None, dry_run: bool) -> None:
    """Add the hooks and the MCP server to a client's settings.

    It also turns on the log's summaries.
    It shows the diff first, keeps all else in the files, and is safe to repeat. --yes also accepts the offer
    of the proxy.

    Example: stayhand install claude
    """
    from stayhand.core.config import FILE_NAME
    from stayhand.core.places import default_root, is_root

    plan = _plan(client)
    plan.install(proxy=_offer(plan) if proxy is None else proxy)
    notes = []
    if names := plan.unguarded():
        notes.append(f"Not behind the proxy: {', '.join(names)}. To put them there, add --proxy.")
    if names := plan.remote():
        notes.append(
            f"Left as they are, for their transport or the client's own sign-in: {', '.join(names)}."
        )
    for url in plan.proxied_urls():
        notes.append(f"If it needs a sign-in, run: stayhand login {shlex.quote(_masked(url, plan))}")
    if plan.client.hooks and not is_root(plan.root):
        notes.append("This is no project yet, so your default project serves. To make it one: stayhand init")
    if not plan.client.hooks:
        path = os.path.join(plan.root if is_root(plan.root) else default_root(), FILE_NAME)
        notes.append(f"Its rules and trusted contacts go in {path}.")
    notes += [
        plan.client.last_step,
        "Answer requests in `stayhand serve`. Check the set-up with `stayhand doctor`.",
    ]
    _apply(plan, dry_run, notes)


@click.command(cls=Command)
@_client
@_dry_run
def uninstall(client: str, dry_run: bool) -> None:
    """Take out of a client's settings what `install` put there.

    Your rules, the store and the keys stay.

    Example: stayhand uninstall claude
    """
    plan = _plan(client)
    plan.uninstall()
    _apply(plan, dry_run, [])


def _plan(client: str) -> Plan:
    from stayhand.doors.install.plan import Plan, settings_root

    return Plan(HOSTS[client], settings_root((*project_folders(), ".")[0]))


def _offer(plan: Plan) -> bool:
    if said_yes() or not plan.unguarded():
        return True
    if not sys.stdin.isatty():
        return not plan.client.hooks  # without hooks, the proxy is all that guards a call
    names = visible(", ".join(plan.unguarded()))
    return click.confirm(f"Put these MCP servers behind the proxy: {names}?", default=True, err=True)


def _apply(plan: Plan, dry_run: bool, notes: list[str]) -> None:
    changed = plan.changed()
    files = [{"path": file.path, "diff": _masked(file.diff(), plan)} for file in changed]
    if not wants_json() or (sys.stdin.isatty() and not said_yes()):
        for line in (line for file in files for line in [*file["diff"].split("\n"), ""]):
            say(line.expandtabs(4), err=wants_json(), fg=_COLOURS.get(line[:1]))
    if changed and not dry_run:
        confirm("Make these changes?")
        for file in changed:
            file.save()

    def draw(_: object) -> None:
        done = (
            "Nothing was written." if dry_run else f"Changed {' and '.join(file.path for file in changed)}."
        )
        say(done if changed else f"The settings of {plan.client.title} need no change.")
        for note in [] if dry_run else notes:
            say(visible(note))

    emit(
        {
            "client": plan.client.name,
            "changed": bool(changed) and not dry_run,
            "files": files,
            "notes": notes,
        },
        draw,
    )


def _masked(diff: str, plan: Plan) -> str:
    """The lines round a change often hold a server's token."""
    from stayhand.core.masking import mask
    from stayhand.doors.install.remote_servers import header_values

    for value in (value for entry in plan.entries().values() for value in header_values(entry)):
        diff = diff.replace(f'"{value}"', '"…"')
    masked: str = mask(diff)
    return masked
