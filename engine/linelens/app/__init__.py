"""Wires the engine together, turns its loop, and carries out commands."""
