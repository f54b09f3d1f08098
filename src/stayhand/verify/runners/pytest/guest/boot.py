"""What every Python process of a test run loads first, the tests' own subprocesses included.

It points imports at the temporary tree, and serves probed or mutated code in place of a changed file, which
stays untouched on disk. It imports next to nothing, since tests may look at `sys.modules`.
"""

from __future__ import annotations

import _imp
import builtins
import marshal
import os
import sys
import time
from importlib.machinery import PathFinder, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import CodeType, FrameType, ModuleType
    from typing import Any

    from ....run.messages import Mutant
    from .jobs import Job

JOB_VARIABLE = "STAYHAND_VERIFY_JOB"
PROBE = "__stayhand_hit__"
DIFFERENT = "__stayhand_different__"
HOME = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
WORKSPACE = os.path.dirname(HOME)
CODE_CACHE = os.path.join(WORKSPACE, "code")

job: Job = {}
hits: set[int] = set()
_probed: dict[str, tuple[bytes, bool]] = {}
_reported: dict[int, float] = {}
# Held in a tuple, where libraries that freeze time or fake the file system do not look.
_REAL = (time.monotonic, os.open, os.write, os.close)
_get_code = SourceFileLoader.get_code
_source_to_code = SourceFileLoader.source_to_code
_STORE = SourceFileLoader("", "")


def start() -> None:
    """Run as `sitecustomize`, after the one that this hides."""
    hidden = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != HOME])
    # An outer verification has a copy of this very file on the path.
    if hidden and hidden.loader and "stayhand-verify-" not in (hidden.origin or ""):
        from importlib.util import module_from_spec

        hidden.loader.exec_module(module_from_spec(hidden))
    path = os.environ.get(JOB_VARIABLE)
    if path and os.path.exists(path):
        activate(load(path))
        _report_from_afar()
        _replace_script()


def load(path: str) -> Any:
    with open(path, "rb") as file:
        return marshal.loads(file.read())


def activate(new: Job) -> None:
    """Make this process see the code that a job is about."""
    first = not job
    job.clear()  # type: ignore[attr-defined]
    job.update(new)
    os.environ[JOB_VARIABLE] = job["path"]
    _probed.clear()
    if job.get("probes") and not job.get("mutant"):
        version, files = load(job["probes"])
        if version == sys.hexversion:
            _probed.update((located(path), facts) for path, facts in files.items())
    setattr(builtins, PROBE, hits.add)
    setattr(builtins, DIFFERENT, different)
    if first:
        _redirect_imports()
        if job.get("probes") and job["watched"]:
            _watch_reads(job["watched"])
        SourceFileLoader.get_code = _load_code  # type: ignore[method-assign,assignment]
        SourceFileLoader.source_to_code = _compile_once  # type: ignore[method-assign,assignment]
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=_report_from_afar)
    sys.dont_write_bytecode = True


def located(path: str) -> str:
    return os.path.join(job["tree"], *path.split("/"))


def different(value: Any) -> Any:
    """A wrong value, of the same type where possible, so that only a test of the value notices."""
    kind = type(value)
    if kind is bool:
        return not value
    if kind in (int, float, complex):
        return value + 1 if value + 1 != value else kind(0)
    if kind in (str, bytes):
        return value + ("X" if kind is str else b"X")
    if kind in (list, tuple):
        return kind([*value[:-1], different(value[-1])] if value else [0])
    if kind in (dict, set, frozenset):
        return kind(list(value.items() if kind is dict else value)[:-1] if value else [(0, 0)])
    return 0 if value is None else None


def inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + os.sep)


def in_copy(path: str) -> str | None:
    """Where a path of the real repository, or of one of its worktrees, is in the temporary tree."""
    real = os.path.realpath(path)
    if inside(real, WORKSPACE) or "site-packages" in real.split(os.sep):
        return None
    for checkout in job["checkouts"]:
        if inside(real, checkout):
            prefix = os.path.realpath(sys.base_prefix)
            if prefix != checkout and inside(prefix, checkout) and inside(real, prefix):
                return None
            return str(job.get("tree")) + real[len(checkout) :]
    return None


