"""A line of real processes that faults are done to, with a ledger to hold the engine against."""

from linelens_sim.faults.cable import Cable, MqttCable
from linelens_sim.faults.disk import SlowDisk
from linelens_sim.faults.ledger import Audit
from linelens_sim.faults.line import FaultyLine

__all__ = ["Audit", "Cable", "FaultyLine", "MqttCable", "SlowDisk"]
