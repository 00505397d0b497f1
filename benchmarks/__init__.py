"""Benchmarks, run from the project's root. `python -m benchmarks` renews the manual's figures."""
