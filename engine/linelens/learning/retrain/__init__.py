"""Makes a model's next version from reviewed frames, in a process of its own."""
