"""The top-level command. It imports a subcommand's module only when that subcommand is used."""

from __future__ import annotations

import json
import os
import sys
from importlib import import_module

import click

from stayhand import __version__
from stayhand.core.errors import InputError, StayhandError
from stayhand.core.text import nearest, visible
from stayhand.doors.cli.base import common_options

# Command name -> "module:attribute" relative to this package, by section of the help.
SECTIONS: dict[str, dict[str, str]] = {
    "Set up": {
        "init": "init:init",
        "demo": ".demo.command:demo",
        "install": "install:install",
        "uninstall": "install:uninstall",
        "doctor": "doctor:doctor",
    },
    "Guard calls": {
        "proxy": "proxy:proxy",
        "tools": "tools:tools",
        "login": "login:login",
        "logout": "login:logout",
        "hook": "hook:hook",
        "check": "check:check",
        "replay": "replay:replay",
    },
    "Decide": {
        "serve": "serve:serve",
        "approvals": "approvals:approvals",
        "grants": "grants:grants",
        "operations": "operations:operations",
        "summary": "summary:summary",
        "undo": "undo:undo",
        "pause": "pause:pause",
        "resume": "pause:resume",
    },
    "Tasks and patches": {
        "task": "task:task",
        "guard": "guard:guard",
        "limits": "limits:limits",
        "focus": "focus:focus",
        "reflect": "reflect:reflect",
        "verify": "verify:verify",
        "mcp": "mcp:mcp",
    },
    "Record and access": {
        "log": "log:log",
        "record": "record:record",
        "timeline": "runs:timeline",
        "run": "runs:run",
        "key": "key:key",
        "token": "token:token",
        "store": "store:store",
        "prune": "prune:prune",
    },
}
COMMANDS = {name: place for section in SECTIONS.values() for name, place in section.items()}


class _Lazy(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            raise click.UsageError(
                f"No such command '{cmd_name}'. Did you mean '{nearest(cmd_name, COMMANDS)}'?"
            )
        module, attribute = COMMANDS[cmd_name].split(":")
        command: click.Command = getattr(import_module(f".{module}", __package__), attribute)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{name:10}", self.get_command(ctx, name).get_short_help_str(64)) for name in section]
                )


@click.group(cls=_Lazy, params=common_options(), context_settings={"help_option_names": ["--help", "-h"]})
@click.version_option(__version__, prog_name="stayhand")
def cli() -> None:
    """A deterministic gate before an AI agent's risky moves. To see it work: stayhand demo

    Exit status: 0 yes, 1 no, 2 bad input, 3 undecided.
    """


def run(args: list[str]) -> int:
    """Run one command line, and turn every expected failure into a message and an exit status."""
    try:
        status = cli.main(args, prog_name="stayhand", standalone_mode=False)
        sys.stdout.flush()
        return status if isinstance(status, int) else 0
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return 2
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        hint = f" See '{context.command_path} --help'." if context else ""
        return _fail(InputError("BAD_INPUT", error.format_message() + hint), args)
    except click.Abort:
        return _fail(StayhandError("CANCELED", "Canceled."), args)
    except StayhandError as error:
        return run(args) if _unlocked(error) else _fail(error, args)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except UnicodeEncodeError:
        return _fail(
            InputError("BAD_INPUT", "Some text is not valid UTF-8. Check the terminal's encoding."), args
        )
    except OSError as error:
        return _fail(StayhandError("SYSTEM_ERROR", f"{error}. Check the path and its permissions."), args)


def _unlocked(error: StayhandError) -> bool:
    """Ask a person at a terminal for the passphrase that a command lacked. Such a command changed nothing."""
    if error.code != "KEY_IS_PROTECTED" or not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    from stayhand.record import keys

    if keys.passphrase() is not None:
        return False
    try:
        keys.remember_passphrase(click.prompt("Passphrase", hide_input=True, err=True))
    except click.Abort:
        return False
    return True


def _fail(error: StayhandError, args: list[str]) -> int:
    if "--json" in (args[: args.index("--")] if "--" in args else args):
        click.echo(json.dumps(error.to_json()))
    else:
        click.echo(f"stayhand: {visible(error.message, keep=chr(10))} [{error.code}]", err=True)
    return error.exit_status