def _watch_reads(paths: list[str]) -> None:
    """Opening one of these files, or naming it to another program, hits a probe with a number below zero."""
    numbers = {located(path): ~place for place, path in enumerate(paths)}
    names = tuple({path.rpartition("/")[2] for path in paths})

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "sqlite3.connect", "ctypes.dlopen"):
            path = arguments[0]
            path = os.fsdecode(path) if isinstance(path, (str, bytes, os.PathLike)) else ""
            if path.endswith(names) and (number := numbers.get(os.path.realpath(path))):
                getattr(builtins, PROBE)(number)
        elif event in ("subprocess.Popen", "os.system"):
            for path, number in numbers.items():
                if os.path.basename(path) in repr(arguments[:2]):
                    getattr(builtins, PROBE)(number)

    sys.addaudithook(audit)


def _redirect_imports() -> None:
    sys.path[:] = [(entry and in_copy(entry)) or entry for entry in sys.path]
    installed = [index for index, entry in enumerate(sys.path) if entry.endswith("-packages")]
    at = installed[0] if installed else len(sys.path)
    sys.path[at:at] = map(located, job["roots"])
    finders = [finder for finder in sys.meta_path if "editable" in str(finder.__module__)]
    if finders:
        sys.meta_path.insert(0, _EditableRedirect(finders))


class _EditableRedirect:
    """Answers in place of the import hooks of editable installs, which name the real repository."""

    def __init__(self, finders: list[Any]) -> None:
        self.finders = finders

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        from importlib.util import spec_from_file_location

        for finder in self.finders:
            spec = finder.find_spec(name, path, target)
            copy = in_copy(spec.origin) if spec and spec.origin else None
            if copy and not os.path.exists(copy):
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            if copy:
                return spec_from_file_location(name, copy)
        return None


def mutated(mutant: Mutant) -> str:
    """The text of a file with one mutant applied."""
    original: bytes = load(mutant["original"])
    text: str = mutant["text"]
    return (original[: mutant["start"]] + text.encode() + original[mutant["end"] :]).decode()


def replacement(path: str) -> CodeType | None:
    """The code to run in place of a file's own, if any."""
    mutant = job.get("mutant")
    names = [located(mutant["path"])] if mutant else _probed
    name = os.path.basename(path)
    real = os.path.realpath(path) if any(known.endswith(name) for known in names) else ""
    if real not in names:
        return None
    if mutant:
        return _compile_once(_STORE, mutated(mutant), path)
    code, warns = _probed[real]
    if warns:
        # Under `filterwarnings = error`, a warning from the compiler must fail the import as it really would.
        with open(real, "rb") as file:
            compile(file.read(), path, "exec", dont_inherit=True)
    return _at(path, code)


def _at(path: str, marshalled: bytes) -> CodeType:
    code: CodeType = marshal.loads(marshalled)
    _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
    return code


def _load_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
    return replacement(self.path) or _get_code(self, fullname)


def _compile_once(self: SourceFileLoader, data: Any, path: Any, *more: Any, **options: Any) -> CodeType:
    """Bytecode is kept by content, so that the trees share it and none of it can be stale."""
    if not isinstance(data, (bytes, str)) or not isinstance(path, str) or options or sys.flags.optimize:
        return _source_to_code(self, data, path, *more, **options)
    digest = _imp.source_hash(0, data if isinstance(data, bytes) else data.encode()).hex()
    place = f"{CODE_CACHE}{os.sep}{sys.hexversion:x}-{len(data)}-{digest}"
    try:
        return _at(path, _STORE.get_data(place))
    except OSError:
        pass
    code: CodeType = _source_to_code(self, data, path, *more)
    _STORE.set_data(place, marshal.dumps(code))
    return code


def _report_from_afar() -> None:
    if job.get("probes"):
        _reported.clear()
        setattr(builtins, PROBE, _report)


def _report(probe: int) -> None:
    """Tell pytest's process of a hit. A server outlives one test, so it tells again after a while."""
    clock, open_file, write, close = _REAL
    now = clock()
    if job.get("probes") and now - _reported.get(probe, -1.0) > 0.005:
        _reported[probe] = now
        try:
            descriptor = open_file(job["path"] + ".hits", os.O_WRONLY | os.O_APPEND)
        except OSError:
            return  # The line then counts as not run.
        write(descriptor, b"%d\n" % probe)
        close(descriptor)


def _replace_script() -> None:
    """Python reads the script that it is given without a loader, so that one is exchanged as it starts."""
    script = sys.argv[0] if getattr(sys, "argv", None) else ""
    code = replacement(os.path.abspath(script)) if script.endswith(".py") else None
    if code is None:
        return

    def exchange(frame: FrameType, *_: object) -> None:
        if frame.f_globals.get("__name__") == "__main__":
            # Tracing is suspended in here, so the script runs at full speed.
            exec(code, frame.f_globals)
            raise SystemExit

    sys.settrace(exchange)
