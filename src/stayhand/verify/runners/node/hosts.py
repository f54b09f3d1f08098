"""The Node processes that keep a runner loaded between runs. Each carries out one order at a time, in any tree."""

from __future__ import annotations

import itertools
import json
import os
import shutil
import threading
from collections import defaultdict
from collections.abc import Mapping
from string import Template
from typing import NamedTuple

from stayhand.verify.run import command
from stayhand.verify.run.command import Command
from stayhand.verify.run.runner import Setting

# The marks of another run of tests, which Stayhand may itself be part of.
_WITHHELD = ("VITEST", "JEST_", "NODE_V8_COVERAGE", "NODE_COMPILE_CACHE", "UPDATE_SNAPSHOT", "PYTEST_")
_NUMBERS = itertools.count()


class Recipe(NamedTuple):
    """All that sets one host apart from another."""

    kind: str
    installation: str
    node_flags: tuple[str, ...]
    variables: tuple[tuple[str, str], ...]
    sandboxed: bool


class Host:
    def __init__(self, recipe: Recipe, argv: list[str], workspace: str, cwd: str) -> None:
        self.recipe = recipe
        home = os.path.join(workspace, f"host-{next(_NUMBERS)}")
        os.makedirs(os.path.join(home, "tmp"))
        self._order, self.log = os.path.join(home, "order.json"), os.path.join(home, "log")
        self.trees: set[str] = set()  # Those that it is warm for.
        env = command.environment(*_WITHHELD)
        for name, value in recipe.variables:
            env[name] = Template(value).safe_substitute(defaultdict(str, env, PWD=cwd))
        # On CI neither runner writes a snapshot.
        env |= {"CI": "true", "TMPDIR": os.path.join(home, "tmp"), "STAYHAND_ORDER": self._order}
        self.command = Command(argv, cwd=cwd, env=env, log=self.log, workspace=workspace, piped=True)

    def give(self, order: Mapping[str, object]) -> None:
        with open(self._order, "w") as file:
            json.dump(order, file)
        self.command.send(b"\n")


class Hosts:
    def __init__(self, node: str, setting: Setting, needed: list[str]) -> None:
        """`needed` is what a sandbox must leave in sight."""
        self._node, self._workspace = node, setting.workspace
        self.sandbox = setting.sandbox.command(setting.workspace, [node, *needed])
        # Both runners leave alone what lies in a folder of this name.
        self._guest = os.path.join(setting.workspace, "guest", "node_modules", "stayhand")
        ours = os.path.join(os.path.dirname(__file__), "guest")
        shutil.copytree(ours, self._guest)
        self.guests = [entry.path for entry in os.scandir(ours)]
        self._every: list[Host] = []
        self._idle: list[Host] = []
        self._lock = threading.Lock()

    def new(self, recipe: Recipe, cwd: str) -> Host:
        argv = [self._node, *recipe.node_flags, os.path.join(self._guest, "host.cjs"), *recipe[:2]]
        host = Host(recipe, [*self.sandbox, *argv] if recipe.sandboxed else argv, self._workspace, cwd)
        self._every.append(host)
        return host

    def take(self, recipe: Recipe, cwd: str) -> Host:
        with self._lock:
            fitting = [host for host in self._idle if host.recipe == recipe and host.command.status is None]
            if fitting:
                host = max(fitting, key=lambda each: cwd in each.trees)
                self._idle.remove(host)
            else:
                host = self.new(recipe, cwd)
        host.trees.add(cwd)
        return host

    def release(self, host: Host) -> None:
        with self._lock:
            self._idle.append(host)

    def close(self) -> None:
        for host in self._every:
            host.command.kill()
