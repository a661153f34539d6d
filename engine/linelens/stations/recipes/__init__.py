"""A station's recipes: which are loaded, when each was chosen, and swapping their models."""
