"""A Vitest or Jest project without Stayhand: a plain run of its tests, and StrykerJS on a patch's lines."""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from stayhand.verify.git import Repository

_ONE_RUN = {"vitest": ["run"], "jest": ["--ci"]}
_CODE = re.compile(r"(?<!\.d)\.[cm]?[jt]sx?$")


class Package(NamedTuple):
    folder: Path
    program: Path  # Vitest or Jest.


class Score(NamedTuple):
    tried: int
    killed: int
    failure: str = ""  # Why it gave no score.


def packages(repository: Repository) -> list[Package]:
    """The installed packages with a script that starts a runner. One at the top runs the others' tests too."""
    top, found = Path(repository.top), []
    for manifest in repository.text("ls-files", ":(glob)**/package.json").splitlines():
        folder = (top / manifest).parent
        scripts = json.loads((top / manifest).read_bytes()).get("scripts", {})
        runner = re.search(rf"\b({'|'.join(_ONE_RUN)})\b", " ".join(scripts.values()))
        if runner and (folder / "node_modules").is_dir():
            programs = (place / "node_modules" / ".bin" / runner[0] for place in (folder, top))
            found += [Package(folder, program) for program in programs if program.exists()][:1]
    return [package for package in found if package.folder == top] or found


def run_tests(project: list[Package], env: Mapping[str, str]) -> None:
    for folder, program in project:
        # On CI, Vitest writes no snapshots.
        environment = {**env, "CI": "1"}
        subprocess.run([program, *_ONE_RUN[program.name]], cwd=folder, env=environment, capture_output=True)


def _ranges(file: Mapping[str, Any]) -> Iterator[str]:
    added = [line["new"] for hunk in file["hunks"] for line in hunk["lines"] if line["kind"] == "added"]
    for _, run in groupby(enumerate(added), lambda pair: pair[1] - pair[0]):
        lines = [line for _, line in run]
        yield f"{lines[0]}-{lines[-1]}"


def mutate(stryker: str, project: list[Package], result: Mapping[str, Any], env: Mapping[str, str]) -> Score:
    """Mutate the lines of source that Stayhand's result shows as added, in each package that has some."""
    top = Path(result["artefact"]["repo"])
    sources = [
        file
        for file in result["artefact"]["files"]
        if file["role"] == "source" and _CODE.search(file["path"])
    ]
    statuses: Counter[str] = Counter()
    for folder, program in project:
        targets = [
            f"{(top / file['path']).relative_to(folder)}:{lines}"
            for file in sources
            if (top / file["path"]).is_relative_to(folder)
            for lines in _ranges(file)
        ]
        if not targets:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            config, report = Path(scratch, "stryker.json"), Path(scratch, "report.json")
            settings = {
                "testRunner": program.name,
                "coverageAnalysis": "perTest",
                "concurrency": len(os.sched_getaffinity(0)),  # Stayhand's default.
                "reporters": ["json"],
                "jsonReporter": {"fileName": str(report)},
                "cleanTempDir": "always",
                "allowConsoleColors": False,
            }
            config.write_text(json.dumps(settings))
            command = [stryker, "run", str(config), "--mutate", ",".join(targets)]
            done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
            if not report.exists():
                return Score(0, 0, " ".join(done.stdout.partition("ERROR")[2].split()) or done.stderr)
            files = json.loads(report.read_bytes())["files"].values()
        statuses.update(mutant["status"] for file in files for mutant in file["mutants"])
    return Score(statuses.total(), statuses["Killed"] + statuses["Timeout"], "" if statuses else "no mutants")
