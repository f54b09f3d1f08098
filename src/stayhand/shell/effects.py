"""What a call would do to files and to other machines, as far as its text shows.

Values are strings. Where a piece cannot be known, one of three control characters stands for it, and so
travels through variables, pipes and files just as the real text would.
"""

from __future__ import annotations

from typing import Literal, Protocol

UNKNOWN = "\x00"
FETCHED = "\x01"  # unknown, and it came from another machine
SCRAMBLED = "\x02"  # unknown, and it came out of a decoder
MARKS = (UNKNOWN, FETCHED, SCRAMBLED)
# What `mktemp` is taken to print, so that removing it again is known to be harmless.
FRESH_PATH = "/dev/mktemp"
# The address behind a file that an earlier call downloaded from a place that only untrusted content named.
EARLIER_STRANGER = "an earlier download"
# The files from which a package manager installs when it is given no name.
MANIFESTS = ("pyproject.toml", "package.json", "Cargo.toml", "go.mod", "Gemfile", "Pipfile")

# "send" and "run" act at once. "push" and "install" do the same through git or a package manager.
Use = Literal["read", "send", "push", "run", "install"]


def is_known(text: str) -> bool:
    return UNKNOWN not in text and FETCHED not in text and SCRAMBLED not in text


def known_start(text: str) -> str:
    for mark in MARKS:
        text = text.partition(mark)[0]
    return text


def derived(*texts: str) -> str:
    """Unknown text that was computed from these."""
    return "".join(mark for mark in MARKS[1:] if any(mark in text for text in texts)) or UNKNOWN


class Place:
    """An address or, with `package`, the name of a package or an image."""

    __slots__ = ("name", "package", "unseen", "use")

    def __init__(self, name: str, use: Use, *, package: bool = False) -> None:
        self.name = name
        self.use = use
        self.package = package
        self.unseen = False  # what is sent there is not spelt out in the command


class Effects:
    """Paths are absolute, and may hold wildcards and unknown pieces."""

    def __init__(self) -> None:
        self.reads: list[str] = []
        self.writes: list[str] = []
        self.deletes: list[str] = []
        self.given: list[str] = []  # handed to a program that may do anything with them
        self.runs: list[str] = []  # scripts, lists of packages, and folders whose build files run
        self.texts: dict[str, str] = {}  # what is written to a path, where that is known
        self.places: list[Place] = []
        self.downloads: list[tuple[str, str]] = []  # (a path or "remote:NAME", the address behind it)
        self.pushes: list[str] = []  # "remote:NAME"
        self.concerns: set[str] = set()  # keys of `coding.defaults.RULES`
        self.claims = False  # it may claim a task


class Disk(Protocol):
    """What is known of the files that are there before a command runs."""

    def text(self, path: str) -> str | None:
        """None unless it is a regular file of modest size."""

    def is_foreign(self, path: str) -> bool:
        """Whether it came, in this run, from a place that only untrusted content named."""

    def is_agents(self, path: str) -> bool:
        """Whether the agent wrote it in this run."""
