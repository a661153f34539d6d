"""For tests of adapters: a station whose camera sees what the test shows it."""

import asyncio
import os
import re
import signal
import threading
from contextlib import contextmanager
from importlib.util import find_spec

from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from linelens.testing import free_port
from linelens_sim.plc import show_to_camera
from support import eventually, missing, png
from support.console import ConsoleLine

GOOD, DOUBTFUL, BAD = 200, 100, 20


def needs_extra(module, extra):
    if not find_spec(module):
        missing(f"the extra linelens[{extra}]")


def station(name, deadline_ms=8000):
    """Its recipe `slow` takes a second."""
    return f"""
[stations.{name}]
deadline_ms = {deadline_ms}
check_frozen = false
inspections.kind = {{ inspector = "probe", expect.do = "judge" }}
recipes.slow.inspections.kind = {{ inspector = "probe", expect.do = "judge", settings.sleep_s = 1 }}
sources.camera = {{ source = "simulated", settings.file = "view/picture" }}
"""


class PlantLine(ConsoleLine):
    def show(self, level):
        show_to_camera(self.engine.folder / "view", png(level))

    def pid_of(self, adapter):
        found = re.findall(rf'"key": "adapters.{adapter}", "process": (\d+)', self.engine.log)
        return int(found[-1])

    def decide_on(self, serial, action):
        frames = eventually(lambda: self.get("history", serial=serial)["frames"])
        return self.decide(frames[0]["row"], action)


@contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


class ModbusDevice:
    """A PLC or an I/O module that is a server."""

    def __init__(self):
        self.port = free_port()
        self.registers, self.coils, self.inputs = [0] * 1000, [False] * 16, [False] * 16
        self.read_s = 0
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.start()

    def start(self):
        async def serve():
            block = SimData(0, count=1000, values=0, datatype=DataType.REGISTERS)
            device = SimDevice(1, [block], use_bit_addressing=True, action=self._access)
            self._server = ModbusTcpServer(device, address=("127.0.0.1", self.port))
            await self._server.serve_forever(background=True)

        asyncio.run_coroutine_threadsafe(serve(), self._loop).result()

    def close(self):
        asyncio.run_coroutine_threadsafe(self._server.shutdown(), self._loop).result()

    async def _access(self, function, start, address, count, registers, values):
        if not values:
            await asyncio.sleep(self.read_s)
        if function == 2:
            registers[0] = sum(bit << place for place, bit in enumerate(self.inputs))
        elif function == 3:
            registers[:1000] = self.registers
        elif values:
            kept = self.coils if function == 15 else self.registers
            kept[address : address + len(values)] = values
