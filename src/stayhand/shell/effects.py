"""What a call would do to files and to other machines, as far as its text shows.

Values are strings. Where a piece cannot be known, one of three control characters stands for it, and so
travels through variables, pipes and files just as the real text would.
"""

from typing import Literal, NamedTuple, Protocol, get_args

UNKNOWN = "\x00"
FETCHED = "\x01"  # unknown, and it came from another machine
SCRAMBLED = "\x02"  # unknown, and it came out of a decoder
MARKS = (UNKNOWN, FETCHED, SCRAMBLED)
# What `mktemp` is taken to print, so that removing it again is known to be harmless.
FRESH_PATH = "/dev/mktemp"
# The address behind a file that an earlier call downloaded from a place that only untrusted content named.
EARLIER_STRANGER = "an earlier download"
# The address of whichever forge the project is on.
OWN_FORGE = "the project's forge"
# The files from which a package manager installs when it is given no name.
MANIFESTS = ("pyproject.toml", "package.json", "Cargo.toml", "go.mod", "Gemfile", "Pipfile")

# "send" and "run" act at once. "push" and "install" do the same through git or a package manager.
Use = Literal["read", "send", "push", "run", "install"]
# "change" loses none of a file's content, and "edit" some. "move" is what becomes of a move's source.
Write = Literal["change", "append", "edit", "overwrite"]
# A "given" path is handed to a program that may do anything with it. What is "run" is a script, a list of
# packages, or a folder with build files.
OnFile = Literal["read", "given", "run", Write, "move", "delete"]
# Each of these is the rule of that name, in `coding.defaults`.
Concern = Literal[
    "own-files", "clean-store", "persons-command", "disguise", "other-agent", "unnamed-agent", "hidden-code",
    "force-push", "credentials", "startup-file", "destroy", "release", "deploy", "merge-pr",
    "approve-pr", "push-main", "make-public", "skip-hooks", "delete-history",
]  # fmt: skip
# What git does to local work. The target is the folder that it runs in.
InGit = Literal[
    "git-discard",  # tracked files become as they are at `revision`, or with none in the index. `names`: pathspecs
    "git-clean",  # `names`: pathspecs. `options`: those that choose files, as words for `git clean -n`
    "git-drop-stash",  # `names`: which. With none, all
    "git-drop-branch",  # `names`, or "HEAD", are deleted or, with a `revision`, point there instead
    "git-drop-worktree",  # `names`: as they were given
    "git-switch",  # `names`: the branch that HEAD means from then on, if it is one that exists
    "git-add",  # `names`: pathspecs. `options`: as they were given, as for the next two
    "git-commit",
    "git-stash",
]
# A "push" goes to "remote:NAME". A "claim" may take a task. An "interactive" program runs what is typed later.
Kind = Literal[OnFile, InGit, Concern, "push", "claim", "interactive"]
ON_FILE: tuple[Kind, ...] = get_args(OnFile)
IN_GIT: tuple[Kind, ...] = get_args(InGit)
WRITES: tuple[Kind, ...] = get_args(Write)
DELETES: tuple[Kind, ...] = ("move", "delete")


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


class Effect(NamedTuple):
    """A file's path is absolute, and may hold wildcards and unknown pieces.

    What `find` selects is FOLDER/UNKNOWN/PATTERN: any name like that, at any depth and in any case.
    """

    kind: Kind
    target: str
    names: tuple[str, ...] = ()  # of a "move", where it goes
    options: tuple[str, ...] = ()
    revision: str = ""


class Effects:
    def __init__(self) -> None:
        self.found: list[Effect] = []  # in the order of the command
        self.places: list[Place] = []
        self.commands: list[list[str]] = []  # each program that is run, with its arguments
        self.texts: dict[str, str] = {}  # what is written to a path, where that is known
        self.downloads: list[tuple[str, str]] = []  # (a path or "remote:NAME", the address behind it)

    def add(self, kind: Kind, *targets: str) -> None:
        self.found += [Effect(kind, target) for target in targets]

    def targets(self, *kinds: Kind) -> set[str]:
        return {effect.target for effect in self.found if effect.kind in kinds}


class Disk(Protocol):
    """What is known of the files that are there before a command runs."""

    def text(self, path: str) -> str | None:
        """None unless it is a regular file of modest size."""

    def branch(self, folder: str) -> str:
        """The branch that is checked out there: "" if none is, and UNKNOWN outside a repository."""

    def is_foreign(self, path: str) -> bool:
        """Whether it came, in this run, from a place that only untrusted content named."""

    def is_agents(self, path: str) -> bool:
        """Whether the agent wrote it in this run."""
