import asyncio
import json
import os
import random
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from linelens.testing import free_port
from linelens_sim.plc import connect_plc
from support import eventually, missing, needs
from support.adapters import BAD, DOUBTFUL, GOOD, PlantLine, frozen, needs_extra, station

needs_extra("asyncua", "opcua")

OPEN, LOCKED = free_port(), free_port()
NODE = Path(__file__).with_name("node_opcua")


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    config = f"""{station("a")}
[adapters.open]
adapter = "opcua"
settings.listen = "127.0.0.1:{OPEN}"
allow = ["trigger", "recipe"]

[adapters.locked]
adapter = "opcua"
settings = {{ listen = "127.0.0.1:{LOCKED}", users.plc.file = "password" }}
"""
    (folder := tmp_path_factory.mktemp("opcua")).joinpath("password").write_text("sésame\n")
    with PlantLine(folder, config) as line:
        yield line


@pytest.fixture
def plc(line):
    line.show(GOOD)
    with connect_plc(f"opc.tcp://127.0.0.1:{OPEN}", "a") as plc:
        assert plc.wait_until_ready(90)
        yield plc


def result_of(plc, job):
    return eventually(lambda: (now := plc.read()).trigger == job and now.code and now)


def test_node_opcua_logs_in_and_does_the_handshake(line, plc, tmp_path):
    node = needs("node", "npm")
    if not (NODE / "node_modules").is_dir():
        missing("node-opcua: npm ci --prefix tests/adapters/node_opcua")
    line.show(BAD)
    eventually(lambda: socket.socket().connect_ex(("127.0.0.1", LOCKED)) == 0, 90)
    command = [node, NODE / "client.js", f"opc.tcp://127.0.0.1:{LOCKED}", tmp_path, "a", "plc"]
    done = subprocess.run([*command, "sésame"], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    seen = json.loads(done.stdout.splitlines()[-1])
    result = [seen["job"], "m-1", 'SN"1/=', 2, "missing", [2]]
    assert (seen["ready"], seen["variables"], seen["heard"]) == (True, result, [result] * 2)
    assert set(seen["modes"]) == {"SignAndEncrypt"}
    assert "BadUserAccessDenied" in seen["wrong"]
    assert seen["write"].startswith("Bad")
    assert seen["taken"] == 0
    assert seen["recipe"][0] == -1
    assert seen["recipe"][1].startswith("not-allowed")


def test_with_users_a_plain_channel_gets_no_session_even_with_the_password(line, plc):
    from asyncua import Client, ua

    async def log_in():
        client = Client(f"opc.tcp://127.0.0.1:{LOCKED}", timeout=30)
        await client.connect_sessionless()
        try:
            await client.uaclient.create_session(ua.CreateSessionParameters())
            token = ua.UserNameIdentityToken("username", "plc", "sésame".encode())
            await client.uaclient.activate_session(
                ua.ActivateSessionParameters(UserIdentityToken=token)
            )
        finally:
            client.disconnect_socket()

    eventually(lambda: socket.socket().connect_ex(("127.0.0.1", LOCKED)) == 0, 90)
    with pytest.raises(ua.uaerrors.BadUserAccessDenied):
        asyncio.run(log_in())


def test_a_session_cannot_be_taken_over_from_another_connection(line, plc):
    from asyncua import Client, ua

    async def take_over():
        first, second = (Client(f"opc.tcp://127.0.0.1:{OPEN}", timeout=30) for _ in range(2))
        async with first:
            await second.connect_sessionless()
            try:
                token = first.uaclient.protocol.authentication_token
                second.uaclient.protocol.authentication_token = token
                await second.uaclient.protocol.send_request(ua.ActivateSessionRequest())
            finally:
                second.disconnect_socket()

    with pytest.raises(ua.uaerrors.BadSessionIdInvalid):
        asyncio.run(take_over())


def test_outcomes_recipes_and_decisions(line, plc):
    assert plc.call("PrepareRecipe", "default") == [0, "a is on default"]
    assert plc.inspect("SN1", timeout_s=30).outcome == "pass"
    line.show(DOUBTFUL)
    job = plc.trigger("HELD")
    assert result_of(plc, job).code == 3
    assert plc.call("GetDecision", job) == [0, 0]
    line.decide_on("HELD", "accept")
    assert plc.call("GetDecision", job) == [1, 1]
    eventually(
        lambda: plc.values("Decision/JobId", "Decision/Code", "Decision/By") == [job, 1, "kim"]
    )
    line.decide_on("HELD", "undo")
    eventually(lambda: plc.values("Decision/Code", "Decision/Revision") == [3, 2])


def test_malformed_packets_and_arguments_change_nothing(line, plc):
    rng = random.Random(3)
    for start in (b"", b"HELF\x20\0\0\0", b"OPNF\xff\xff\xff\x7f", b"MSGF\x40\0\0\0"):
        with socket.create_connection(("127.0.0.1", OPEN), 30) as raw:
            raw.sendall(start + rng.randbytes(200))
    for arguments in ((), ("", "S" * 300, ""), ("", 5, "")):
        with pytest.raises(ConnectionError, match="Argument"):
            plc.call("StartSingleJob", *arguments)
    assert plc.inspect(timeout_s=30).outcome == "pass"


def test_when_the_engine_freezes_the_heartbeat_stops_and_the_code_clears(line, plc):
    assert result_of(plc, plc.trigger()).code == 1
    with frozen(line.engine.process.pid):
        stopped = eventually(lambda: (now := plc.read()).code == 0 and now, 6)
        time.sleep(0.5)
        assert plc.read()[:2] == (stopped.beat, False)
    assert plc.wait_until_ready(30)
    assert plc.read().code == 0


def test_a_frozen_adapter_is_replaced_and_keeps_its_certificate(line, plc):
    certificate = (file := line.engine.home / "adapters/open/certificate.der").read_bytes()
    assert result_of(plc, plc.trigger()).code == 1
    os.kill(line.pid_of("open"), signal.SIGSTOP)
    eventually(lambda: "it has frozen" in line.engine.log)
    assert plc.wait_until_ready(90)
    assert (plc.read().code, file.read_bytes()) == (0, certificate)
