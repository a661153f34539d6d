"""Frames over ZeroMQ, and copies of them for `linelens capture`."""
