"""`stayhand demo`."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout

import click

from stayhand.doors.cli.base import Command, emit, said_yes, wants_json


@click.command(cls=Command)
def demo() -> int:
    """Watch a scripted agent meet every guard. It needs no model and no key.

    It works in a temporary project, opens the dashboard, and stops for your answers. With --yes, or no
    terminal, it answers by itself.

    Example: stayhand demo
    """
    from stayhand.doors.demo.story import tell

    with redirect_stdout(sys.stderr if wants_json() else sys.stdout):
        try:
            story = tell(interactive=sys.stdin.isatty() and sys.stdout.isatty() and not said_yes())
        except EOFError:  # the user quit
            return 0
    emit(story, lambda _: None)
    return 0 if story["ok"] else 1
