"""Trains a verifier, and sets its thresholds."""
