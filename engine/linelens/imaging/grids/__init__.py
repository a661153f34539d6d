"""Measured grids: tables of numbers, or a camera's picture of a plane."""

from linelens.imaging.grids.decoding import decode_grid
from linelens.imaging.grids.grid import Grid

__all__ = ["Grid", "decode_grid"]
