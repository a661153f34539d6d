"""The part of the console that runs in the engine's own process, on its loop."""
