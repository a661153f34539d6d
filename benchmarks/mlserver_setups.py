"""MLServer in each set-up that its docs advise for speed, on loopback."""

import base64
import json
import os
import re
import signal
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks.peers import environment
from linelens.testing import free_port

_PACKAGES = ("mlserver==1.7.1", "uvloop==0.21.0", "httptools", "onnxruntime", "simplejpeg")
_PACKAGES += ("opencv-python-headless", "paho-mqtt")
_WRK_SCRIPT = """
local requests, at = {}, 0
init = function()
  for body in io.lines("bodies") do
    table.insert(requests, wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body))
  end
end
request = function() at = at % #requests + 1; return requests[at] end
done = function(all, latency)
  local failed = all.errors.status + all.errors.read + all.errors.write
  print(string.format("RESULT %f %f %d", all.requests / all.duration * 1e6, latency:percentile(50) / 1000, failed))
end
"""  # noqa: E501


class SetUp(NamedTuple):
    servers: int
    workers: int
    """Its `parallel_workers`; with none, the server inspects by itself."""
    batch: int

    def __str__(self) -> str:
        batching = f"batches of {self.batch}" if self.batch else "no batching"
        return f"{self.servers} × {self.workers} parallel workers, {batching}"


class Served(NamedTuple):
    folder: Path
    http_ports: list[int]
    grpc_ports: list[int]
    broker_port: int | None

    def rate(self, protocol: str, window: int, seconds: int) -> float:
        """Frames a second. With a broker, from the first result at its subscriber to the last."""
        if self.broker_port is None:
            return self.measure(protocol, window, seconds)[0]
        listen = ["mosquitto_sub", "-h", "127.0.0.1", "-p", str(self.broker_port), "-q", "1"]
        listen += ["--nodelay", "-t", "mlserver/results", "-F", "%U"]
        heard, size = self.folder / "heard", 0
        with heard.open("wb") as file, subprocess.Popen(listen, stdout=file) as subscriber:
            try:
                time.sleep(0.2)
                self.measure(protocol, window, seconds)
                while size < (size := heard.stat().st_size):
                    time.sleep(0.2)
            finally:
                subscriber.terminate()
        times = heard.read_text().split()
        return (len(times) - 1) / (float(times[-1]) - float(times[0]))

    def measure(self, protocol: str, window: int, seconds: int) -> tuple[float, float]:
        """Frames a second, and the median latency in milliseconds."""
        if protocol == "gRPC":
            arguments = (self.folder, seconds, window, *self.grpc_ports)
            command = [_bin() / "python", "-m", "benchmarks.mlserver_peer", *map(str, arguments)]
            return tuple(json.loads(subprocess.check_output(command, env=_environment())).values())
        ports = self.http_ports[:window]
        options = [
            "-t1",
            f"-c{window // len(ports)}",
            f"-d{seconds}s",
            "--timeout=30s",
            "-s",
            "post.lua",
        ]
        senders = [
            subprocess.Popen(
                ["wrk", *options, f"http://127.0.0.1:{port}/v2/models/m/infer"],
                cwd=self.folder,
                stdout=subprocess.PIPE,
                text=True,
            )
            for port in ports
        ]
        found = [re.search("RESULT (.*)", each.communicate()[0])[1].split() for each in senders]
        if any(int(failed) for *_, failed in found):
            raise RuntimeError("MLServer refused requests")
        return sum(float(rate) for rate, *_ in found), float(found[0][1])


@contextmanager
def mlserver(
    setup: SetUp, model: Path, files: Sequence[bytes], broker_port: int | None = None
) -> Iterator[Served]:
    """With a `broker_port`, it also commits each result to SQLite, and publishes it there."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for number, file in enumerate(files):
            (folder / f"{number:04}.jpg").write_bytes(file)
        (folder / "bodies").write_text("".join(map(_body, files)))
        (folder / "post.lua").write_text(_WRK_SCRIPT)
        ports = [
            _start(stack, folder / f"s{n}", setup, model, broker_port) for n in range(setup.servers)
        ]
        for http_port, _ in ports:
            _wait_until_ready(http_port)
        yield Served(folder, *map(list, zip(*ports, strict=True)), broker_port)


def _start(
    stack: ExitStack, folder: Path, setup: SetUp, model: Path, broker_port: int | None
) -> tuple[int, int]:
    server = {"host": "127.0.0.1", "http_port": free_port(), "grpc_port": free_port()}
    server |= {"debug": False, "gzip_enabled": False, "metrics_endpoint": None}
    kind = "Served" if broker_port is None else "Recorded"
    served = {"name": "m", "implementation": f"benchmarks.mlserver_peer.{kind}"}
    served |= {"parameters": {"uri": str(model), "extra": {"broker_port": broker_port}}}
    served |= {"max_batch_size": setup.batch, "max_batch_time": 0.002 if setup.batch else 0}
    folder.mkdir()
    (folder / "settings.json").write_text(json.dumps(server | {"parallel_workers": setup.workers}))
    (folder / "model-settings.json").write_text(json.dumps(served))
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(
        [_bin() / "mlserver", "start", "."],
        cwd=folder,
        env=_environment(),
        process_group=0,
        **quiet,
    )
    stack.callback(process.wait)
    stack.callback(os.killpg, process.pid, signal.SIGKILL)
    return server["http_port"], server["grpc_port"]


def _wait_until_ready(port: int) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(1200):
        with suppress(OSError), direct.open(f"http://127.0.0.1:{port}/v2/models/m/ready"):
            return
        time.sleep(0.1)
    raise RuntimeError("MLServer did not get ready")


def _body(file: bytes) -> str:
    data = [base64.b64encode(file).decode()]
    sent = {"name": "jpeg", "datatype": "BYTES", "shape": [1, 1], "data": data}
    return json.dumps({"inputs": [sent]}) + "\n"


def _bin() -> Path:
    return environment("mlserver-with-paho", *_PACKAGES) / "bin"


def _environment() -> dict[str, str]:
    one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return os.environ | one_thread | {"PYTHONPATH": str(Path(__file__).parents[1])}
