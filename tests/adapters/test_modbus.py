import os
import random
import re
import signal
import socket
import struct
import subprocess
import time
from contextlib import closing

import pytest

from linelens.testing import free_port
from linelens_sim.plc import connect_plc
from support import eventually, needs
from support.adapters import BAD, DOUBTFUL, GOOD, ModbusDevice, PlantLine, frozen, station
from support.equipment import problem

PORT = free_port()
PASS_COIL, ACCEPTED_COIL = 3, 7


@pytest.fixture(scope="module")
def device():
    with closing(ModbusDevice()) as device:
        yield device


@pytest.fixture(scope="module")
def line(tmp_path_factory, device):
    client = f'adapter = "modbus"\nsettings.connect = "127.0.0.1:{device.port}"'
    config = f"""{station("a")}{station("quick", 1500)}
[stations.watching]
mode = "observe"
inspections.kind.inspector = "probe"
sources.camera = {{ source = "simulated", settings.file = "view/picture" }}

[adapters.plc]
adapter = "modbus"
settings.listen = "127.0.0.1:{PORT}"
settings.stations = ["a", "quick", "watching"]
settings.recipes = {{ 1 = "default", 2 = "slow" }}

[adapters.writer]
{client}
settings.stations = ["a"]
settings.first_register = 300

[adapters.io]
{client}
settings.stations = ["a"]
settings.signals = "coils"
"""
    with PlantLine(tmp_path_factory.mktemp("modbus"), config) as line:
        line.show(GOOD)
        yield line


def connected(unit):
    plc = connect_plc(f"modbus://127.0.0.1:{PORT}/{unit}")
    assert plc.wait_until_ready(60)
    return plc


@pytest.fixture
def plc(line):
    line.show(GOOD)
    with connected(1) as plc:
        yield plc


def result_of(plc, number):
    return eventually(lambda: (now := plc.read()).trigger == number and now.code and now)


