"""Trains the finder and the reader."""
