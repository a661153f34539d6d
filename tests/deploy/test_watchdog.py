import socket
from contextlib import closing

import pytest

from linelens.testing import free_port
from support.line import ProbeLine


def hear(systemd, wanted):
    """All that came until `wanted`."""
    heard = []
    while wanted not in heard:
        heard += systemd.recv(4096).decode().splitlines()
    return heard


@pytest.mark.parametrize("name", ["a path", "an abstract name"])
def test_systemd_hears_of_the_start_each_beat_and_the_stop(tmp_path, monkeypatch, name):
    address = str(tmp_path / "n") if name == "a path" else f"@linelens-{free_port()}"
    monkeypatch.setenv("NOTIFY_SOCKET", address)
    monkeypatch.setenv("WATCHDOG_USEC", "400000")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address.replace("@", "\0"))
        systemd.settimeout(60)
        with closing(ProbeLine(tmp_path / "line")) as line:
            line.engine.launch()
            assert "STOPPING=1" not in hear(systemd, "READY=1")
            assert line.dealer.ask("a", {"id": "1"})["outcome"] == "pass"
            for _ in range(12):  # More than the socket holds, so they still come.
                hear(systemd, "WATCHDOG=1")
            line.engine.process.terminate()
            hear(systemd, "STOPPING=1")
            assert line.engine.process.wait(60) == 0
