"""Measures linelens on this machine: `python -m benchmarks [SECTION ...]`."""
