"""`stayhand hook`, for its help. A host's own call goes from `doors.main` straight to the hook."""

from __future__ import annotations

import click

from stayhand.doors.cli.base import Command, project_folders
from stayhand.hosts import HOOKS
from stayhand.hosts.command import WAIT_SECONDS


@click.command(cls=Command, epilog=f"HOST is one of {', '.join(HOOKS)}.")
@click.argument("host", type=click.Choice(list(HOOKS)), metavar="HOST")
@click.option(
    "--wait-seconds",
    metavar="N",
    default=str(WAIT_SECONDS),
    show_default=True,
    help="Answer PENDING when a call has waited this long for a person.",
)
@click.option("--fail-closed", is_flag=True, help="Answer {} in place of silence, for Cursor's failClosed.")
@click.option("--remote", is_flag=True, help="Refuse to work without the server in STAYHAND_URL.")
def hook(host: str, wait_seconds: str, fail_closed: bool, remote: bool) -> int:
    """Handle one hook event of a coding agent, from stdin.

    The answer and the exit status are in the host's own format. `stayhand install` sets this up.

    Example: stayhand hook claude < event.json
    """
    from stayhand.doors.hooks.entry import main

    projects = [f"--project={folder}" for folder in project_folders()[:1]]
    flags = [flag for flag, given in (("--fail-closed", fail_closed), ("--remote", remote)) if given]
    return main([host, f"--wait-seconds={wait_seconds}", *projects, *flags])
