"""The web console, which runs in a process of its own beside the engine."""
