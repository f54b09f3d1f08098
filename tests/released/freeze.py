"""Freeze what a release stores and offers, in a folder named after it. The tests take up every such folder.

At each release, install it in an environment of its own with the `postgres` extra, and run from this checkout:

    RELEASE/bin/python -m tests.released.freeze NAME

A folder that is committed is never made again. Its keys and tokens were made for it, and guard nothing.
"""

import io
import json
import os
import pickle
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import stayhand
from tests.postgres import Postgres
from tests.released import shop, surface
from tests.support import ROOT

# A task that is started keeps the path of its worktree, which must not be this machine's.
FILL = """
from stayhand.tasks.proofs import sites
from tests.released import shop

sites.nearest_worktree = lambda root, folders: "/srv/shop"
shop.fill_and_die()
"""


def freeze_store(target, postgres=None):
    """An archive of the project's folder, its owner's home, what the release showed, and the database's dump."""
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        (top / "shop").mkdir()
        (top / "shop" / "stayhand.toml").write_text(shop.CONFIG)
        os.environ.update(STAYHAND_HOME=str(top / "home"), STAYHAND_USER="owner", PYTHONPATH=str(ROOT))
        os.environ["STAYHAND_DB"] = postgres.url if postgres else ""
        noted = json.loads(subprocess.check_output([sys.executable, "-c", FILL], cwd=top / "shop"))
        with stayhand.Project(top / "shop") as project:
            seen = {"frozenAt": int(time.time()), "noted": noted, "views": shop.views(project)}
            (top / "seen.json").write_text(json.dumps(seen, indent=1))
            (top / "checkpoint.json").write_text(json.dumps(project.record.checkpoint()))
            (top / "export.jsonl").write_text("".join(f"{line}\n" for line in project.record.export()))
        if postgres:
            dump = [
                postgres.bin / "pg_dump",
                "--schema=stayhand",
                "--no-owner",
                "--rows-per-insert=500",
                postgres.url,
            ]
            lines = subprocess.check_output(dump, text=True).splitlines(keepends=True)
            (top / "dump.sql").write_text(
                "".join(line for line in lines if not line.startswith("\\"))
            )  # psql's own
        archive(top, target)


def archive(top, target):
    with tarfile.open(target, "w:xz") as tar:
        for path in sorted(filter(Path.is_file, top.rglob("*"))):
            data = path.read_bytes()
            for private in (tempfile.gettempdir() + "/", str(ROOT), socket.gethostname()):
                assert private.encode() not in data, f"{path.name} holds {private}"
            entry = tarfile.TarInfo(path.relative_to(top).as_posix())
            entry.size, entry.mode = len(data), 0o600
            tar.addfile(entry, io.BytesIO(data))


def freeze(folder):
    for name in [name for name in os.environ if name.startswith("STAYHAND_")]:
        del os.environ[name]
    folder.mkdir()
    freeze_store(folder / "sqlite.tar.xz")
    with Postgres() as postgres:
        freeze_store(folder / "postgres.tar.xz", postgres)
    refusal = stayhand.Refusal(
        "PENDING: It waits for a person.", "PENDING", "req_0a1b2c3d4e5f", "op_19b53e2a1c04"
    )
    (folder / "refusal.pickle").write_bytes(pickle.dumps([refusal, stayhand.RefusalError(refusal)]))
    (folder / "surface.txt").write_text("".join(f"{line}\n" for line in sorted(surface.surface())))
    (folder / "words.json").write_text(json.dumps(surface.words(), indent=1) + "\n")


if __name__ == "__main__":
    freeze(Path(__file__).with_name(sys.argv[1]))
