"""For tests: an inspector with no engine or broker, or a whole engine in a process of its own."""

from linelens.testing.configs import Addresses, without_equipment
from linelens.testing.conformance import check_inspector, run_checks
from linelens.testing.engine import EngineProcess, free_port
from linelens.testing.inspectors import run_inspector

__all__ = [
    "Addresses",
    "EngineProcess",
    "check_inspector",
    "free_port",
    "run_checks",
    "run_inspector",
    "without_equipment",
]
