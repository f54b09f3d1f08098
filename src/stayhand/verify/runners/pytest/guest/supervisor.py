"""The first process in the project's interpreter: it starts every job, and ends whatever they leave running.

It imports pytest and its plugins once, and none of the project, so a fork of it is as good as a new process. It
cleans up when its standard input closes, which also happens when Stayhand is killed.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import os
import shutil
import subprocess
import sys
import threading
import traceback
from typing import TYPE_CHECKING, NoReturn

from . import boot, forks

if TYPE_CHECKING:
    from .jobs import Job

keeper = importlib.import_module(".keeper", __package__)  # `run/keeper.py` is copied in with the guest.


def main() -> None:
    job = boot.load(sys.argv[1])
    if job["kind"] != "supervise":
        forks.tell(job, "started", pid=forks.own_pid(job))
        _work(job)
    descriptor = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    keeper.adopt_orphans()
    try:
        version = str(importlib.import_module("pytest").__version__)
    except Exception as error:
        forks.tell(job, "ready", about={"pytest": None, "error": f"{type(error).__name__}: {error}"})
        return
    templates = job["fork"] and forks.can_fork()
    if templates:
        _preload()
    fork = templates and forks.can_fork() and not _holds_project_code(job)
    forks.tell(job, "ready", about={"pytest": version, "version": sys.version.split()[0]})
    served = forks.serve(descriptor) if fork else _spawn_each(descriptor)
    if served:
        _work(served)
    keeper.end_descendants()
    shutil.rmtree(boot.WORKSPACE, ignore_errors=True)
    os._exit(0)


def _preload() -> None:
    from importlib import metadata

    config = importlib.import_module("_pytest.config")
    names = [f"_pytest.{name}" for name in config.default_plugins] + [f"{__package__}.plugin", "pdb"]
    if not os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD"):
        entries = (entry for found in metadata.distributions() for entry in found.entry_points)
        names += [entry.value.partition(":")[0].strip() for entry in entries if entry.group == "pytest11"]
    for name in names:
        # A plugin that cannot be imported fails again in each job, where pytest reports it.
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    # Their asserts are not rewritten, and pytest's warning of that would be fatal under `filterwarnings = error`.
    rewrite = importlib.import_module("_pytest.assertion.rewrite")
    rewrite.AssertionRewritingHook._warn_already_imported = lambda *_: None
    # Keeps the collector of each fork from touching, and so copying, all these pages.
    gc.freeze()


def _holds_project_code(job: Job) -> bool:
    """Whether pytest or a plugin imports the project, or a name that the project shadows."""
    boot.job.update(job)
    files = [getattr(module, "__file__", None) or "" for module in list(sys.modules.values())]
    found = any(file.startswith(tuple(job["checkouts"])) and boot.in_copy(file) for file in files)
    boot.job.clear()  # type: ignore[attr-defined]
    return found or any(name in sys.modules for name in job["top_level"])


def _spawn_each(descriptor: int) -> Job | None:
    def watch(process: subprocess.Popen[bytes], job: Job) -> None:
        process.wait()
        forks.tell(job, "exited")

    for job in forks.requests(descriptor):
        command = [sys.executable, "-c", f"from {__name__} import main; main()", job["path"]]
        process = subprocess.Popen(command, start_new_session=True)
        threading.Thread(target=watch, args=(process, job), daemon=True).start()
    return None


def _work(job: Job) -> NoReturn:
    try:
        log = os.open(job["path"] + ".log", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.close(log)
        if job["kind"] == "analyse":
            from .analysis import analyse

            forks.tell(job, "read", reading=analyse(job))
        else:
            os.chdir(job["cwd"])
            os.environ["PWD"] = job["cwd"]
            boot.activate(job)
            # As under `python -m pytest`.
            sys.path[:] = [job["cwd"], *filter(None, sys.path)]
            from .plugin import run_tests

            run_tests(job)
    except BaseException:
        traceback.print_exc()
    finally:
        with contextlib.suppress(Exception):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(0)
