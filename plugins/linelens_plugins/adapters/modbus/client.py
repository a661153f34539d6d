"""Polls a PLC or an I/O module for triggers, and writes what they lead to into it."""

import asyncio
import socket
import struct
import time
from collections.abc import Awaitable, Sequence
from contextlib import suppress

from pymodbus import ModbusException
from pymodbus.client import AsyncModbusTcpClient
from pymodbus.pdu import ModbusPdu, PDUexception

from linelens.sdk import LinelensError, split_address
from linelens_plugins.adapters.modbus.coils import Coils
from linelens_plugins.adapters.modbus.registers import FIRST_INPUT, INPUTS, Registers
from linelens_plugins.adapters.modbus.settings import (
    COILS_PER_STATION,
    REGISTERS_PER_STATION,
    ModbusSettings,
)

_TIMEOUT_S = 0.5
_REFUSALS = {1: "it lacks that function", 2: "it has no such address", 3: "the request is wrong"}


class Poller:
    def __init__(self, settings: ModbusSettings) -> None:
        self._settings = settings
        host, port = split_address(settings.connect or "")
        # A retry could deliver a pass that has become stale meanwhile.
        self._client = AsyncModbusTcpClient(
            host, port=port, timeout=_TIMEOUT_S, retries=0, reconnect_delay=0
        )
        self._stations: Sequence[Registers | Coils] = ()
        self._looked_at: dict[int, float] = {}
        self._written: dict[int, Sequence[int]] = {}
        self._news = asyncio.Event()

    async def open(self, stations: Sequence[Registers | Coils]) -> None:
        if not await self._client.connect():
            raise LinelensError(f"cannot connect to {self._settings.connect}")
        # On closing, drop what is unsent, or it would arrive when a pulled cable is put back.
        connection = self._client.ctx.transport.get_extra_info("socket")
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self._stations = stations
        await self._cycle()

    def wake(self) -> None:
        self._news.set()

    async def run(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._settings.poll_ms / 1000):
                    await self._news.wait()
            self._news.clear()
            # To pymodbus, a cancelled request has failed, and then nothing could be taken back.
            cycle = asyncio.create_task(self._cycle())
            try:
                await asyncio.shield(cycle)
            finally:
                await cycle

    async def close(self) -> None:
        """What was written stays on the other side, so all but the heartbeat is taken back."""
        with suppress(LinelensError):
            for index, (beat, *rest) in list(self._written.items()):
                await self._write(index, [beat, *[0] * len(rest)])
        if transport := self._client.ctx.transport:
            transport.abort()  # type: ignore[attr-defined]
        self._client.close()

    async def _cycle(self) -> None:
        for index, station in enumerate(self._stations):
            await self._look(index, station)
            if (outputs := station.outputs()) != self._written.get(index):
                await self._write(index, outputs)

    async def _look(self, index: int, station: Registers | Coils) -> None:
        """A trigger that is new was set at some time since the last look."""
        now, it = time.monotonic(), self._settings
        sent_after = self._looked_at.get(index, now)
        if isinstance(station, Coils):
            address = it.first_input + index
            reading = self._client.read_discrete_inputs(address, device_id=it.unit)
            station.write((await self._ask(f"read input {address}", reading)).bits[0], sent_after)
        else:
            address = it.first_register + REGISTERS_PER_STATION * index + FIRST_INPUT
            reading = self._client.read_holding_registers(address, count=INPUTS, device_id=it.unit)
            inputs = (await self._ask(f"read registers from {address}", reading)).registers
            if len(inputs) != INPUTS:
                raise LinelensError(f"{it.connect} gave {len(inputs)} registers for {INPUTS}")
            if index not in self._looked_at:
                station.resume(inputs)
            station.write(0, inputs, sent_after)
        self._looked_at[index] = now

    async def _write(self, index: int, outputs: Sequence[int]) -> None:
        """In one request, so that the PLC never sees a code beside another trigger's number."""
        it, self._written[index] = self._settings, outputs
        if it.signals == "coils":
            address, bits = it.first_coil + COILS_PER_STATION * index, list(map(bool, outputs))
            writing = self._client.write_coils(address, bits, device_id=it.unit)
        else:
            address = it.first_register + REGISTERS_PER_STATION * index
            writing = self._client.write_registers(address, list(outputs), device_id=it.unit)
        await self._ask(f"write {it.signals} from {address}", writing)

    async def _ask(self, what: str, request: Awaitable[ModbusPdu]) -> ModbusPdu:
        problem = f"cannot {what} at {self._settings.connect}"
        if not self._client.connected:  # The library would connect again, and hide the gap.
            request.close()  # type: ignore[attr-defined]
            raise LinelensError(f"{problem}: it has closed the connection")
        try:
            response = await request
        except (ModbusException, OSError):
            if transport := self._client.ctx.transport:
                transport.abort()  # type: ignore[attr-defined]
            self._client.close()
            raise LinelensError(f"{problem}: it does not answer") from None
        if isinstance(response, PDUexception):
            code = response.exception_code
            raise LinelensError(f"{problem}: {_REFUSALS.get(code, f'exception {code}')}")
        return response
