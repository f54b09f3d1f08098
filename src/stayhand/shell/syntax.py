"""The tree that a shell command is parsed into, and the limits on one."""

from __future__ import annotations

from typing import Any

from stayhand.core.errors import InputError

MAX_LENGTH = 256 * 1024
MAX_NESTING = 32

# A word is a list of (kind, value, quoted):
#   "text"      the characters
#   "variable"  (name, operator, word), as in ${name:-word}
#   "output"    the script of $(...) or `...`
#   "file"      the script of <(...)
#   "sink"      the script of >(...)
#   "opaque"    a word whose value cannot be known, such as arithmetic, but whose substitutions still run
Word = list[tuple[str, Any, bool]]


class Command:
    """`kind` is simple, group, choice, subshell, while, for, function or test.

    A compound command keeps its conditions and every branch in `body`, since any of them may run.
    """

    __slots__ = ("body", "joint", "kind", "name", "redirects", "words")

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.joint = ""  # what leads to a pipeline's first command: "&&", "||", "then", "else" or nothing
        self.name = ""  # of the function, or of the loop's variable
        self.words: list[Word] = []
        self.redirects: list[tuple[str, Word]] = []
        self.body: Script = []


Pipeline = list[Command]
Script = list[Pipeline]


def malformed(problem: str) -> InputError:
    return InputError("BAD_INPUT", f"The shell command cannot be parsed: {problem}. Fix its syntax.")


def too_large(problem: str) -> InputError:
    return InputError("TOO_LARGE", f"The shell command {problem}. Split it into smaller commands.")


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise too_large(f"nests deeper than {MAX_NESTING} levels")
