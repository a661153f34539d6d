"""Reads a board's design files, and lays the design on a photo of the board."""

from linelens_plugins.assembly_detect.design.laying import LaidPart, Laying
from linelens_plugins.assembly_detect.design.model import Box, Design, Pad, Part

__all__ = ["Box", "Design", "LaidPart", "Laying", "Pad", "Part"]
