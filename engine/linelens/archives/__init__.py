"""Backups and exported products, and how an engine goes on from a home that is not its own."""
