"""The pytest plugin that picks the tests of a job, and reports each result with the changed lines it ran."""

from __future__ import annotations

import atexit
import contextlib
import gc
import os
import signal
import sys
import time
import warnings
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy
import pytest

from . import assertions, boot, forks, observe, swap

if TYPE_CHECKING:
    from ....run.messages import Event, Mutant
    from .experiments import Experiment
    from .jobs import Job


_wrapper = (
    pytest.hookimpl(wrapper=True)
    if tuple(map(int, pluggy.__version__.split(".")[:2])) >= (1, 2)
    else pytest.hookimpl(hookwrapper=True)
)
# Options that would stop early, reorder, skip, wait for a keyboard or move the tests to other processes.
_NEUTRAL: dict[str, object] = {
    **dict.fromkeys(("lf", "failedfirst", "newfirst", "stepwise", "stepwise_skip", "usepdb", "trace"), False),
    **dict.fromkeys(("looponfail", "distload", "testmon", "randomly_reorganize"), False),
    **dict.fromkeys(("numprocesses", "maxfail", "randomly_seed"), 0),
    **dict.fromkeys(("xmlpath", "htmlpath", "durations", "pastebin"), None),
    "dist": "no",
    "tx": [],
    "random_order_enabled": False,
    "random_order_bucket": "none",
    "continue_on_collection_errors": True,
}
_EXPERIMENTS = frozenset(("watch", "vary", "replay", "rename", "sabotage"))
_EXPERIMENT_CPU_SECONDS = 20


def run_tests(job: Job) -> None:
    if job.get("mutant") and not _compiles(job["mutant"]):
        forks.tell(job, "invalid")
        return
    observe.follow_subprocesses()
    # Rewriting asserts costs as much as running many suites, so it is kept for explaining a failure.
    arguments = ["--tb=native", "--color=no", "-q", *([] if job.get("explain") else ["--assert=plain"])]
    arguments += [boot.located(file) for file in job.get("named", ())]
    sys.argv[:] = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py")]
    code = int(pytest.main(arguments, plugins=[Driver(job)]))
    forks.tell(job, {0: "succeeded", pytest.ExitCode.USAGE_ERROR: "refused"}.get(code, "returned"))
    atexit._run_exitfuncs()


