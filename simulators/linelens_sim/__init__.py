"""A simulated line: scenes with known truth, a camera, and a line controller."""
