"""A small disk that fills, in a mount namespace of the test's own."""

import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from linelens.sdk import encode_picture
from linelens.testing import engine as engine_module
from support import eventually, missing, needs

STATION = """
kept.spare_mb = 4
stations.a = { deadline_ms = 20000, inspections.kind.inspector = "probe" }
"""


@pytest.fixture
def line(make_line, monkeypatch):
    """Its home is 24 MB. `line.disk` is how the test reaches that."""
    needs("unshare", "nsenter", "mount")
    line = make_line(STATION)
    (home := line.engine.home).mkdir(exist_ok=True)
    mount = 'mount -t tmpfs -o size=24m tmpfs "$0" && echo mounted && exec cat'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "-rm", "sh", "-c", mount, home], **pipes) as holder:
        if not holder.stdout.readline():
            missing("a kernel that lets users make mount namespaces")
        enter = f"nsenter -t {holder.pid} -U -m --preserve-credentials".split()
        command = (*enter, f"--wd={line.engine.folder}", *engine_module._COMMAND)
        monkeypatch.setattr(engine_module, "_COMMAND", command)
        line.disk = Path(f"/proc/{holder.pid}/root{home}")
        yield line.start()


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(65536))


def kept_bytes(disk):
    with suppress(OSError):  # One may go while they are counted.
        return sum(path.stat().st_size for path in disk.glob("kept/*/**/*") if path.is_file())
    return 1


def test_kept_images_go_first_then_nothing_passes_until_there_is_room(line):
    noise = np.random.default_rng(0).integers(0, 256, (512, 512, 3), np.uint8)
    results, picture = [], encode_picture(noise, ".png")

    def send(data=None, **expect):
        results.append(line.dealer.ask("a", {"id": len(results), "expect": expect}, data))
        return results[-1]["reason"]

    for _ in range(4):  # Less than is to be spare, so all of them must go.
        send(picture, outcome="fail")
    eventually(lambda: kept_bytes(line.disk) > 3_000_000)
    fill(line.disk)
    eventually(lambda: kept_bytes(line.disk) < 100_000)
    eventually(lambda: send() == "ok")

    eventually(lambda: fill(line.disk) or send() == "journal-unavailable")
    eventually(lambda: fill(line.disk) or "full" in str(line.mqtt.all("status")[-1]["problems"]))
    assert line.mqtt.status("degraded")["stations"]["a"]["ready"] is False

    (line.disk / "filler").unlink()
    line.mqtt.status("ready")
    assert send() == "ok"
    assert [result["n"] for result in results] == [*range(1, len(results) + 1)]
    decided = [each["frame"] for each in results if each["reason"] != "journal-unavailable"]
    assert [verdict["frame"] for verdict in line.journal()] == decided
