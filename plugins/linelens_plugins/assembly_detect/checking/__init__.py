"""Compares what a detector found with what was expected: counts, or a board's design."""
