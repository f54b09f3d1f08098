"""What an order asks for around each test, besides running it."""

from __future__ import annotations

import gc
from typing import TYPE_CHECKING, Any

from . import calls, observe, rewording, variations

if TYPE_CHECKING:
    from ....run.messages import Event
    from .jobs import Job


def _fail(*_: object, **__: object) -> None:
    raise AssertionError("a failure that should be reported")


class Experiment:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.guard = observe.Guard(is_confined=job["sandboxed"])
        self.watcher = calls.Watcher(job["source_files"], job.get("spoil")) if job.get("watch") else None
        self.recorder = variations.Recorder(job["vary"], self.guard) if "vary" in job else None

    def before(self, item: Any) -> None:
        if self.job.get("sabotage"):
            is_function = hasattr(item, "callspec") or type(item).__name__ == "Function"
            setattr(item, "obj" if is_function else "runtest", _fail)
        if "rename" in self.job:
            rewording.rename(item, *self.job["rename"])
            self.guard.forbids = True
        self.touches = self.guard.touches
        if tracer := self.watcher or self.recorder:
            tracer.start()

    def after(self, item: Any) -> Event:
        self.guard.forbids = False
        if self.watcher:
            return self.watcher.stop()
        if self.recorder:
            self.recorder.stop()
            if self.job["sandboxed"] or self.guard.touches == self.touches:
                return {"words": rewording.passing_through(item, self.job["spelled"], self.job["known"])}
        return {}

    def finish(self) -> Event:
        if not self.recorder and "replay" not in self.job:
            return {"answers": []}
        wanted = (
            self.recorder.variations(self.job["sandboxed"]) if self.recorder else iter(self.job["replay"])
        )
        # Copying an argument runs the project's code too, and so does freeing it.
        self.guard.forbids = True
        tried = list(variations.answers(wanted, self.guard))
        if not self.job["sandboxed"]:
            gc.collect()
        self.guard.forbids = False
        return {"variations": [one for one, _ in tried], "answers": [one for _, one in tried]}
