"""Reads a patch that is given as texts, which spares each case a repository."""

import re
import tempfile
from pathlib import Path
from types import SimpleNamespace

from stayhand.verify.git import FILE, Entry
from stayhand.verify.patch.changes import Change
from stayhand.verify.runners.node import syntax

_PROBE = re.compile(r"globalThis\.__stayhand_hit\?\.\((\d+)\)")


def role_of(path):
    return "test" if ".test." in path else "support" if path.startswith("test/") else "source"


class Read:
    """Each file is a text, which the patch leaves alone, or a pair of its old and new text."""

    def __init__(self, files):
        pairs = {path: text if isinstance(text, tuple) else (text, text) for path, text in files.items()}
        entry = Entry(FILE, "")
        changes = {
            path: Change(
                path,
                None if old is None else entry,
                None if new is None else entry,
                (old or "").encode(),
                (new or "").encode(),
                role_of(path),
            )
            for path, (old, new) in pairs.items()
            if old != new
        }
        patch = SimpleNamespace(
            changes=changes,
            files={path: entry for path, (_, new) in pairs.items() if new is not None},
            layout=SimpleNamespace(of_path=role_of),
            having=lambda *roles: [change for change in changes.values() if change.role in roles],
            read_baseline=lambda path: pairs[path][0].encode(),
        )
        with tempfile.TemporaryDirectory() as folder:
            self.reading, probed = syntax.read(patch, folder)
            self.mutated = []
            for mutant in self.reading["mutants"][:50]:
                data = Path(mutant["original"]).read_bytes()
                self.mutated.append(
                    data[: mutant["start"]].decode() + mutant["text"] + data[mutant["end"] :].decode()
                )
        self.probed = {path: _PROBE.sub("HIT", data.decode()) for path, data in probed.items()}
        self.mutants = [mutant["after"].strip() for mutant in self.reading["mutants"]]

    def said(self, kind):
        return [remark["message"] for remark in self.reading[kind]]


def read(old, new, path="src/a.ts", **others):
    return Read({path: (old, new), **others})


def parses(text, path="src/a.ts"):
    return not read("", text, path).reading["unreadable"]
