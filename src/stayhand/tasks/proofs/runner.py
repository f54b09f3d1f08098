"""Running a task's proof in its worktree, and saying how it came out."""

from __future__ import annotations

import os
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import IO, NamedTuple, cast

from stayhand.core import places
from stayhand.core.errors import InputError, RefusedError
from stayhand.core.masking import mask
from stayhand.core.text import visible
from stayhand.core.values import Json
from stayhand.tasks.fields import VERIFY
from stayhand.tasks.proofs import hidden, patches, sites
from stayhand.tasks.proofs.evidence import Outcome
from stayhand.tasks.proofs.sites import Seen
from stayhand.tasks.views import ProofTerms

TIMEOUT_SECONDS = 3600
OUTPUT_BYTES = 16_000  # of a command's output, the end is kept
_QUOTED = 2000  # and this much of that goes into the refusal
# What is run may be an agent's code, which must not inherit what lets a person sign or reach the store.
_WITHHELD = ("STAYHAND_KEY_PASSPHRASE", "STAYHAND_TOKEN", "STAYHAND_DB", "STAYHAND_PROJECT_KEY")
# In place of `verify`'s advice to give an earlier base, which a task does not take.
_EMPTY = (
    "Nothing has changed since the task was started. If the work was committed before that, a person can pin "
    "an earlier baseline: stayhand task edit ID --baseline REF"
)
_DECISIONS = {"merge": "passed", "block": "failed", "inconclusive": "inconclusive"}


class Watch(NamedTuple):
    """How a caller follows a proof, and stops it."""

    progress: Callable[[float, str], object] | None = None
    cancel: threading.Event | None = None


def run(task: ProofTerms, site: Seen, watch: Watch) -> Outcome:
    """The outcome, as `Board.record_proof` takes it. It holds for one tree, from before the run to after."""
    for _ in range(2):  # a first run may leave files of its own behind, which a second finds there
        outcome = _verify(task, site, watch) if task["proof"] == VERIFY else _command(task, site, watch)
        if watch.cancel and watch.cancel.is_set():
            raise RefusedError("CANCELED", "The proof was canceled.")
        after = sites.tree_hash(site["worktree"])
        if after == site["tree"] or outcome["decision"] == "failed":
            break
        site = {**site, "tree": after}
    else:
        steps = ["Leave the tree alone while the proof runs, and have git ignore the files that it writes."]
        outcome = _outcome("inconclusive", "The tree changed while the proof ran.", steps, outcome["report"])
    terms = {"proof": task["proof"], "tests": task["tests"], "baseline": site["baseline"]}
    more = {name: names for name in ("mayChange", "hiddenTests") if (names := task.get(name))}
    return cast("Outcome", {**outcome, **terms, **more, "tree": site["tree"]})


def _outcome(decision: str, reason: str, steps: list[str], report: Json, diff: str | None = None) -> Json:
    """`diff` is given when a person could accept the patch as it is."""
    reason, *steps = (visible(said[:5000], keep="\n") for said in (reason, *steps[:50]))
    diff = diff and diff.encode(errors="backslashreplace").decode()
    return {"decision": decision, "reason": reason, "nextSteps": steps, "report": report, "diff": diff}


def _timeout(task: ProofTerms) -> float:
    return float(task["settings"].get("proof_timeout_seconds", TIMEOUT_SECONDS))


