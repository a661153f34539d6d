"""For tests: an inspector with no engine or broker, or a whole engine in a process of its own."""

from linelens.testing.engine import EngineProcess, free_port
from linelens.testing.inspectors import run_inspector

__all__ = ["EngineProcess", "free_port", "run_inspector"]
