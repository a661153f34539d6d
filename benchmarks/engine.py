"""The engine through the bus, on simulated 808×608 frames, and the commands' start-up."""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import median

import psutil

from benchmarks.bench_line import INSPECTOR, STATION, Line, exposures, running_line
from benchmarks.report import LINELENS, Row
from linelens.client import Client, Frame, Subscription
from linelens.imaging.pictures import decode_file
from linelens_contracts import Outcome
from linelens_contracts.wire import join_payload
from linelens_sim.controller import Score

CAMERA_RATE = 117


def sections() -> dict[str, Callable[[], Iterable[Row]]]:
    return {"bus": bus, "swaps": swaps, "faults": faults, "start-up": start_up}


def _faults_of(score: Score) -> int:
    return score.unanswered + score.late + score.decided_twice + score.outcomes[Outcome.ERROR]


def bus() -> Iterator[Row]:
    raw = [
        replace(shot, files={"": decode_file(shot.files[""]).picture}) for shot in exposures()[:44]
    ]
    size = median(len(shot.files[""]) for shot in exposures()) // 1000
    with running_line() as line:
        line.play(line.zeromq, 300)
        for way, address in (("ZeroMQ", line.zeromq), ("MQTT", line.mqtt)):
            jpeg = f"{size:.0f} kB JPEG"
            for kind, shots, window in ((jpeg, None, 64), (jpeg, None, 16), ("raw rgb8", raw, 64)):
                runs = [line.play(address, 1500, shots=shots, window=window) for _ in range(3)]
                low, middle, high = sorted(run.rate for run in runs)
                bad = sum(map(_faults_of, runs))
                measured = (
                    f"{middle:.0f} frames/s ({low:.0f} to {high:.0f}), {bad} lost or in error"
                )
                yield Row(f"{kind}, {way}, flat out, window {window}", measured)
            score = line.play(address, 20 * CAMERA_RATE, CAMERA_RATE)
            p50, p99, bad = score.latency_ms(50), score.latency_ms(99), _faults_of(score)
            yield Row(
                f"JPEG, {way}, {CAMERA_RATE} frames/s for 20 s",
                f"p50 {p50:.1f} ms, p99 {p99:.1f} ms, {bad} overrun, lost or in error",
            )
        engine = psutil.Process(line.engine.process.pid)
        family = [engine, *engine.children()]
        before = sum(sum(each.cpu_times()[:2]) for each in family)
        time.sleep(10)
        share = (sum(sum(each.cpu_times()[:2]) for each in family) - before) / 10
        yield Row("Idle, engine and workers", f"{share:.1%} of a core")
        memory = sum(each.memory_info().rss for each in family) / 1e6
        yield Row("Resident memory after all that", f"{memory:.0f} MB")


def swaps() -> Iterator[Row]:
    with running_line(versions=21) as line, ThreadPoolExecutor(1) as thread:
        playing = thread.submit(line.play, line.zeromq, 40 * CAMERA_RATE, CAMERA_RATE)
        for version in range(2, 22):
            time.sleep(0.7)
            line.engine.command("models", "promote", f"parts@{version}")
        score = playing.result()
    yield Row(
        f"20 swaps at {CAMERA_RATE} frames/s",
        f"{score.sent} frames, {_faults_of(score)} lost, late or in error; verdicts name "
        f"{len(score.models)} versions; slowest {score.latency_ms(100):.0f} ms",
    )


def faults() -> Iterator[Row]:
    with running_line() as line:
        yield _bad_payloads(line)
    for victim in ("worker", "engine"):
        with running_line() as line:
            yield _kill(line, victim)


def _frame(name: str, index: int = 0) -> Frame:
    shot = exposures()[index % len(exposures())]
    return Frame(STATION, shot.files, id=name, expect=shot.expect)


def _journal(line: Line) -> list[dict]:
    return [json.loads(row) for row in line.engine.command("verdicts", "export").splitlines()]


def _bad_payloads(line: Line) -> Row:
    jpeg = exposures()[0].files[""]
    bad = [b"", jpeg[: len(jpeg) // 2], b"no picture", b'{"id": \n' + jpeg]
    with Subscription(line.mqtt, ["unused"]) as mqtt, Client(line.mqtt) as client:
        mqtt.wait_until_connected(10)
        mqtt.publish("linelens/frames/nowhere", jpeg)
        for payload in bad:
            mqtt.publish(f"linelens/frames/{STATION}", payload)
        time.sleep(0.5)
        list(client.inspect_all([_frame("good")]))
    *errors, last = _journal(line)
    logged = "nowhere" in line.engine.log
    return Row(
        "Empty, cut, non-image, bad header, unknown station",
        f"{dict(Counter(v['reason'] for v in errors))}; logged: {logged}; next: {last['reason']}",
    )


def _kill(line: Line, victim: str) -> Row:
    """Over MQTT, from a sender that never sends again."""
    engine = psutil.Process(line.engine.process.pid)
    with Subscription(line.mqtt, ["linelens/verdicts/#"]) as mqtt:
        mqtt.wait_until_connected(10)
        for index in range(900):
            if index == 300:
                (engine if victim == "engine" else engine.children()[0]).kill()
            if index == 600 and victim == "engine":
                line.engine.kill()
                line.engine.launch()
            (message,) = _frame(f"f{index}", index).messages
            mqtt.publish(f"linelens/frames/{STATION}", join_payload(*message))
            time.sleep(1 / 250)
        heard = {each.payload for each in iter(lambda: mqtt.get(5), None)}
    verdicts = [json.loads(payload) for payload in heard]
    once = sum(count == 1 for count in Counter(v["frame"] for v in verdicts).values())
    errors = [v for v in verdicts if v["outcome"] == "error"]
    later = sum(int(v["frame"][1:]) >= 302 for v in errors)
    waited = "; 300 or more waited at the broker" if victim == "engine" else ""
    return Row(
        f"`kill -9` of the {victim} in mid-stream{waited}",
        f"{once} of 900 have one verdict; errors: {dict(Counter(v['reason'] for v in errors))}, "
        f"{later} of them for frames sent after the kill",
    )


def start_up() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        photo = Path(folder, "part.jpg")
        photo.write_bytes(exposures()[0].files[""])
        for name, arguments in (
            ("`linelens --help`", ["--help"]),
            ("`inspect` of one photo", ["inspect", INSPECTOR, photo]),
        ):
            took = median(_time(arguments) for _ in range(9))
            yield Row(name, f"{took:.2f} s")
    with running_line() as line:
        line.engine.stop()
        started = time.perf_counter()
        line.engine.start()
        yield Row("`run`, from start to `ready`", f"{time.perf_counter() - started:.2f} s")
    took = median(_time_fixture() for _ in range(5))
    yield Row("A test's simulated line, imports included", f"{took:.2f} s")


def _time_fixture() -> float:
    code = f"""if True:
        import pathlib, sys, time
        started = time.perf_counter()
        from linelens_sim.line import SimulatedLine
        config = 'stations.a.inspections.kind.inspector = "{INSPECTOR}"'
        with SimulatedLine(pathlib.Path(sys.argv[1]), config):
            print(time.perf_counter() - started)
    """
    with tempfile.TemporaryDirectory() as folder:
        return float(subprocess.check_output([sys.executable, "-c", code, folder]))


def _time(arguments: list) -> float:
    started = time.perf_counter()
    subprocess.run([LINELENS, *arguments], capture_output=True, check=True)
    return time.perf_counter() - started
