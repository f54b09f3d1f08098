"""The tables: each module's `TABLE` says what some programs do. Every row that matches a command applies."""

from __future__ import annotations

from collections.abc import Callable

from stayhand.shell.effects import ON_FILE, Kind
from stayhand.shell.options import Options, after_subcommands
from stayhand.shell.state import Shell


class Invocation(Options):
    """A program's arguments as one row reads them, without the subcommands that the row names."""

    def __init__(self, name: str, args: list[str], stdin: str, row: Row) -> None:
        super().__init__(args, row.options, leading=row.leading)
        self.name, self.stdin = name, stdin


class Row:
    """A plain class, since a named tuple would cost each hook a millisecond to define."""

    def __init__(
        self,
        command: str,  # the program and its subcommands, each with alternatives: "git stash drop|clear"
        # An effect or, where data cannot say it, a function that notes effects and gives what would be printed.
        does: Kind | Callable[[Shell, Invocation], str | None],
        options: str = "",  # those that take a value
        on: slice | str = slice(None),  # an effect's files: these operands, or the values of these options
        when: str = "",  # only with one of these options
        unless: str = "",  # and with none of these
        leading: bool = False,  # the first operand ends the options
        # Examples, which a test runs. `yes` has the row's effect, or the "KIND TARGET" after its `=>`.
        yes: str | tuple[str, ...] = (),
        no: str | tuple[str, ...] = (),  # these have no effect of that kind
    ) -> None:
        self.command, self.does, self.options, self.on, self.leading = command, does, options, on, leading
        self.when, self.unless, self.yes, self.no = when, unless, yes, no


def apply(table: tuple[Row, ...], shell: Shell, name: str, args: list[str], stdin: str) -> str | None:
    """Note the effects of a program's rows. Gives what it would print, or None where that is unknown."""
    output = None
    shell.spend(len(args) // 10)
    for row in table:
        names, _, subcommands = row.command.partition(" ")
        if (
            f"|{name}|" not in f"|{names}|"
            or (rest := after_subcommands(subcommands, args, row.options)) is None
        ):
            continue
        call = Invocation(name, rest, stdin, row)
        if (row.when and not call.has(row.when)) or call.has(row.unless):
            continue
        if not isinstance(row.does, str):
            printed = row.does(shell, call)
            output = output if printed is None else printed
        elif row.does in ON_FILE:
            names_given = call.values(row.on) if isinstance(row.on, str) else call.operands[row.on]
            shell.effects.add(row.does, *shell.paths(names_given))
        else:
            shell.act(row.does)
    return output
