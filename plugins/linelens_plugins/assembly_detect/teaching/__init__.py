"""Learns one product from photos of good boards, and finds where another board differs."""
