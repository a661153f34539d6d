import logging
import struct
from collections.abc import Callable
from typing import Any

from pymodbus import ModbusException
from pymodbus.client import ModbusTcpClient

from linelens.sdk import LinelensError
from linelens_sim.plc.handshake import Plc, Reading

_SERIAL_BYTES = 64


class ModbusPlc(Plc):
    def __init__(self, host: str, port: int, unit: int = 1) -> None:
        super().__init__()
        logging.getLogger("pymodbus").setLevel(logging.CRITICAL)
        self._client = ModbusTcpClient(host, port=port, timeout=5, retries=0)
        self._unit = unit
        self._number: int | None = None

    def registers(self, address: int = 0, count: int = 42) -> list[int]:
        return list(self._ask(self._client.read_holding_registers, address, count=count).registers)

    def write(self, address: int, *values: int) -> None:
        self._ask(self._client.write_registers, address, list(values))

    def read(self) -> Reading:
        words = self.registers()
        reason = struct.pack(">12H", *words[30:42]).rstrip(b"\0").decode()
        n = words[7] << 16 | words[8]
        return Reading(words[0], bool(words[1]), words[4], words[5], reason, n)

    def trigger(self, serial: str = "", recipe: int | str | None = None) -> int:
        if isinstance(recipe, str) and not recipe.isdecimal():
            raise LinelensError(f"over Modbus a recipe is a number, and not {recipe!r}")
        if len(text := serial.encode()) > _SERIAL_BYTES:
            raise LinelensError(f"over Modbus a serial has at most {_SERIAL_BYTES} characters")
        last = self.registers(3, 1)[0] if self._number is None else self._number
        self._number = number = last % 0xFFFF + 1
        words = struct.unpack(">32H", text.ljust(_SERIAL_BYTES, b"\0"))
        self.write(100, number, last, int(recipe or 0), *[0] * 7, *words)
        return number

    def take(self, trigger: Any) -> None:
        self.write(101, trigger)

    def close(self) -> None:
        self._client.close()

    def _ask(self, request: Callable[..., Any], *arguments: object, **options: object) -> Any:
        try:
            response = request(*arguments, device_id=self._unit, **options)
        except (ModbusException, OSError) as error:
            self.close()
            raise ConnectionError(str(error)) from None
        if response.isError():
            raise LinelensError(f"unit {self._unit} answers exception {response.exception_code}")
        return response
