"""Reads a board's design files, and lays the design on a photo of the board."""

from linelens_plugins.assembly_detect.design.lay import lay_design
from linelens_plugins.assembly_detect.design.laying import LaidPart, Laying
from linelens_plugins.assembly_detect.design.model import Design, Part
from linelens_plugins.assembly_detect.design.reading import read_design
from linelens_plugins.assembly_detect.placements.geometry import Box, Pad

__all__ = ["Box", "Design", "LaidPart", "Laying", "Pad", "Part", "lay_design", "read_design"]
