"""A program's arguments, split into options and operands as getopt would."""

from __future__ import annotations


class Options:
    """`valued` lists the options that take a value. With `leading`, the first operand ends the options."""

    def __init__(self, args: list[str], valued: str = "", *, leading: bool = False) -> None:
        self.args = args
        self.given: list[tuple[str, str]] = []
        self.operands: list[str] = []
        takes = valued.split()
        rest = iter(args)
        for arg in rest:
            if arg == "--":
                self.operands += rest
            elif arg.startswith("--") or arg in takes:
                name, equals, value = arg.partition("=")
                self.given.append((name, next(rest, "") if not equals and name in takes else value))
            elif arg.startswith("-") and len(arg) > 1:
                for place, letter in enumerate(arg[1:], 2):
                    if f"-{letter}" in takes:
                        self.given.append((f"-{letter}", arg[place:] or next(rest, "")))
                        break
                    self.given.append((f"-{letter}", ""))
            else:
                self.operands += [arg, *rest] if leading else [arg]

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        return [value for name, value in self.given if name in wanted]

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def last(self, names: str, default: str = "") -> str:
        return [default, *self.values(names)][-1]

    @property
    def first(self) -> str:
        return self.operands[0] if self.operands else ""


def after_subcommands(subcommands: str, args: list[str], valued: str = "") -> list[str] | None:
    """The arguments without these subcommands, or None if they have others.

    An option that is not known to take a value may take one, so the word after it may be passed over.
    """
    wanted, takes, previous = subcommands.split(), valued.split(), ""
    rest: list[str] = []
    for place, arg in enumerate(args):
        if not wanted:
            return rest + args[place:]
        if previous not in takes and arg in wanted[0].split("|"):
            del wanted[0]
        elif arg.startswith(("-", "+")) or (previous.startswith("-") and "=" not in previous):
            rest.append(arg)
        else:
            return None
        previous = arg
    return None if wanted else rest
