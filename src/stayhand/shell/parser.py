"""Bash's grammar, as far as it decides which commands may run and what is piped into them.

It is written here because a guard must see every command. tree-sitter-bash passes over backticks in a
here-document and a word split by a line continuation, rejects `cat <<EOF; ls`, and takes longer to import
than Python takes to start.
"""

from __future__ import annotations

from stayhand.shell.syntax import (
    MAX_LENGTH,
    Command,
    Pipeline,
    Script,
    Word,
    check_nesting,
    malformed,
    too_large,
)
from stayhand.shell.words import WORD_ENDS, WordReader

_REDIRECTS = ("<<<", "<<-", "&>>", "<<", ">>", "<&", ">&", "<>", ">|", "&>", "<", ">")
_CASE_ENDS = (";;&", ";;", ";&")
# Words that only divide a compound command, whose parts are all kept, with the joint that each makes.
_DIVIDERS = {"then": "then", "do": "then", "elif": "else", "else": "else"}
_BLOCKS = {
    "{": ("group", "}"),
    "if": ("choice", "fi"),
    "while": ("while", "done"),
    "until": ("while", "done"),
}


def parse(source: str, depth: int = 0) -> Script:
    if len(source) > MAX_LENGTH:
        raise too_large(f"is longer than {MAX_LENGTH:,} characters")
    return _Parser(source.removeprefix("\ufeff").replace("\r\n", "\n"), depth).script("")


