"""Fixtures for tests of guarded functions, shared with the tests of recovery."""

import asyncio
import functools
import threading
from concurrent.futures import Future

import pytest

from stayhand.decorator import context
from tests.support import until

sqlite_only = pytest.mark.parametrize("engine", ["sqlite"], indirect=True)


@pytest.fixture
def allowed(configure):
    """A rule lets every call through, so that only what a test adds can stop one."""
    configure('[[rule]]\ndecision = "allow"\n')


@pytest.fixture(params=["sync", "async"])
def guard(request, project):
    """`project.tool`, or the same on an async twin of the function, which each call drives in a new loop."""

    def asynchronously(function=None, **options):
        if function is None:
            return functools.partial(asynchronously, **options)

        @functools.wraps(function)
        async def twin(*args, **kwargs):
            await asyncio.sleep(0)
            return function(*args, **kwargs)

        guarded = project.tool(twin, **options)

        @functools.wraps(guarded)
        def call(*args, **kwargs):
            last = []

            async def main():
                try:
                    return await guarded(*args, **kwargs)
                finally:
                    last.append(context.last_operation())

            try:
                return asyncio.run(main())
            finally:
                context.LAST.set(last[0])  # the loop had a context of its own

        return call

    return project.tool if request.param == "sync" else asynchronously


def in_thread(function, *args, **kwargs):
    """Start a call that may wait. A daemon, so that a test that fails does not hang."""
    future = Future()

    def work():
        try:
            future.set_result(function(*args, **kwargs))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


def waiting(project):
    """The one request, once a call waits on it."""
    (request,) = until(lambda: [each for each in project.approvals.list() if each["status"] == "alive"])
    return request


def outcomes(project):
    """Oldest first."""
    return [each["outcome"] for each in reversed(project.operations.list())]
