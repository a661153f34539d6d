"""Reads measured grids: tables of numbers, or a camera's picture of a plane."""

from linelens.data.grids.decoding import decode_grid

__all__ = ["decode_grid"]
