"""The hosts of a team: servers that can be killed and started again on their port, and agents' machines."""

import json
import os
import subprocess
from pathlib import Path
from unittest.mock import patch

from bench.report import STAYHAND
from stayhand import Project


class Serve:
    def __init__(self, folder: Path, log: Path, *options: str, env: dict[str, str] | None = None) -> None:
        self._folder, self.log, self._options, self._env = folder, log, options, env
        self.port = 0
        self.start()

    def start(self) -> None:
        command = [STAYHAND, "serve", "--port", str(self.port), "--json", "--no-link", *self._options]
        with open(self.log, "ab") as log:
            self.process = subprocess.Popen(
                command,
                cwd=self._folder,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        assert self.process.stdout is not None
        with self.process.stdout as announcement:
            said = json.loads(announcement.readline() or "{}")
        if said.get("error", {}).get("code") == "STORE_BUSY":  # as a service manager would
            self.start()
            return
        assert "url" in said, (said, self.log.read_text())
        self.url: str = said["url"]
        self.port = int(self.url.rpartition(":")[2])

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> "Serve":
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()


class Machine:
    """An agent's machine: a folder, a home, the server's address and a token. Nothing else of the project."""

    def __init__(self, top: Path, url: str, token: str) -> None:
        self.top, self.folder, self.token = top, top / "work", token
        self.folder.mkdir(parents=True)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("STAYHAND_")}
        self.env |= {"STAYHAND_HOME": str(top / "home"), "STAYHAND_URL": url, "STAYHAND_TOKEN": token}
        self.there = {"cwd": self.folder, "env": self.env}  # for a child process

    def project(self) -> Project:
        with patch.dict(os.environ, self.env, clear=True):
            return Project(self.folder)
