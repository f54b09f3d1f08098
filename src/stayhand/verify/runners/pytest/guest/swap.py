"""Putting a mutant into a process that has already imported the project, by replacing code objects."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import TYPE_CHECKING

from . import boot

if TYPE_CHECKING:
    from ....run.messages import Mutant


def live_functions(files: list[str]) -> list[FunctionType]:
    """Every function of these files, wherever a decorator, a table or an import has put it."""
    names = tuple(os.path.basename(file) for file in files)
    return [
        found
        for found in gc.get_objects()
        if type(found) is FunctionType and found.__code__.co_filename.endswith(names)
    ]


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def apply(mutant: Mutant, functions: list[FunctionType]) -> bool:
    """Swap in the function that holds a mutant. False if only a new process can be trusted with it."""
    assert mutant["function"]
    first, last, header = mutant["function"]
    file = boot.located(mutant["path"])
    # Only that function is compiled, on its own lines, and under its class so that private names match.
    lines = boot.mutated(mutant).split("\n")[first - 1 : last]
    text = "\n" * (first - 1 - bool(header)) + "\n".join([header, *lines] if header else lines) + "\n"
    try:
        module = compile(text, file, "exec", flags=mutant["flags"], dont_inherit=True)
    except (SyntaxError, Warning):
        return False
    compiled = list(_nested(module))
    for function in functions:
        old = function.__code__
        if first <= old.co_firstlineno <= last and os.path.realpath(old.co_filename) == file:
            place = (old.co_name, old.co_firstlineno)
            matches = [code for code in compiled if (code.co_name, code.co_firstlineno) == place]
            # Flags differ where a decorator has rewritten the code, or the mutant took away a `yield`.
            if [(code.co_freevars, code.co_flags) for code in matches] != [(old.co_freevars, old.co_flags)]:
                return False
            function.__code__ = matches[0]
    return True
