"""Trains a classifier, or bundles one that was trained elsewhere."""
