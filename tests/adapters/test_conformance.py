import subprocess
import sys
from pathlib import Path

import pytest

from linelens.plugin.discovery import Plugins
from linelens.plugin.scaffold import write_plugin
from linelens.sdk import Adapter, Handshake
from linelens.testing import check_adapter, free_port, run_adapter_checks
from linelens_sim.servers import WebServer


def test_the_shipped_adapters_conform(tmp_path, monkeypatch):
    adapter, files = Plugins().adapter, lambda: {it: it.read_bytes() for it in tmp_path.iterdir()}
    check_adapter(adapter("csv"), settings={"folder": tmp_path}, stored=files)
    listen = f"127.0.0.1:{free_port()}"
    check_adapter(adapter("modbus"), settings={"stations": ["a"], "listen": listen})
    monkeypatch.setenv("KEY", "secret")
    with WebServer() as web:
        check_adapter(adapter("webhook"), settings={"url": web.url, "secret": {"env": "KEY"}})


def by_serial(self, event):
    if event.message.serial.startswith(".."):
        Path(f"{event.message.serial}.txt").touch()


def only_ascii(self, event):
    event.message.serial.encode("ascii")


def triggering(self, event):
    Handshake(self.line, "bench").trigger()


def trusting(self, event):
    self.line.stations["bench"]


@pytest.mark.parametrize(
    ("write", "check"),
    [
        (by_serial, "odd text"),
        (only_ascii, "odd text"),
        (triggering, "commands"),
        (trusting, "silence"),
    ],
)
def test_each_fault_is_found_by_its_check(write, check):
    faulty = type("Faulty", (Adapter,), {"name": "x", "kinds": ["result"], "write": write})
    assert [each.name for each in run_adapter_checks(faulty) if not each.passed] == [check]


def test_rows_that_are_stored_twice_are_found():
    rows = []
    faulty = type("Faulty", (Adapter,), {"name": "x", "write": lambda _, it: rows.append(it.id)})
    with pytest.raises(AssertionError, match="stored again"):
        check_adapter(faulty, stored=rows.copy)


def test_the_scaffold_passes_its_own_tests_and_the_check(tmp_path, cli, monkeypatch):
    write_plugin("my-mes", tmp_path, "adapter")
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True)
    assert b"2 passed" in done.stdout, done.stdout.decode()
    (about := tmp_path / "linelens_my_mes-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: linelens-my-mes\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[linelens]\nmy-mes = linelens_my_mes\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    checked = cli("plugins", "check", "my-mes")
    assert (checked.returncode, checked.stdout.count("ok  ")) == (0, 7), checked.stderr
