"""Noticing that the journal is damaged, and putting a sound one in its place."""
