"""Calibrates on a healthy machine."""
