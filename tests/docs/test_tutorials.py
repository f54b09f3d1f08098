"""Each tutorial is followed as it is written, in one shell and an empty home, and prints what it says."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support import BIN, ROOT

SERVERS = ROOT / "tests/proxy/servers/node_modules/.bin"
STEP = re.compile(r"^(<!-- not run -->\n)?```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
ID = re.compile(r"\b(?:req|undo|grt)_[0-9a-f]{12}\b")
DONE = "the command ended with "


class Reader:
    """Types commands, with the ids that were printed in place of the page's."""

    def __init__(self, shell):
        self.shell, self.ids = shell, {}

    def type(self, command):
        command = ID.sub(lambda id: self.ids[id[0]], command)
        print(f"{{ {command}\n}} </dev/null; echo {DONE}$?", file=self.shell.stdin, flush=True)
        printed = ""
        while not (line := self.shell.stdout.readline()).startswith(DONE):
            assert line, f"{command}\n{printed}"
            printed += line
        return printed

    def expect(self, shown, printed):
        """On the page, `…` stands for any text, and spaces for any number of them."""
        pattern, new = "", []
        for piece in re.split(rf"({ID.pattern}|^…\n|…| +)", shown, flags=re.MULTILINE):
            if ID.fullmatch(piece) and piece not in self.ids:
                new.append(piece)
                pattern += f"({ID.pattern})"
            else:
                wild = {"…\n": "(?:.*\n)*?", "…": ".*?", " " * len(piece): " +" if piece else ""}
                pattern += wild.get(piece, re.escape(self.ids.get(piece, piece)))
        found = re.fullmatch(pattern, re.sub(r"(?m) +$", "", printed))
        assert found, f"The page says:\n{shown}\nIt printed:\n{printed}"
        self.ids.update(zip(new, found.groups(), strict=True))


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/tutorials/*.md")), ids=lambda page: page.stem)
def test_a_tutorial_goes_as_it_says(page, tmp_path):
    text = page.read_text()
    if "npm install" in text and not SERVERS.exists():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Run `make servers`")
    (tmp_path / "stayhand").symlink_to(ROOT)
    (tmp_path / ".gitconfig").write_text("[user]\nname = Reader\nemail = reader@example.com\n")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    environment |= {
        "HOME": str(tmp_path),
        "PATH": os.pathsep.join([str(BIN), str(SERVERS), os.environ["PATH"]]),
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(["bash", "-e"], cwd=tmp_path, env=environment, **pipes) as shell:
        reader = Reader(shell)
        for step in STEP.finditer(text):
            skipped, kind, body = step.groups()
            if kind == "console":
                for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", body):
                    reader.expect(shown, reader.type(command))
            elif kind != "sh":  # "Save this as `NAME`:" or "add this to `NAME`:"
                name = re.search(r"`([\w.]+)`:\s+$", text[: step.start()])[1]
                with Path(reader.type("pwd").strip(), name).open("a") as file:
                    file.write(body)
            elif not skipped:
                reader.type(body)
