"""The section `scale-ray`, from inside its namespaces. Ray ends when this does."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil

from benchmarks.bench_engine import bench_engine
from benchmarks.report import scratch
from benchmarks.scale import config, frame_cost, parts_of

_NODE = "127.0.0.2"  # Ray would replace 127.0.0.1 by an outer address.

if [name for _, name in socket.if_nameindex()] != ["lo"]:
    sys.exit("run this as `python -m benchmarks scale-ray`")
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
os.environ.update(RAY_TMPDIR=str(scratch()), RAY_USAGE_STATS_ENABLED="0", RAY_worker_niceness="0")
os.environ.update(RAY_AUTH_TOKEN=os.urandom(16).hex())
start = [Path(sys.executable).with_name("ray"), "start", "--head", "--include-dashboard=false"]
size = ["--num-cpus=2", "--object-store-memory=500000000", f"--node-ip-address={_NODE}"]
subprocess.run([*start, *size], check=True, stdout=subprocess.DEVNULL)

with bench_engine(f'workers.ray = "{_NODE}:6379"\n' + config(10)) as bench:
    parts = parts_of(bench)
    known = [psutil.Process(), *(process for each in parts.values() for process in each)]
    for process in psutil.process_iter():
        if process not in known:
            parts.setdefault("actors" if "ray::" in process.name() else "Ray", []).append(process)
    print(frame_cost(bench.zeromq, 10, parts))