def _compiles(mutant: Mutant) -> bool:
    """This also caches its code, so that a compiler's warning cannot kill it under `filterwarnings = error`."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return boot.replacement(boot.located(mutant["path"])) is not None
        except SyntaxError:
            return False


class Driver:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.events = forks.Events(job["path"] + ".events")
        self.hits = observe.Hits(job)
        self.clock = time.monotonic
        self.began = self.clock()
        self.root = job["cwd"]
        self.names: dict[Any, str] = {}
        self.fixture_hits: dict[str, set[int]] = {}
        self.result: Event = {}
        self.experiment: Experiment | None = None
        self.wanted = {boot.located(file) for file in job.get("files") or ()}
        self.above = {file[:end] for file in self.wanted for end, char in enumerate(file) if char == os.sep}
        if job.get("hunt"):
            self._limit_cpu(job["cpu_seconds"][""])

    @_wrapper
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, object, object]:
        early_config.known_args_namespace.cov_source = []
        return (yield)

    @_wrapper
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, object, object]:
        self.root = str(config.rootpath)
        for name, value in {**_NEUTRAL, "basetemp": self.job["temp"]}.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
        return (yield)

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """Narrow by leaving files out: naming them would collect what the project's settings exclude."""
        path = str(collection_path)
        if self.job.get("files") is None or path in self.wanted or collection_path.name == "__init__.py":
            return None
        return None if path in self.above else True

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            lines = str(report.longrepr).strip().splitlines() or [""]
            self.events.send(
                "uncollected", file=self._name(report.nodeid), message=self._local(lines[-1].lstrip("E "))
            )

    def _name(self, node_id: str) -> str:
        """A node id that starts at the top of the repository, wherever pytest's root is."""
        file, separator, rest = node_id.partition("::")
        if self.root != self.job["tree"]:
            file = os.path.relpath(os.path.join(self.root, file), self.job["tree"]).replace(os.sep, "/")
        return file + separator + rest.replace(self.job["tree"], ".")

    def _local(self, message: str) -> str:
        return message.replace(self.job["tree"] + os.sep, "")[:300]

    @_wrapper
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        items: dict[str, pytest.Item] = {}
        for item in session.items:
            name = self._name(item.nodeid)
            while name in items:
                name += "+"
            items[name], self.names[item] = item, name
            observe.restore_doctest(item, self.job.get("doctests", {}).get(name.partition("::")[0]))
        doctests = [name for name, item in items.items() if hasattr(item, "dtest")]
        seconds = self.clock() - self.began
        self.events.send(
            "collected", tests=list(items), doctests=doctests, seconds=seconds, **self.hits.take()
        )
        forked = self._fork(session.config)
        if self.job.get("hunt"):
            observe.watch_side_effects(self.events)
        if not _EXPERIMENTS.isdisjoint(self.job):
            from .experiments import Experiment

            self.experiment = Experiment(self.job)
        session.items[:] = [items[name] for name in self._selection(items)]
        try:
            return (yield)
        finally:
            if self.experiment:
                self._limit_cpu(_EXPERIMENT_CPU_SECONDS)
                self.events.send("tried", **self.experiment.finish())
            if self.job.get("hunt"):
                self._limit_cpu(0)
            self.events.send(
                "finished", **({} if forked or self.job.get("confined") else observe.imports(self.job))
            )
            if forked:
                # The session's own ending belongs to the process that began it.
                with contextlib.suppress(BaseException):
                    session._setupstate.teardown_exact(None)
                os._exit(0)
            gc.freeze()

    def _selection(self, items: dict[str, pytest.Item]) -> list[str]:
        if self.job.get("tests") is not None:
            chosen = [name for name in self.job["tests"] if name in items]
        else:
            without = set(self.job.get("without", ()))
            chosen = [name for name in items if name not in without and self._is_wanted(name)]
        self.events.send("selected", tests=chosen)
        return chosen

    def _is_wanted(self, name: str) -> bool:
        if "functions" not in self.job:
            return True
        file, _, rest = name.partition("::")
        function, named = rest.partition("[")[0].rpartition("::")[2], self.job["functions"].get(file, ())
        return (
            named is None or function in named or function in self.job["anywhere"] or name in self.job["also"]
        )

    def _fork(self, config: pytest.Config) -> bool:
        """Leave a template behind if asked to. True in the forks that it serves, which take up their job."""
        if not (self.job.get("keep") and self.job["fork"] and forks.can_fork()):
            return False
        functions = swap.live_functions(self.job["changed"]) if self.job.get("probes") else []
        job = forks.leave_template(self.job)
        if job is None:
            return False
        gc.freeze()
        boot.activate(job)
        self.job, self.events, self.hits = job, forks.Events(job["path"] + ".events"), observe.Hits(job)
        factory = getattr(config, "_tmp_path_factory", None)
        if factory:
            # Forks run side by side, so each needs a `tmp_path` of its own.
            factory._given_basetemp, factory._basetemp = type(config.rootpath)(job["temp"]), None
        if job.get("mutant") and not swap.apply(job["mutant"], functions):
            self.events.send("needs_fresh")
            os._exit(0)
        return True

    def _limit_cpu(self, seconds: float) -> None:
        """End a mutant that loops for ever. CPU time, unlike the clock, does not depend on the load."""
        if hasattr(signal, "setitimer"):
            signal.setitimer(signal.ITIMER_PROF, seconds)

    @_wrapper
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[object]) -> Generator[None, object, object]:
        if fixturedef.scope == "function" or not self.job.get("probes"):
            return (yield)
        # A shared fixture runs once, but every test that uses it depends on the lines that it ran.
        earlier = set(boot.hits)
        boot.hits.clear()
        try:
            return (yield)
        finally:
            self.fixture_hits.setdefault(fixturedef.argname, set()).update(boot.hits)
            boot.hits.update(earlier)

    @_wrapper
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        name = self.names.get(item, item.nodeid)
        self.events.send("began", test=name)
        self.result = {}
        if self.job.get("hunt"):
            self._limit_cpu(self.job["cpu_seconds"].get(name, 0))
        if self.experiment:
            self.experiment.before(item)
        began = self.clock()
        outcome = yield
        if self.experiment:
            self.result.update(self.experiment.after(item))
        if "status" not in self.result:
            return outcome
        for fixture in getattr(item, "fixturenames", ()):
            boot.hits.update(self.fixture_hits.get(fixture, ()))
        if self.job.get("hunt") and self.result["status"] == "failed":
            self.result["hollow"] = assertions.checks_nothing(getattr(item, "function", None))
            if not self.result["hollow"]:
                item.session.shouldfail = "a test noticed the mutant"
        self.result.update(self.hits.take())
        self.events.send("ended", test=name, seconds=self.clock() - began, **self.result)
        return outcome

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        subtest = hasattr(report, "context")
        if str(report.outcome) == "rerun":
            self.result = {}
        elif (
            report.failed
            and isinstance(report.longrepr, str)
            and report.longrepr.startswith("[XPASS(strict)]")
        ):
            self.result["status"] = "xpassed"
        elif report.failed:
            self.result["status"] = "failed"
            self.result.setdefault("message", self._local(str(report.longrepr).strip().rpartition("\n")[2]))
        elif self.result.get("status") != "failed" and not subtest:
            if report.skipped:
                self.result["status"] = "xfailed" if hasattr(report, "wasxfail") else "skipped"
            elif report.when == "call":
                self.result["status"] = "xpassed" if hasattr(report, "wasxfail") else "passed"

    def pytest_exception_interact(self, call: pytest.CallInfo[None]) -> None:
        if call.when == "collect" and call.excinfo and call.excinfo.errisinstance(SystemExit):
            raise call.excinfo.value  # As pytest itself does from version 8 on.
        if call.excinfo is not None and call.when != "collect" and "failure" not in self.result:
            self.result.update(observe.describe(call.excinfo.value, self.job["tree"]))
