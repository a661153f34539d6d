"""The processes in which sources and sinks run, so that neither can stall or crash the engine."""
