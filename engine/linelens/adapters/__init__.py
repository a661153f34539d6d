"""Sources and sinks, each in a process of its own, so that none can stall the engine."""
