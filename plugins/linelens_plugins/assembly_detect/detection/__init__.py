"""Runs a detector, and scores what it finds. Nothing here needs torch."""
