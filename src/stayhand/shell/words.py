"""Reading one shell word: quotes, escapes, variables and substitutions."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod

from stayhand.shell.syntax import Script, Word, check_nesting, malformed

WORD_ENDS = " \t\n;&|<>()"
_SPECIAL = frozenset(WORD_ENDS + "\\'\"$`}")
_NAME = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
_MAX_ARITHMETIC = 500
_ESCAPE = r"(?s)\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U000[0-9a-fA-F]{5}|0?[0-7]{1,3}|.)"


def unescape(text: str) -> str:
    """Backslash escapes as `$'...'`, `printf` and `echo -e` read them."""

    def character(match: re.Match[str]) -> str:
        code = match[1]
        if code[0] in "01234567":
            return chr(int(code, 8) & 0xFF or 10)
        if len(code) > 1:
            point = int(code[1:], 16)
            return "?" if 0xD800 <= point <= 0xDFFF else chr(point or 10)
        return {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}.get(code, match[0])

    return re.sub(_ESCAPE, character, text) if "\\" in text else text


class WordReader(ABC):
    def __init__(self, source: str, depth: int) -> None:
        check_nesting(depth)
        self.source = source
        self.at = 0
        self.depth = depth

    @abstractmethod
    def script(self, *closers: str) -> Script:
        """Read commands up to one of the closers, which is left unread."""

    def peek(self, length: int = 1) -> str:
        return self.source[self.at : self.at + length]

    def take(self, text: str) -> bool:
        found = self.source.startswith(text, self.at)
        self.at += len(text) if found else 0
        return found

    def nested(self, source: str) -> WordReader:
        return type(self)(source, self.depth + 1)

    def word(self, ends: str = WORD_ENDS) -> Word:
        parts: Word = []
        while char := self.peek():
            if self.peek(2) in ("<(", ">("):
                self.at += 2
                parts.append(("file" if char == "<" else "sink", self._substitution(), True))
            elif char == "(" and char in ends and self._continues(parts):
                parts.append(self._parenthesised(array=parts[-1][1].endswith("=")))
            elif char == "(" and char in ends and (length := self._qualifier(parts)):
                self.at += length  # it only narrows what the pattern matches
            elif char in ends:
                break
            elif self.take("\\"):
                if not self.take("\n"):
                    parts.append(("text", self.peek(), True))
                    self.at += len(self.peek())
            elif self.take("'"):
                parts.append(("text", self._until("'", escapes=False), True))
            elif self.take("$'"):
                parts.append(("text", unescape(self._until("'", escapes=True)), True))
            elif self.take('"') or self.take('$"'):
                parts += self.quoted('"')
            elif char in "$`":
                parts.append(self._expansion(quoted=False))
            else:
                parts.append(("text", self._plain(_SPECIAL), False))
        return parts

    def quoted(self, closer: str) -> Word:
        """The inside of double quotes or, with no closer, a here-document."""
        parts: Word = [("text", "", True)]
        while (char := self.peek()) != closer:
            if not char:
                raise malformed("a double quote is not closed")
            if char == "\\" and self.peek(2)[1:] in ("$", "`", "\\", "\n", closer or "$"):
                parts.append(("text", self.peek(2)[1].strip("\n"), True))
                self.at += 2
            elif char in "$`":
                parts.append(self._expansion(quoted=True))
            else:
                parts.append(("text", self._plain(frozenset("\\$`" + closer)), True))
        self.at += len(closer)
        return parts

    def arithmetic(self) -> Word | None:
        """At `((`: its inside, unless it turns out to open two subshells."""
        start, level = self.at + 2, 1
        for offset, char in enumerate(self.source[start : start + _MAX_ARITHMETIC]):
            level += (char == "(") - (char == ")")
            if level == 0:
                end = start + offset
                if not self.source.startswith("))", end):
                    return None
                self.at = end + 2
                return self.nested(self.source[start:end]).quoted("")
        return None

    def _plain(self, stops: frozenset[str]) -> str:
        source, start, end = self.source, self.at, self.at + 1
        while end < len(source) and source[end] not in stops:
            end += 1
        self.at = end
        return source[start:end]

    def _name(self) -> str:
        start = self.at
        while self.peek() in _NAME:
            self.at += 1
        return self.source[start : self.at]

    def _until(self, closer: str, *, escapes: bool) -> str:
        start = self.at
        while (char := self.peek()) != closer:
            if not char:
                raise malformed(f"a {closer} is not closed")
            self.at += 2 if escapes and char == "\\" else 1
        self.at += 1
        return self.source[start : self.at - 1]

    def _substitution(self) -> Script:
        script = self.script(")")
        self.at += 1
        return script

    def _expansion(self, *, quoted: bool) -> tuple[str, object, bool]:
        if self.take("`"):
            inside = re.sub(r"\\([$`\\])", r"\1", self._until("`", escapes=True))
            return "output", self.nested(inside).script(""), quoted
        self.at += 1
        if self.peek(2) == "((" and (inside_sum := self.arithmetic()) is not None:
            return "opaque", inside_sum, True
        if self.take("("):
            return "output", self._substitution(), quoted
        if self.take("{"):
            return "variable", self._braced(quoted), quoted
        if (char := self.peek()) and char in "0123456789@*#?$!-":
            self.at += 1
            return "variable", (char, "", []), quoted
        name = self._name()
        return ("variable", (name, "", []), quoted) if name else ("text", "$", True)

    def _braced(self, quoted: bool) -> tuple[str, str, Word]:
        name = self._name() or ("@" if self.take("@") or self.take("*") else "")
        operators = ("[@]", "[*]", ":-", ":=", ":?", "-", "=", "?")
        operator = next(
            (each for each in operators if self.take(each)), "" if self.peek() == "}" else "other"
        )
        self.depth += 1
        check_nesting(self.depth)
        # Within double quotes a single quote here is a plain character, and hides no substitution.
        rest = self.quoted("}") if quoted else self.word("}")
        self.depth -= 1
        if not quoted and not self.take("}"):
            raise malformed("a ${ is not closed")
        return name, operator, rest

    def _continues(self, parts: Word) -> bool:
        """Whether a `(` goes on with the word, as in `a=(1 2)` and `!(*.py)`, or defines a function."""
        return bool(parts) and parts[-1][0] == "text" and parts[-1][1][-1:] in tuple("=?*+@!")

    def _qualifier(self, parts: Word) -> int:
        """The length of a glob qualifier of zsh's, as in `*.sh(N)` or `**/*.log(.om[1])`, or 0."""
        is_pattern = any(kind == "text" and ("*" in value or "?" in value) for kind, value, _ in parts[-9:])
        found = re.match(r"\([\w./@=%^#,:+\[\]-]+\)" if is_pattern else r"\(N[./]?\)", self.peek(40))
        return found.end() if found and parts else 0

    def _parenthesised(self, *, array: bool) -> tuple[str, object, bool]:
        self.at += 1
        self.depth += 1
        check_nesting(self.depth)
        inside: Word = []
        while not self.take(")"):
            if not self.peek():
                raise malformed("a ( is not closed")
            if self.peek() == "#" and array:
                self._plain(frozenset("\n"))
            elif word := self.word():
                inside += [*word, ("text", " ", True)]
            elif self.peek() != ")":
                self.at += 1
        self.depth -= 1
        # An array reads as its items with spaces between, and an extended pattern as any name.
        return "variable", ("", "array" if array else "pattern", inside), True