def mbpoll(address, *values, count=1):
    command = [needs("mbpoll"), "-0", "-1", "-o", "10", "-p", str(PORT), "-r", str(address)]
    command += ["127.0.0.1", *map(str, values)] if values else ["-c", str(count), "127.0.0.1"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [int(value) for value in re.findall(r"^\[\d+\]:\s+(\d+)", printed, re.MULTILINE)]


def test_mbpoll_does_the_handshake(line, plc):
    line.show(BAD)
    mbpoll(110, *struct.unpack(">3H", b"SN881\0"))
    mbpoll(102, 1)
    mbpoll(100, 4711)
    words = eventually(lambda: (now := mbpoll(0, count=42))[5] and now)
    (told,) = line.heard("results", "SN881", 1)
    assert words[1:12] == [1, 0, 4711, 4711, 2, 300, 0, told["n"], 1, 0b10, 0]
    assert struct.pack(">12H", *words[30:]).rstrip(b"\0") == b"missing"
    mbpoll(101, 4711)
    assert mbpoll(4, count=3) == [4711, 0, 0]


def test_each_outcome_has_its_code(line, plc):
    for level, outcome in (GOOD, "pass"), (BAD, "fail"), (DOUBTFUL, "review"), (GOOD, "pass"):
        line.show(level)
        assert plc.inspect("SN1", timeout_s=30).outcome == outcome
    assert plc.inspect("Grüße").reason == "bad-serial"
    assert plc.inspect("SN1", recipe=9).reason == "unknown-recipe"
    plc.write(102, 0)
    assert plc.strays == 0


def test_a_station_that_only_observes_releases_nothing(line):
    with connected(3) as plc:
        assert plc.inspect(timeout_s=30)[:2] == ("error", "observing")


def test_an_adapter_that_is_added_while_running_may_do_only_what_it_is_allowed(line):
    config, port = line.engine.config.read_text(), free_port()
    settings = f'{{ listen = "127.0.0.1:{port}", stations = ["a"] }}'
    added = f'[adapters.mute]\nadapter = "modbus"\nallow = []\nsettings = {settings}\n'
    line.engine.config.write_text(config + added)
    with connect_plc(f"modbus://127.0.0.1:{port}") as plc:
        assert plc.inspect(timeout_s=60)[:2] == ("error", "not-allowed")
        line.engine.config.write_text(config)
        eventually(lambda: socket.socket().connect_ex(("127.0.0.1", port)))


def test_no_other_frames_pass_is_shown(line, plc):
    plc.trigger("EARLIER", recipe=2)
    eventually(lambda: plc.registers()[9] == 2)
    time.sleep(0.3)
    line.show(BAD)
    number = plc.trigger("LATER", recipe=2)
    line.inspect("a", expect={"do": None})
    assert eventually(lambda: (now := plc.read()).code and now)[2:4] == (number, 2)
    line.show(GOOD)
    assert plc.inspect(recipe=1, timeout_s=30).outcome == "pass"


def test_an_operator_releases_a_board_and_takes_it_back(line, plc):
    line.show(DOUBTFUL)
    held = result_of(plc, plc.trigger("HELD"))
    line.decide_on("HELD", "accept")
    eventually(lambda: plc.registers(20, 5) == [held.trigger, 1, 1, 0, held.n])
    assert plc.read().code in (0, 3)
    os.kill(line.pid_of("plc"), signal.SIGKILL)
    line.decide_on("HELD", "undo")
    with connected(1) as again:
        again.write(103, held.trigger)
        assert again.registers(20, 3) == [held.trigger, 3, 2]


def test_malformed_packets_change_nothing(line, plc):
    rng, last = random.Random(5), plc.read().trigger
    wrong = {
        b"\x06\x00\x05\x00\x01": b"\x86\x02",  # A pass, written into the code.
        b"\x05\x00\x64\xff\x00": b"\x85\x01",
        b"\x03\x10\x00\x00\x01": b"\x83\x02",
        b"\x10\x00\x64\x00\x02\x02\x00\x01": b"\x90\x03",
    }
    for request, refusal in wrong.items():
        with socket.create_connection(("127.0.0.1", PORT), 30) as raw:
            raw.sendall(struct.pack(">3HB", 1, 0, len(request) + 1, 1) + request)
            assert raw.recv(100)[7:] == refusal
    for size in (1, 7, 9, 300, 70_000):
        with socket.create_connection(("127.0.0.1", PORT), 30) as raw:
            raw.sendall(rng.randbytes(size))
    assert plc.read().trigger == last
    assert plc.inspect(timeout_s=30).outcome == "pass"
    assert all(row.startswith("{") for row in line.engine.log.splitlines())


def test_a_trigger_that_waited_at_a_frozen_adapter_does_not_pass(line):
    with connected(2) as plc, socket.create_connection(("127.0.0.1", PORT), 30) as raw:
        with frozen(line.pid_of("plc")):
            raw.sendall(struct.pack(">3HBB2H", 1, 0, 6, 2, 6, 100, 900))
            time.sleep(1.7)
        assert result_of(plc, 900).code == 4


def client_trigger(device, number):
    eventually(lambda: device.registers[301])
    device.registers[400] = number
    return eventually(lambda: device.registers[304] == number and device.registers[305])


def coil_trigger(device):
    device.inputs[0] = False
    eventually(lambda: device.coils[1] and not any(device.coils[2:]))
    beat = device.coils[0]
    eventually(lambda: device.coils[0] != beat)
    device.inputs[0] = True
    return eventually(lambda: any(device.coils[3:7]) and device.coils[3:7].index(True) + 1)


def test_as_a_client_it_writes_registers_and_coils(line, device):
    for number, (level, code) in enumerate([(GOOD, 1), (BAD, 2), (DOUBTFUL, 3)], 1):
        line.show(level)
        assert (client_trigger(device, number), coil_trigger(device)) == (code, code)
    device.registers[401] = 3
    eventually(lambda: device.registers[305] == 0)
    told = lambda: [it for it in line.mqtt.all("results") if it["frame"].startswith("io-")]  # noqa: E731
    line.decide(line.row_of(eventually(lambda: told()[2:])[0]["frame"]), "accept")
    eventually(lambda: device.coils[ACCEPTED_COIL])
    assert not device.coils[PASS_COIL]


def test_a_trigger_that_was_set_while_the_plc_was_out_of_reach_takes_no_picture(line, device):
    line.show(GOOD)
    device.close()
    assert str(device.port) in problem(line, "adapters.writer")
    problem(line, "adapters.io")
    device.registers[400], device.inputs[0] = 50, True
    device.start()
    eventually(lambda: device.registers[304:306] == [50, 4])
    line.mqtt.status("ready")
    assert not any(device.coils[2:])


def passes_everywhere(plc, device, number):
    assert result_of(plc, plc.trigger()).code == 1
    assert (coil_trigger(device), client_trigger(device, number)) == (1, 1)


def test_when_the_engine_freezes_the_heartbeat_stops_and_every_pass_clears(line, plc, device):
    passes_everywhere(plc, device, 60)
    with frozen(line.engine.process.pid):
        eventually(
            lambda: not (plc.read().code or device.registers[305] or any(device.coils[1:])), 6
        )
        stopped = plc.read()
        number = plc.trigger()
        time.sleep(0.5)
        assert plc.registers()[:2] == [stopped.beat, 0]
    assert result_of(plc, number).code == 4
    eventually(lambda: device.registers[301] and device.coils[1])
    assert (device.registers[305], device.coils[PASS_COIL]) == (0, False)


def test_when_the_engine_dies_what_was_written_is_taken_back(line, plc, device):
    passes_everywhere(plc, device, 70)
    device.read_s = 0.1  # So that a request is under way.
    time.sleep(0.2)
    line.engine.kill()
    eventually(lambda: not any(device.registers[301:342] + device.coils[1:]), 6)
    assert not plc.wait_until_ready(0.2)
