"""Reruns the figures in the docs. Each module but the harness is one benchmark, with a `run()`."""
