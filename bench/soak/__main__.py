"""`python -m bench.soak [--quick] [--steps N] [ENGINE]`. Its exit status is 1 if any promise was broken."""

from __future__ import annotations

import argparse
import signal
import sys

from bench.report import show
from bench.soak import run

ENGINES = ("sqlite", "postgres")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.soak")
    parser.add_argument("engine", nargs="?", choices=ENGINES, help="default: both")
    parser.add_argument("--quick", action="store_true", help=f"{run.QUICK.steps:,} steps, as the tests do")
    parser.add_argument("--steps", type=int, help=f"instead of {run.FULL.steps:,}")
    options = parser.parse_args()
    size = run.QUICK if options.quick else run.FULL
    if options.steps:
        each = options.steps // size.processes
        size = size._replace(steps=each * size.processes, harms=size.harms * options.steps // size.steps)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that its processes end with it
    broken = False
    for engine in [options.engine] if options.engine else ENGINES:
        figures = run.figures(engine, size)
        show(figures)
        broken |= any(map(run.missed, figures))
    return int(broken)


if __name__ == "__main__":
    sys.exit(main())
