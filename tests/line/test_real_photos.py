"""The whole job on real photos: train, run, send both ways, swap, and listen with mosquitto_sub."""

import json
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from subprocess import Popen

import pytest

from linelens.client import Frame
from linelens_sim.versions import copy_as_new_version
from support import eventually, needs

STATION = """
stations.feeder.inspections.kind = { inspector = "component-classify", model = "feeder-parts" }
"""


@pytest.mark.slow
def test_real_photos_get_right_verdicts_through_a_swap(make_line, shared_data, tmp_path):
    needs("mosquitto_sub")
    photos = shared_data / "loose-components"
    line = make_line(STATION)
    line.engine.command("train", "component-classify", photos / "train", "--name", "feeder-parts")
    second = copy_as_new_version(line.registry.find("feeder-parts").folder, tmp_path / "v2", "v2")
    line.engine.command("models", "add", second, "--name", "feeder-parts")
    line.start()
    files, ids = sorted(photos.glob("test/*/*.png")), count()
    labels = sorted({file.parent.name for file in files})

    def frames():
        for file in files:
            for label in labels:
                meta = {"truth": file.parent.name}
                yield Frame("feeder", file, id=next(ids), expect={"label": label}, meta=meta)

    listen = ["mosquitto_sub", "-h", "127.0.0.1", "-p", str(line.port), "-q", "1", "-W", "120"]
    listen += ["-t", "linelens/status/#", "-t", "linelens/verdicts/#"]
    heard = tmp_path / "heard"
    with heard.open("wb") as out, Popen(listen, stdout=out) as listening:
        try:
            eventually(heard.read_bytes)
            clients, sent = [line.client(), line.client(line.url)], 0
            promote = ["models", "promote", "feeder-parts@2"]
            with ThreadPoolExecutor(1) as thread:
                sent += len(list(clients[0].inspect_all(frames())))
                thread.submit(line.engine.command, *promote)
                while b'"version":2' not in line.mqtt.raw("verdicts")[-1] and sent < 20_000:
                    sent += sum(len(list(each.inspect_all(frames()))) for each in clients)
            eventually(lambda: heard.read_bytes().count(b'"decided_at":') == sent)
        finally:
            listening.terminate()

    verdicts = [json.loads(row) for row in heard.read_text().splitlines() if '"frame":' in row]
    assert sorted(int(verdict["frame"]) for verdict in verdicts) == list(range(sent))
    assert {verdict["model"]["version"] for verdict in verdicts} == {1, 2}
    for verdict in verdicts:
        truth = verdict["meta"]["truth"]
        assert verdict["findings"][0]["label"] == truth
        assert verdict["outcome"] in (
            "pass" if verdict["expect"]["label"] == truth else "fail",
            "review",
        )
    assert sum(verdict["outcome"] == "review" for verdict in verdicts) <= 0.05 * sent
    assert line.mqtt.all("late") == []
