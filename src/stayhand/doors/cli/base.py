"""What every command shares: `--json`, `--yes` and `--project`, who is acting, and safe printing.

@click.group(cls=Group)                       # or, standing alone: @click.command(cls=Command)
def grants() -> None: ...

@grants.command()
def revoke(id: str) -> int | None:            # what it returns is the exit status
    emit(project().grants.revoke(id), lambda grant: say(f"Revoked {grant['id']}."))
"""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from stayhand.core.errors import InputError
from stayhand.core.text import visible

if TYPE_CHECKING:
    from stayhand.project import Project

T = TypeVar("T")
EXIT_STATUS = {"allow": 0, "block": 1, "ask": 3}


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    if value:
        context.meta[f"stayhand.{option.name}"] = value


def common_options() -> list[click.Parameter]:
    shared: dict[str, Any] = {"expose_value": False, "callback": _remember}
    return [
        click.Option(["--json"], is_flag=True, help="Print one JSON value.", **shared),
        click.Option(["--yes", "-y"], is_flag=True, help="Skip any confirmation.", **shared),
        click.Option(
            ["--project"], metavar="DIR", multiple=True, help="The project; repeat for a workspace.", **shared
        ),
    ]


class Command(click.Command):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += common_options()


class Group(click.Group, Command):
    command_class = Command


def _option(name: str) -> Any:
    return click.get_current_context().meta.get(f"stayhand.{name}")


def wants_json() -> bool:
    return bool(_option("json"))


def said_yes() -> bool:
    return bool(_option("yes"))


def project_folders() -> tuple[str, ...]:
    return tuple(_option("project") or ())


def workspace() -> list[Project]:
    """Each `--project`, or else the project of the current folder."""
    from stayhand.project import Project

    found = [Project(folder) for folder in project_folders()] or [Project()]
    return list({each.root: each for each in found}.values())


def project() -> Project:
    """The one project that a command works on: the first of the workspace."""
    return workspace()[0]


which_option = click.option("--which", metavar="NAME", help="The agent that acts. Default: $STAYHAND_AGENT.")
limit_option = click.option("--limit", type=click.IntRange(1, 10**9), metavar="N", help="At most this many.")


def say(text: str = "", *, err: bool = False, **style: Any) -> None:
    """Print lines with hidden characters escaped. Pass a stranger's text through `visible` first, so that
    it cannot start a line of its own."""
    shown = visible(text, keep="\n")
    click.echo(click.style(shown, **style) if style else shown, err=err)


def emit(value: T, draw: Callable[[T], object]) -> None:
    """Print a command's result: as JSON, or else by `draw`."""
    if wants_json():
        click.echo(json.dumps(value, indent=2 if sys.stdout.isatty() else None))
    else:
        draw(value)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
    cells = [[visible("" if cell is None else str(cell)) for cell in row] for row in rows]
    if not cells:
        say(empty)
        return
    widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
    for row in (headings, *cells):
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        say(line, **({"bold": True} if row is headings else {}))


def confirm(question: str, *, required: bool = False) -> None:
    """Ask at a terminal, unless `--yes`. With no terminal the command itself is consent, unless `required`."""
    if said_yes():
        return
    if sys.stdin.isatty():
        click.confirm(question, abort=True, err=True)
    elif required:
        raise InputError("BAD_INPUT", "This needs a confirmation, and there is no terminal. Add --yes.")


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= size:
            return f"{int(seconds // size)} {unit}"
    return f"{max(0, int(seconds))} s"
