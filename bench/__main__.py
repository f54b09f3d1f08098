"""Run the benchmarks one after another, each in a process of its own: all of them, or those named."""

from __future__ import annotations

import argparse
import compileall
import os
import platform
import shlex
import subprocess
import sys
from pathlib import Path

from bench.report import ROOT


def commands(peers: Path | None, patches: list[str], released: Path | None = None) -> dict[str, list[str]]:
    def module(name: str, *args: object, python: object = sys.executable) -> list[str]:
        return list(map(str, (python, "-m", f"bench.{name}", *args)))

    python = peers and peers / "bin" / "python"
    beside = ("--released", released) if released else ()
    return {
        "calls": module("calls", *beside),
        **({"peers": module("peers", python=python)} if python else {}),
        "proxy": module("proxy", "--peers", python or sys.executable, *beside),
        "verify": module(
            "verify", *patches, *(("--peer", peers / "bin" / "adversary-gate-mcp") if peers else ())
        ),
        "hook": module("hook", *beside),
        **{name: module(name) for name in ("tasks", "provenance", "agentdojo", "dashboard")},
        "teams": module("teams", *beside),
        **{name: module(name) for name in ("commands", "undo", "log", "faults", "proxy_faults", "soak")},
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(commands(ROOT, [])))
    parser.add_argument(
        "--peers", type=Path, metavar="VENV", help="An environment with requirements/peers.txt."
    )
    parser.add_argument("--patches", default="", metavar='"REPO COMMIT..."', help="Real commits, for verify.")
    parser.add_argument(
        "--released", type=Path, metavar="VENV", help="An environment with a release, to measure beside."
    )
    options = parser.parse_args()
    peers, released = (venv and venv.absolute() for venv in (options.peers, options.released))
    known = commands(peers, shlex.split(options.patches), released)
    if unknown := set(options.names) - known.keys():
        parser.error(f"unknown: {', '.join(sorted(unknown))}. Choose from {', '.join(known)}.")
    compileall.compile_dir(ROOT / "src", quiet=1)  # as an install does; start-up times depend on it
    print(
        f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    )
    failed = []
    for name in options.names or known:
        print(f"\n{name}", flush=True)
        if subprocess.run(known[name], cwd=ROOT).returncode:
            failed.append(name)
    if failed:
        print(f"\nFailed: {', '.join(failed)}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
