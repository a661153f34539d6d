"""A running engine follows the registry."""

import threading
from itertools import count, groupby, takewhile

import pytest

from linelens.client import Frame
from linelens.sdk import Finding, Golden, LinelensError
from support import eventually, png

STATION = """
stations.a.deadline_ms = 1000
stations.a.inspections.kind = { inspector = "probe", model = "m" }
"""


def serving(line):
    model = line.mqtt.all("status")[-1]["stations"]["a"]["inspections"]["kind"]["model"]
    return model["version"]


def test_twenty_swaps_under_load_lose_nothing_and_name_the_version_that_decided(make_line):
    line = make_line(STATION)
    models = [line.add_model(f"v{number}") for number in range(1, 22)]
    line.start()
    swapping, results = threading.Event(), []

    def load():
        numbers = takewhile(lambda _: not swapping.is_set(), count())
        frames = (Frame("a", png(), id=n, expect={"sleep_s": 0.004}) for n in numbers)
        results.extend(result for _, result in line.client().inspect_all(frames))

    loading = threading.Thread(target=load)
    loading.start()
    try:
        for model in models[1:]:
            line.registry.promote(model.ref)
            eventually(lambda version=model.ref.version: serving(line) == version)
        eventually(lambda: line.mqtt.raw("verdicts")[-1].count(b"v21"))
    finally:
        swapping.set()
        loading.join()

    verdicts = sorted(line.mqtt.wait("verdicts", len(results)), key=lambda v: int(v["frame"]))
    assert [int(verdict["frame"]) for verdict in verdicts] == list(range(len(results)))
    assert {verdict["outcome"] for verdict in verdicts} == {"pass"}
    assert all(v["findings"][0]["label"] == f"v{v['model']['version']}" for v in verdicts)
    versions = [version for version, _ in groupby(v["model"]["version"] for v in verdicts)]
    assert versions == sorted(versions)
    assert versions[-1] == 21
    assert line.mqtt.all("late") == []


def test_promote_and_rollback_reach_the_engine_but_not_a_pinned_station(make_line):
    pinned = 'stations.pinned.inspections.kind = { inspector = "probe", model = "m@1" }'
    line = make_line(STATION + pinned)
    line.add_model("v1"), line.add_model("v2")
    line.start()
    assert serving(line) == 1
    line.engine.command("models", "promote", "m@2")
    eventually(lambda: serving(line) == 2)
    assert line.mqtt.verdict(line.dealer.ask("pinned", {"id": 1})["frame"])["model"]["version"] == 1
    line.engine.command("models", "rollback", "m")
    eventually(lambda: serving(line) == 1)


@pytest.mark.parametrize("fault", ["corrupt", "golden", "segfault", "record"])
def test_a_bad_model_is_refused_and_the_old_one_keeps_serving(make_line, fault):
    line = make_line(STATION)
    good = line.add_model("v1")
    line.start()
    golden = [Golden(views={"": "label.txt"}, findings=[Finding(label="other")])]
    bad = line.add_model(fault, golden=golden if fault == "golden" else [])
    record = line.engine.home / "registry" / "models" / "m.json"
    whole_record = record.read_bytes()
    if fault == "corrupt":
        (bad.folder / "label.txt").write_text("bit rot")
    if fault == "record":
        record.write_bytes(whole_record[:40])
    else:
        line.registry.promote(bad.ref)  # Past the command, which would refuse it too.

    eventually(lambda: "refused" in str(line.mqtt.all("status")[-1]["problems"]))
    line.dealer.ask("a", {"id": "still"})
    assert line.mqtt.verdict("still")["model"] == good.ref.model_dump()
    assert line.mqtt.verdict("still")["outcome"] == "pass"
    record.write_bytes(whole_record)
    assert line.mqtt.status("ready")


def test_an_engine_does_not_start_on_a_corrupt_model(make_line):
    line = make_line(STATION)
    (line.add_model("v1").folder / "label.txt").write_text("bit rot")
    with pytest.raises(LinelensError, match=r"stations.a.inspections.kind \(m@1\).*corrupt"):
        line.start()
    assert line.engine.process.returncode == 2


def test_memory_is_flat_over_200_swaps(make_line):
    """Of 8 stations at a time, each with an inspector of its own that holds 2 MB."""
    station = STATION.replace("1000", "50").replace('"m"', '"m", settings.sleep_s = 0.00{0}')
    station = station.replace("stations.a", "stations.s{0}")
    line = make_line("".join(station.replace("{0}", str(number)) for number in range(8)))
    models = [line.add_model(f"v{number}") for number in range(1, 27)]
    line.start()
    before = line.workers()[0].memory_info().rss
    for round_, model in enumerate(models[1:], 1):
        line.registry.promote(model.ref)
        eventually(lambda due=8 * round_: line.engine.log.count("swapped models") == due)
    assert line.workers()[0].memory_info().rss - before < 80_000_000


def test_the_old_model_serves_while_the_new_one_loads(make_line):
    line = make_line(STATION.replace("1000", "20000"))
    line.add_model("v1")
    line.start()
    line.registry.promote(line.add_model("slow").ref)
    eventually((line.engine.folder / "loading").exists)
    assert line.mqtt.verdict(line.dealer.ask("a", {"id": 1})["frame"])["model"]["version"] == 1
    (line.engine.folder / "go-on").touch()
    eventually(lambda: serving(line) == 2)
