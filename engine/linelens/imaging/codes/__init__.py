"""Finds and reads barcodes and matrix codes."""
