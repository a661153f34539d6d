"""Datasets, tables, labels, and scoring against the truth."""
