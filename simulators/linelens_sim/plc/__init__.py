"""A simulated PLC, and the camera that it triggers."""

from urllib.parse import urlsplit

from linelens.sdk import LinelensError
from linelens_sim.plc.handshake import Answer, Plc
from linelens_sim.plc.view import show_to_camera

__all__ = ["SCHEMES", "Answer", "Plc", "connect_plc", "show_to_camera"]

SCHEMES = ("modbus://", "opc.tcp://")


def connect_plc(url: str, station: str = "") -> Plc:
    """`url` is `modbus://HOST:PORT/UNIT`, or `opc.tcp://HOST:PORT` with the `station` named."""
    parts = urlsplit(url)
    unit = parts.path.strip("/") or "1"
    if parts.scheme == "modbus" and parts.hostname and unit.isdecimal():
        from linelens_sim.plc.modbus import ModbusPlc

        return ModbusPlc(parts.hostname, parts.port or 502, int(unit))
    if parts.scheme != "opc.tcp" or not station:
        raise LinelensError("give modbus://HOST:PORT/UNIT, or opc.tcp://HOST:PORT and a station")
    try:
        from linelens_sim.plc.opcua import OpcUaPlc
    except ImportError:
        raise LinelensError("it needs asyncua: install linelens[opcua]") from None
    return OpcUaPlc(url, station)
