"""For tests: an inspector or an adapter with no engine, or a whole engine in its own process."""

from linelens.testing.adapter_conformance import check_adapter, run_adapter_checks
from linelens.testing.adapters import FakeLine, sample_events
from linelens.testing.configs import Addresses, without_equipment
from linelens.testing.conformance import check_inspector, run_checks
from linelens.testing.engine import EngineProcess, free_port
from linelens.testing.inspectors import run_inspector

__all__ = [
    "Addresses",
    "EngineProcess",
    "FakeLine",
    "check_adapter",
    "check_inspector",
    "free_port",
    "run_adapter_checks",
    "run_checks",
    "run_inspector",
    "sample_events",
    "without_equipment",
]
