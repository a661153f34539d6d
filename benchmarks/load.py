"""A sender that costs as little as it can, so that the engine is what is measured."""

import json
import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import cycle, islice

import zmq

from linelens.inspection.jobs import Payload

Shot = Sequence[tuple[dict, bytes]]
"""For each view of a frame, the fields of its header and its bytes."""
Messages = list[tuple[bytes, bytes, bytes]]


def as_shots(frames: Sequence[Mapping[str, Payload]]) -> list[Shot]:
    def fields(view: str, payload: Payload) -> dict:
        return {"view": view, **payload._asdict(), "data": None}

    return [
        [({k: v for k, v in fields(*each).items() if v}, each[1].data) for each in views.items()]
        for views in frames
    ]


def flat_out(address: str, station: str, shots: Sequence[Shot], count: int, window: int) -> float:
    """Frames a second, with `window` of them unanswered. Raises if any ends in an error."""
    messages = iter(_messages(station, shots, count))
    with closing(dealer(address)) as socket:
        began = time.perf_counter()
        for message in islice(messages, window):
            _send(socket, message)
        for _ in range(count):
            _receive(socket)
            if message := next(messages, None):
                _send(socket, message)
        return count / (time.perf_counter() - began)


def one_at_a_time(address: str, station: str, shots: Sequence[Shot], count: int) -> list[float]:
    """Milliseconds from sending each frame to its result."""
    took = []
    with closing(dealer(address)) as socket:
        for message in _messages(station, shots, count):
            began = time.perf_counter()
            _send(socket, message)
            _receive(socket)
            took.append(1000 * (time.perf_counter() - began))
    return took


def through_the_broker(port: int, *load, count: int, window: int) -> float:
    """As `flat_out`, but until a subscriber at the broker has had every result."""
    listen = ["mosquitto_sub", "-h", "127.0.0.1", "-p", port, "-q", 1, "--nodelay"]
    command = map(str, [*listen, "-t", "linelens/results/#", "-C", count, "-W", 120])
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as subscriber:
        time.sleep(0.2)
        sending_s = count / flat_out(*load, count, window)
        answered = time.perf_counter()
        if subscriber.wait():
            raise RuntimeError("not every result came through the broker")
        return count / (sending_s + time.perf_counter() - answered)


def _messages(station: str, shots: Sequence[Shot], count: int) -> list[Messages]:
    topic, run = f"linelens/frames/{station}".encode(), os.urandom(4).hex()
    return [
        [(topic, json.dumps({"id": f"{run}-{n}", **head}).encode(), data) for head, data in shot]
        for n, shot in enumerate(islice(cycle(shots), count))
    ]


def dealer(address: str) -> zmq.Socket:
    socket = zmq.Context.instance().socket(zmq.DEALER)
    socket.linger, socket.immediate, socket.rcvtimeo = 0, 1, 60_000
    socket.connect(address)
    socket.poll(10_000, zmq.POLLOUT)
    return socket


def _send(socket: zmq.Socket, frame: Messages, more: int = int(zmq.SNDMORE)) -> None:
    for topic, header, data in frame:
        socket.send(topic, more)
        socket.send(header, more)
        socket.send(data, copy=False)


def _receive(socket: zmq.Socket) -> None:
    socket.recv()
    if b'"code":4' in (result := socket.recv()):
        raise RuntimeError(f"a frame ended in an error: {result.decode()}")
