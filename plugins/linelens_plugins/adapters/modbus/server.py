"""Serves each station as a unit. A read is answered from how things stand at that moment."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Any

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from linelens_plugins.adapters.modbus.registers import FIRST_INPUT, INPUTS, OUTPUTS, Registers
from linelens_plugins.adapters.serving import try_listening

# Those for registers. The library would let the ones for coils change the registers' bits.
_FUNCTIONS = (3, 4, 6, 16, 22, 23)
# A PLC that loses power leaves its connection behind, and there is room for a hundred.
_LONGEST_SILENCE_S = 600


class Server:
    def __init__(self, listen: str) -> None:
        self._listen = listen
        self._stations: Sequence[Registers] = ()
        self._server: ModbusTcpServer | None = None

    async def open(self, stations: Sequence[Any]) -> None:
        self._stations = stations
        block = SimData(0, count=FIRST_INPUT + INPUTS, values=0, datatype=DataType.REGISTERS)
        units = [
            SimDevice(unit, [block], action=partial(_access, station))
            for unit, station in enumerate(stations, 1)
        ]
        address = try_listening(self._listen)
        self._server = ModbusTcpServer(units, address=address, max_silence=_LONGEST_SILENCE_S)
        await self._server.serve_forever(background=True)

    def wake(self) -> None:
        """From now on a result is there to be read, however seldom the PLC looks."""
        for station in self._stations:
            station.handshake.show()

    async def run(self) -> None:
        await asyncio.Future()

    async def close(self) -> None:
        if self._server:
            await self._server.shutdown()


async def _access(
    station: Registers,
    function: int,
    _start: int,
    address: int,
    _count: int,
    registers: list[int],
    values: Sequence[int] | None,
) -> ExcCodes | None:
    if function not in _FUNCTIONS:
        return ExcCodes.ILLEGAL_FUNCTION
    if values and address < FIRST_INPUT:
        return ExcCodes.ILLEGAL_ADDRESS
    if values:
        station.write(address - FIRST_INPUT, values)
    elif address < OUTPUTS:
        registers[:OUTPUTS] = station.outputs()
    registers[FIRST_INPUT : FIRST_INPUT + INPUTS] = station.inputs
    return None
