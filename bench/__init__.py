"""Benchmarks. Each module runs alone (`python -m bench.calls`), and `python -m bench` runs them all."""
