"""Inspects the files that a machine saves into a folder."""