def _verify(task: ProofTerms, site: Seen, watch: Watch) -> Json:
    from stayhand.verify.api import verify

    hidden_tests = hidden.files(task.get("hiddenTests", ()))
    if hidden_tests is None:
        steps = ["Have the person who attached them prove the task, or attach them again with `task edit`."]
        return _outcome(
            "inconclusive", "The task's hidden tests are not here as they were attached.", steps, {}
        )
    try:
        result = verify(
            site["worktree"],
            claims=task["tests"],
            pytest_args=["."] if task["tests"] else [],  # named tests must pass, and narrow nothing
            timeout_seconds=_timeout(task),
            progress=watch.progress,
            pinned=site["baseline"],
            cancel=watch.cancel,
            may_change=task.get("mayChange"),
            hidden_tests=hidden_tests,
            cache=False,  # an agent could have written it
        )
    except InputError as error:
        return _outcome("failed", f"It could not run ({error.code}).", [error.message], error.to_json())
    artefact, report = result.artefact, result.to_json()
    if artefact.tree_hash != site["tree"]:
        return _outcome("failed", "The tree changed as the proof began.", ["Run the proof again."], report)
    steps = [_EMPTY if step.action == "make_change" else step.why for step in result.next_steps]
    diff = artefact.diff if artefact.reviewable else None
    return _outcome(_DECISIONS[result.decision], result.reason, steps, report, diff)


def _command(task: ProofTerms, site: Seen, watch: Watch) -> Json:
    if watch.progress:
        watch.progress(0, "Running the proof command")
    command = task["proof"] or ""
    status, output = _execute(command, site["worktree"], _timeout(task), watch.cancel)
    report: Json = {"exitStatus": status, "output": output}
    if not status:  # it passed or, having been stopped, may be accepted
        report["patch"] = patches.take(site["worktree"], site["baseline"])
    if status == 0:
        return _outcome("passed", "The command exited with status 0.", [], report)
    ending = f" Its output ends:\n{output[-_QUOTED:].strip()}" if output.strip() else ""
    steps = [f"Fix the code until this passes, then try again: {mask(command)}"]
    if status is not None:
        return _outcome("failed", f"The command exited with status {status}.{ending}", steps, report)
    reason = f"The command was stopped after {_timeout(task):g} s (tasks.proof_timeout_seconds).{ending}"
    if site["baseline"] is None:
        return _outcome("inconclusive", reason, steps, report)
    from stayhand.verify.api import patch_diff

    return _outcome("inconclusive", reason, steps, report, patch_diff(site["worktree"], site["baseline"]))


def _execute(
    command: str, folder: str, seconds: float, cancel: threading.Event | None
) -> tuple[int | None, str]:
    """The exit status, or None if it was stopped, and the end of the output. No process is left behind."""
    process = subprocess.Popen(
        command,
        shell=True,
        cwd=folder,
        env=_environment(folder),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    tail: deque[int] = deque(maxlen=OUTPUT_BYTES)
    reader = threading.Thread(target=_keep_end, args=(process.stdout, tail), daemon=True)
    reader.start()
    deadline, status = time.monotonic() + seconds, None
    try:
        while status is None and time.monotonic() < deadline and not (cancel and cancel.is_set()):
            with suppress(subprocess.TimeoutExpired):
                status = process.wait(0.1)
    finally:
        if hasattr(os, "killpg"):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()
    reader.join(2)  # a daemon that left the group may hold the pipe for ever
    return status, mask(bytes(tail.copy()).decode(errors="replace"))


def _keep_end(pipe: IO[bytes], tail: deque[int]) -> None:
    with pipe:
        while chunk := os.read(pipe.fileno(), 1 << 20):
            tail.extend(chunk[-OUTPUT_BYTES:])


def _environment(worktree: str) -> dict[str, str]:
    """With the worktree's `.venv` first on the path or, if it has none, the main checkout's."""
    env = {name: value for name, value in os.environ.items() if name not in _WITHHELD}

    def prepend(name: str, *folders: str) -> None:
        env[name] = os.pathsep.join(filter(None, (*folders, env.get(name))))

    for checkout in (worktree, places.in_main_checkout(worktree)):
        if os.path.isdir(scripts := os.path.join(checkout, ".venv", "Scripts" if os.name == "nt" else "bin")):
            prepend("PATH", scripts)
            if checkout != worktree:  # an editable install there would import the main checkout's code
                prepend("PYTHONPATH", os.path.join(worktree, "src"), worktree)
            break
    return env
