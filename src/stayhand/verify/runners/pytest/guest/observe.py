"""What a test run is watched for besides its results: probes, failures, imports and side effects."""

from __future__ import annotations

import linecache
import os
import re
import runpy
import subprocess
import sys
import tempfile
import traceback
from typing import TYPE_CHECKING, Any

from . import boot, forks

if TYPE_CHECKING:
    from ....run.messages import Event
    from .jobs import Job


_WRITING = os.O_WRONLY | os.O_RDWR
_PATH_EVENTS = frozenset(("open", "os.mkdir", "os.remove", "os.rename", "shutil.rmtree", "sqlite3.connect"))
_OUTSIDE_EVENTS = frozenset(
    ("socket.bind", "socket.connect", "subprocess.Popen", "os.system", "os.posix_spawn", "os.fork")
)
_TOUCH = re.compile(
    r"open$|os\.(?!listdir|putenv|unsetenv)|(shutil|subprocess|_posixsubprocess|socket|ctypes|sqlite3|pty|mmap|"
    r"tempfile|fcntl|signal|syslog|webbrowser|_winapi|winreg)\."
)


class Hits:
    """The probes that ran and the files that were read since the last look, here and in the tests' processes."""

    def __init__(self, job: Job) -> None:
        self._descriptor = (
            os.open(job["path"] + ".hits", os.O_RDONLY | os.O_CREAT) if job.get("probes") else None
        )
        self._read = os.read

    def take(self) -> Event:
        if self._descriptor is None:
            return {}
        written = b""
        while chunk := self._read(self._descriptor, 1 << 20):
            written += chunk
        afar = sorted({int(number) for number in written.split()})
        here = boot.hits.copy()
        boot.hits.difference_update(here)
        numbers = sorted(here.union(afar))
        hits = [number for number in numbers if number >= 0]
        read = [boot.job["watched"][~number] for number in numbers if number < 0]
        return {"hits": hits, "afar": afar, "read": read} if numbers else {}


def follow_subprocesses() -> None:
    """Keep the temporary tree in view of a Python that a test starts with an environment of its own."""
    start = subprocess.Popen.__init__

    def start_in_view(self: Any, args: Any, *more: Any, **options: Any) -> None:
        program = str(args[0] if isinstance(args, (list, tuple)) and args else args)
        is_python = "python" in program or os.path.dirname(program) == os.path.dirname(sys.executable)
        if is_python:
            given = options.get("env")
            env = dict(os.environ if given is None else given)
            paths = [path for path in str(env.get("PYTHONPATH", "")).split(os.pathsep) if path]
            if paths[:1] != [boot.HOME] or boot.JOB_VARIABLE not in env:
                env["PYTHONPATH"] = os.pathsep.join([boot.HOME, *paths])
                options["env"] = {**env, boot.JOB_VARIABLE: boot.job["path"], "PYTHONDONTWRITEBYTECODE": "1"}
        start(self, args, *more, **options)

    def compile_script(source: Any, path: str, *more: Any, **options: Any) -> Any:
        return boot.replacement(str(path)) or compile(source, path, *more, **options, dont_inherit=True)

    start_in_view.__wrapped__ = start  # type: ignore[attr-defined]
    subprocess.Popen.__init__ = start_in_view  # type: ignore[method-assign]
    vars(runpy)["compile"] = compile_script


def watch_side_effects(events: forks.Events) -> None:
    """Say so if the tests touch anything that a run beside this one could be touching too."""
    private = (
        boot.job["temp"],
        boot.CODE_CACHE,
        os.path.join(tempfile.gettempdir(), tempfile.gettempprefix()),
    )
    told: list[str] = []

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if told or (event not in _PATH_EVENTS and event not in _OUTSIDE_EVENTS):
            return
        if event in _PATH_EVENTS:
            path = arguments[0]
            if isinstance(path, int) or (event == "open" and not (arguments[2] or 0) & _WRITING):
                return
            path = os.fsdecode(path)
            harmless = path in (os.devnull, ":memory:", tempfile.tempdir)
            if harmless or path.startswith(private) or (event == "os.remove" and arguments[1] >= 0):
                return
        told.append(event)
        events.send("side_effect")

    sys.addaudithook(audit)


class Forbidden(BaseException):
    """Outside a sandbox, a run that we invented was about to touch something."""


class Guard:
    """Counts each touch of a file, a process or the network, and can stop it before it happens."""

    def __init__(self, is_confined: bool) -> None:
        self.touches, self.forbids = 0, False
        if not is_confined:
            sys.addaudithook(self._audit)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not _TOUCH.match(event):
            return
        path = arguments[0] if arguments and isinstance(arguments[0], str) else ""
        is_import = event == "open" and path.endswith((".py", ".pyc")) and not arguments[2] & _WRITING
        if not (
            is_import
            or path.startswith(boot.CODE_CACHE)
            or (event == "open" and isinstance(arguments[0], int))
        ):
            self.touches += 1
            if self.forbids:
                raise Forbidden


def describe(error: BaseException, tree: str) -> Event:
    """A failure, with enough of its traceback to tell a wrong answer from a name that is merely missing."""
    frames = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if boot.inside(frame.f_code.co_filename, tree)
    ]
    statement = linecache.getline(*frames[-1]).strip() if frames else ""
    try:
        text = str(error).strip()
    except Exception:
        text = ""
    if hasattr(error, "example"):
        text = f"{error.example.source.strip()} does not give {error.example.want.strip()}"
    summary = (text or statement).partition("\n")[0].replace(tree + os.sep, "")
    return {
        "message": f"{type(error).__name__}: {summary}"[:300],
        "failure": {
            "error": type(error).__name__,
            "statement": statement[:300],
            "raised_in": os.path.relpath(frames[-1][0], tree).replace(os.sep, "/") if frames else "",
            "line": frames[-1][1] if frames else 0,
            "test_line": frames[0][1] if frames else 0,
        },
    }


def imports(job: Job) -> Event:
    """Which files of the temporary tree were imported, and which modules came from another copy of it."""
    loaded, outside, strays = [], [path for path in sys.path if not boot.inside(path, boot.WORKSPACE)], {}
    for name, module in list(sys.modules.items()):
        try:
            file = object.__getattribute__(module, "__dict__").get("__file__")
        except AttributeError:
            continue
        if not isinstance(file, str):
            continue
        if boot.inside(file, job["tree"]):
            loaded.append(os.path.relpath(file, job["tree"]).replace(os.sep, "/"))
        elif (file.startswith(tuple(job["checkouts"])) and boot.in_copy(file)) or (
            name in job["modules"] and "-packages" in file
        ):
            strays[name] = file
        elif not boot.inside(file, boot.WORKSPACE):
            outside.append(file)
    return {"loaded": loaded, "outside": outside, "strays": strays}


def restore_doctest(item: Any, docstrings: dict[str, str] | None) -> None:
    """Doctests live in the source, so the baseline's examples are put back here rather than on disk."""
    if not docstrings or not hasattr(item, "dtest"):
        return
    import doctest

    module = item.dtest.globs.get("__name__", "")
    docstring = docstrings.get(item.dtest.name[len(module) :].lstrip("."))
    if docstring:
        item.dtest.examples = doctest.DocTestParser().get_examples(docstring)
