"""Trains the networks that ship for programs, on the simulator alone. It needs torch."""