class _Parser(WordReader):
    def __init__(self, source: str, depth: int) -> None:
        super().__init__(source, depth)
        # Here-documents whose text starts at the next line: (word to fill, end line, literal, strip tabs).
        self._documents: list[tuple[Word, str, bool, bool]] = []

    def script(self, *closers: str) -> Script:
        self.depth += 1
        check_nesting(self.depth)
        script: Script = []
        joint = ""
        while True:
            self._skip(lines=True)
            keyword = self._keyword()
            if any(self._closes(closer, keyword) for closer in closers):
                self.depth -= 1
                return script
            if not self.peek():
                raise malformed(f"`{closers[0]}` is missing")
            if keyword in _DIVIDERS:
                self.at += len(keyword)
                joint = _DIVIDERS[keyword]
            elif self.peek(2) in ("&&", "||"):
                joint = self.peek(2)
                self.at += 2
            elif self.peek(2) == "&>" or not (self.take(";") or self.take("&")):
                script.append(self._pipeline())
                script[-1][0].joint, joint = joint, ""

    def _closes(self, closer: str, keyword: str) -> bool:
        if not closer:
            return not self.peek()
        return self.source.startswith(closer, self.at) if closer[0] in ");" else keyword == closer

    def _keyword(self) -> str:
        """The unquoted word at this place, if it is short enough to be a reserved one."""
        ahead = self.peek(9) + " "
        return ahead[: next(place for place, char in enumerate(ahead) if char in WORD_ENDS)]

    def _skip(self, *, lines: bool = False) -> None:
        while char := self.peek():
            if char in " \t":
                self.at += 1
            elif char == "#":
                self.at = self._line_end()
            elif lines and self.take("\n"):
                self._read_documents()
            elif not self.take("\\\n"):
                return

    def _line_end(self) -> int:
        end = self.source.find("\n", self.at)
        return len(self.source) if end < 0 else end

    def _read_documents(self) -> None:
        documents, self._documents = self._documents, []
        for word, last, literal, strip in documents:
            lines = []
            while self.peek():
                start, end = self.at, self._line_end()
                while not literal and end < len(self.source) and _continued(self.source[self.at : end]):
                    self.at = end + 1
                    end = self._line_end()
                line = self.source[start:end] if literal else self.source[start:end].replace("\\\n", "")
                self.at = min(end + 1, len(self.source))
                if (line.lstrip("\t") if strip else line) == last:
                    break
                if line.startswith(last + ")") and self.depth > 1:  # bash lets `EOF)` end a substitution
                    self.at = start + len(last)
                    break
                lines.append(line + "\n")
            text = "".join(lines)
            word += [("text", text, True)] if literal else self.nested(text).quoted("")

    def _pipeline(self) -> Pipeline:
        pipeline = [self._command()]
        while self.peek(2) != "||" and (self.take("|&") or self.take("|")):
            self._skip(lines=True)
            pipeline.append(self._command())
        return pipeline

    def _command(self) -> Command:
        while (keyword := self._keyword()) in ("!", "coproc", "time"):
            start = self.at
            self.at += len(keyword)
            self._skip()
            if keyword == "time" and self.peek() in "-\n;":  # the program of that name, with its options
                self.at = start
                break
        command = self._compound(keyword) or Command("simple")
        start = self.at
        while True:
            self._skip()
            if self._redirect(command):
                continue
            if command.kind != "simple":
                return command
            if word := self.word():
                command.words.append(word)
            elif len(command.words) == 1 and self.peek() == "(":
                return self._function(_literal(command.words[0]))
            elif self.at == start or self.peek() == "(":
                raise malformed(f"`{self.peek()}` is out of place" if self.peek() else "it ends too early")
            else:
                return command

    def _compound(self, keyword: str) -> Command | None:
        if self.peek(2) == "((" and (inside := self.arithmetic()) is not None:
            command = Command("test")
            command.words = [inside]
            return command
        if self.take("("):
            return self._block("subshell", ")")
        if keyword not in (*_BLOCKS, "for", "select", "case", "[[", "function"):
            return None
        self.at += len(keyword)
        self._skip()
        if keyword in _BLOCKS:
            return self._block(*_BLOCKS[keyword])
        if keyword == "function":
            return self._function(_literal(self.word()))
        if keyword == "[[":
            return self._test()
        return self._case() if keyword == "case" else self._for()

    def _block(self, kind: str, closer: str) -> Command:
        command = Command(kind)
        command.body = self.script(closer)
        self.at += len(closer)
        return command

    def _function(self, name: str) -> Command:
        self._skip()
        if self.take("("):
            self._skip()
            if not self.take(")"):
                raise malformed("`(` is out of place")
        self._skip(lines=True)
        self.depth += 1
        check_nesting(self.depth)
        command = Command("function")
        command.name, command.body = name, [[self._command()]]
        self.depth -= 1
        return command

    def _for(self) -> Command:
        counter = self.arithmetic() if self.peek(2) == "((" else None
        name = _literal(self.word()) if counter is None else ""
        words: list[Word] = [[("variable", ("@", "", []), False)] if counter is None else counter]
        self._skip(lines=True)
        if self._keyword() == "in":
            self.at += 2
            self._skip()
            words = []
            while word := self.word():
                words.append(word)
                self._skip()
        self.take(";")
        self._skip(lines=True)
        command = self._block("for", "}" if self.take("{") else "done")
        command.name, command.words = name, words
        return command

    def _case(self) -> Command:
        command = Command("choice")
        command.words.append(self.word())
        self._skip(lines=True)
        if not self.take("in"):
            raise malformed("`case` lacks `in`")
        while True:
            self._skip(lines=True)
            if self._keyword() == "esac":
                self.at += 4
                return command
            self.take("(")
            while not self.take(")"):
                self._skip()
                if word := self.word():
                    command.words.append(word)
                elif not self.take("|"):
                    raise malformed("a pattern of `case` lacks `)`")
                self._skip()
            if arm := self.script("esac", *_CASE_ENDS):
                arm[0][0].joint = "else"
            command.body += arm
            any(self.take(end) for end in _CASE_ENDS)

    def _test(self) -> Command:
        command = Command("test")
        while self._keyword() != "]]":
            if not self.peek():
                raise malformed("`]]` is missing")
            if word := self.word():
                command.words.append(word)
            else:
                self.at += 1  # in here `<`, `(` and `&&` compare and group
            self._skip(lines=True)
        self.at += 2
        return command

    def _redirect(self, command: Command) -> bool:
        start = self.at
        while self.peek().isdecimal():
            self.at += 1
        operator = next((each for each in _REDIRECTS if self.source.startswith(each, self.at)), "")
        if not operator or self.peek(2) in ("<(", ">("):
            self.at = start
            return False
        self.at += len(operator)
        self._skip()
        start = self.at
        if not (target := self.word()):
            raise malformed(f"`{operator}` has no target")
        if operator in ("<<", "<<-"):
            spelt = self.source[start : self.at]
            literal = any(mark in spelt for mark in "'\"\\")
            plain = all(kind == "text" for kind, _, _ in target)
            last = _literal(target) if plain else spelt.replace('"', "")
            target = []
            self._documents.append((target, last, literal, operator == "<<-"))
            operator = "<<<"
        command.redirects.append((operator, target))
        return True


def _literal(word: Word) -> str:
    return "".join(value for kind, value, _ in word if kind == "text")


def _continued(line: str) -> bool:
    return (len(line) - len(line.rstrip("\\"))) % 2 == 1
