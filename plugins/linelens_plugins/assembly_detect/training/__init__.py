"""Trains a detector from boxes. This needs the `train` extra."""
