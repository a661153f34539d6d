"""Runs in MLServer's own environment: its model classes, and a gRPC sender."""

import asyncio
import base64
import json
import os
import socket
import sqlite3
import sys
import time
import uuid
from itertools import cycle
from pathlib import Path

import grpc
from mlserver import MLModel
from mlserver.grpc import dataplane_pb2
from mlserver.types import InferenceResponse, ResponseOutput
from paho.mqtt.client import CallbackAPIVersion, Client

from benchmarks.plain_model import PlainModel

_INFER = "/inference.GRPCInferenceService/ModelInfer"


class Served(MLModel):
    async def load(self):
        self._model = PlainModel(Path(self.settings.parameters.uri).read_bytes())
        return True

    async def predict(self, request):
        sent = request.inputs[0].data.root
        files = [base64.b64decode(each) if isinstance(each, str) else each for each in sent]
        best = [chances.index(max(chances)) for chances in self._model.of_jpegs(files)]
        output = ResponseOutput(name="class", shape=[len(best), 1], datatype="INT32", data=best)
        return InferenceResponse(model_name=self.name, outputs=[output])


class Recorded(Served):
    """The least that a line would need: each result is on the disk before anyone hears of it.

    A batch has one commit, each process a file of its own, and nothing waits for the broker.
    """

    async def load(self):
        self._journal = sqlite3.connect(f"journal-{os.getpid()}.sqlite")
        self._journal.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE results (body);"
        )
        self._broker = Client(CallbackAPIVersion.VERSION2)
        self._broker.max_inflight_messages = 0
        self._broker.connect("127.0.0.1", self.settings.parameters.extra["broker_port"])
        self._broker.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._broker.loop_start()
        return await super().load()

    async def predict(self, request):
        response = await super().predict(request)
        classes = response.outputs[0].data.root
        results = [json.dumps({"id": uuid.uuid4().hex, "class": each}) for each in classes]
        with self._journal:
            self._journal.executemany("INSERT INTO results VALUES (?)", zip(results, strict=True))
        for result in results:
            self._broker.publish("mlserver/results", result, qos=1)
        return response


async def _send(folder: str, seconds: str, window: str, *ports: str) -> dict:
    requests = cycle(_request(file.read_bytes()) for file in sorted(Path(folder).glob("*.jpg")))
    channels = [grpc.aio.insecure_channel(f"127.0.0.1:{port}") for port in ports]
    calls = [channel.unary_unary(_INFER) for channel in channels]
    for call in calls:
        await call(next(requests))
    took, began = [], time.perf_counter()

    async def one_after_another(call):
        while (sent := time.perf_counter()) < began + float(seconds):
            await call(next(requests))
            took.append(time.perf_counter() - sent)

    await asyncio.gather(*(one_after_another(calls[n % len(calls)]) for n in range(int(window))))
    rate = len(took) / (time.perf_counter() - began)
    return {"rate": rate, "p50_ms": 1000 * sorted(took)[len(took) // 2]}


def _request(file: bytes) -> bytes:
    request = dataplane_pb2.ModelInferRequest(model_name="m")
    jpeg = request.inputs.add(name="jpeg", datatype="BYTES", shape=[1, 1])
    jpeg.contents.bytes_contents.append(file)
    return request.SerializeToString()


if __name__ == "__main__":
    import uvloop

    print(json.dumps(uvloop.run(_send(*sys.argv[1:]))))
