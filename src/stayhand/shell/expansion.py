"""Turning words into arguments: variables, substitutions, `~`, braces and splitting.

Wildcards stay as they are, to be matched against the few paths that matter, so no folder is listed.
"""

from __future__ import annotations

from stayhand.shell.effects import UNKNOWN, derived
from stayhand.shell.state import Shell
from stayhand.shell.syntax import Word

# Stand-ins for the characters that are syntax only where they are not quoted.
_OPEN, _COMMA, _CLOSE, _GAP = "\x03\x04\x05\x06"
_BRACES = str.maketrans("{,}", _OPEN + _COMMA + _CLOSE)
_GAPS = str.maketrans(" \t\n", _GAP * 3)
_PLAIN = str.maketrans(_OPEN + _COMMA + _CLOSE + _GAP, "{,} ")


def text(shell: Shell, word: Word, stdin: str) -> str:
    """A word as one string, as in an assignment or a here-document."""
    return _joined(shell, word, stdin).translate(_PLAIN)


def fields(shell: Shell, word: Word, stdin: str) -> list[str]:
    found = []
    for choice in _choices(shell, _joined(shell, word, stdin)):
        if choice.startswith("~") and not word[0][2]:
            choice = home(shell, choice)
        found += [field.translate(_PLAIN) for field in choice.split(_GAP) if field]
    return [""] if not found and any(quoted for _, _, quoted in word) else found


def home(shell: Shell, path: str) -> str:
    if not path.startswith("~"):
        return path
    user, slash, rest = path[1:].partition("/")
    if user in ("", "+"):
        return shell.variable("PWD" if user else "HOME") + slash + rest
    return UNKNOWN + slash + rest


def _joined(shell: Shell, word: Word, stdin: str) -> str:
    pieces = []
    for kind, value, quoted in word:
        if kind == "text":
            piece = value if quoted else value.translate(_BRACES)
        else:
            if kind == "variable":
                piece = _variable(shell, stdin, *value)
            elif kind == "opaque":
                piece = derived(text(shell, value, stdin))
            elif kind == "output":
                piece = shell.subshell(value, stdin).rstrip("\n")
            else:
                piece = shell.pipe_file(value, stdin, sink=kind == "sink")
            piece = piece if quoted else piece.translate(_GAPS)
        shell.spend(len(piece) // 100)
        pieces.append(piece)
    return "".join(pieces)


def _variable(shell: Shell, stdin: str, name: str, operator: str, word: Word) -> str:
    rest = text(shell, word, stdin)
    if operator in ("array", "pattern"):
        return rest if operator == "array" else "*"
    if name in ("@", "*"):
        return _GAP.join(shell.arguments[1:])
    value = shell.variable(name)
    if operator in ("[@]", "[*]"):
        return value.translate(_GAPS)
    if operator in (":-", ":=", "-", "=") and value in ("", UNKNOWN):
        return home(shell, rest)
    if operator == "other" and rest.startswith("%"):  # a suffix is cut, so it stays in its folder
        return value.removesuffix(rest.lstrip("%")) if "*" not in rest else value + UNKNOWN
    return derived(value, rest) if operator == "other" else value


def _choices(shell: Shell, word: str) -> list[str]:
    """Brace expansion, innermost first."""
    if _COMMA not in word:
        return [word]
    done, waiting = [], [word]
    while waiting:
        word = waiting.pop()
        shell.spend(1 + len(word) // 100)
        start = word.rfind(_OPEN)
        end = word.find(_CLOSE, start)
        if start < 0:
            done.append(word)
        elif end < 0 or _COMMA not in word[start:end]:
            end = max(start, end) + 1
            waiting.append(word[:start] + word[start:end].translate(_PLAIN) + word[end:])
        else:
            choices = word[start + 1 : end].split(_COMMA)
            shell.spend(len(choices) * (len(word) // 100))
            waiting += [word[:start] + choice + word[end + 1 :] for choice in reversed(choices)]
    return done
