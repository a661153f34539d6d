import json

import pytest

from linelens.sdk import LinelensError
from linelens.testing import EngineProcess, free_port
from linelens_sim.player import Player
from linelens_sim.scenario import Scenario
from support import ROOT, png, probe_bundle
from support.plugins import install_plugin

EXAMPLES = ROOT / "examples" / "scenarios"
SCENES = """
import numpy as np
from linelens.sdk import Shot, hookimpl

class Scene:
    def __init__(self, name, if_good, if_bad):
        self.name, self.orders = name, (if_good, if_bad)

    def render(self, index, rng, bad):
        return Shot({"": np.zeros((8, 8, 3), np.uint8)}, "part", self.orders[bad], good=not bad)

@hookimpl
def register_scenes(register):
    register(Scene("probe", {"outcome": "pass"}, {"outcome": "fail"}))
    register(Scene("misjudged", {"outcome": "fail"}, {"outcome": "pass"}))
    register(Scene("doubted", {"outcome": "review"}, {"do": "raise"}))
"""
PROBES = "\n".join(
    f'stations.{name} = {{ deadline_ms = 3000, inspections.kind.inspector = "probe" }}'
    for name in "abc"
)


@pytest.fixture(autouse=True)
def scenes(tmp_path, monkeypatch):
    install_plugin("scenes", SCENES, tmp_path, monkeypatch)


@pytest.fixture
def scenario(tmp_path):
    def write(text):
        (tmp_path / "scenario.toml").write_text(text)
        return tmp_path / "scenario.toml"

    return write


def test_losses_are_reported_and_repeats_decided_once_by_every_way(
    simulated_line, mosquitto_broker, scenario
):
    address = f"tcp://127.0.0.1:{free_port()}"
    config = PROBES.replace("c = {", f'c = {{ subscribe = "{address}",')
    line = simulated_line(config, broker=mosquitto_broker, prefix="acme/smt1")
    card = line.play(
        scenario(f"""
        seconds = 0.5
        stations.a = {{ rate = 80, repeated = 0.25, lost = 0.5 }}
        stations.b = {{ rate = 80, repeated = 0.25, via = "zeromq" }}
        stations.c = {{ rate = 80, repeated = 0.25, lost = 0.1, via = "{address}" }}
        """)
    )
    assert not card.breaches
    counts = [(s.answered, s.dropped_and_reported, s.repeated) for s in card.scores.values()]
    assert counts == [(20, 20, 10), (40, 0, 10), (36, 4, 10)]
    verdicts = [each for each in line.journal() if each["reason"] != "missed"]
    assert len(verdicts) == 96
    assert len({each["serial"] for each in verdicts}) == 40


@pytest.mark.slow
def test_play_exits_by_the_limits(simulated_line, scenario, cli):
    line = simulated_line(PROBES)

    def play(text, *options):
        return cli("play", scenario(f"seconds = 0.2\n{text}"), "--url", line.url, *options)

    stations = """
        stations.a = { scene = "misjudged", rate = 50, defect_rate = 0.2 }
        stations.b = { scene = "doubted", rate = 50, limits.review_rate = 0.5 }
    """
    done = play(stations, "--json")
    assert done.returncode == 1
    assert json.loads(done.stdout)["breaches"] == [
        "a: escapes is 2, and may be 0",
        "a: false_calls is 8, and may be 0",
        "b: errors is 1, and may be 0",
        "b: review_rate is 0.9, and may be 0.5",
    ]
    done = play("limits = { escapes = 2, false_calls = 8 }\n" + stations.splitlines()[1])
    assert done.returncode == 0
    assert "2 bad parts passed (escapes), 8 good ones failed" in done.stdout
    done = play("stations.aa = {}", "--wait", 3600)  # That is only for an engine that is starting.
    assert (done.returncode, "no engine has the station 'aa'" in done.stderr) == (2, True)


def test_an_engine_that_dies_on_the_way_shows_as_losses(simulated_line, mosquitto_broker):
    line = simulated_line(PROBES.replace("3000", "100"), broker=mosquitto_broker)
    stations = {"a": {"frames": 10}, "b": {"frames": 10, "via": "zeromq"}}
    player = Player(Scenario(stations=stations), line.addresses, wait_s=2)
    card = player.play(lambda _: line.engine.kill())
    assert all(0 < score.losses <= 10 for score in card.scores.values())
    assert sum("losses is" in breach for breach in card.breaches) == 2
    with pytest.raises(LinelensError, match="no engine is running"):
        player.play()


@pytest.mark.slow
def test_the_example_scenarios_hold(simulated_line):
    line = simulated_line(EXAMPLES / "linelens.toml")
    cards = {
        path.stem: line.play(path) for path in EXAMPLES.glob("*.toml") if path.stem != "linelens"
    }
    timeless = [each for card in cards.values() for each in card.breaches if "p99" not in each]
    assert (len(cards), timeless) == (3, [])
    assert cards["failing-lamp"]["feeder"].review_rate > 0.2


def test_a_real_configuration_runs_with_its_models_and_without_its_equipment(
    simulated_line, tmp_path
):
    unused = free_port()
    plant = EngineProcess(
        tmp_path / "plant",
        f"""
        mqtt.url = "mqtt://127.0.0.1:{unused}"
        mqtt.prefix = "acme"
        sinks.mes.sink = "plant-database"
        [stations.a]
        subscribe = "tcp://127.0.0.1:{unused}"
        sources.top.source = "plant-camera"
        inspections.kind = {{ inspector = "probe", model = "m" }}
        """,
    )
    plant.add_model("m", probe_bundle(tmp_path / "bundle", "led").folder)
    (plant.folder / "placements.csv").write_text("as named in an expectation")
    before = plant.config.read_text()

    line = simulated_line(plant.config, models=plant.home)
    line.client().inspect("a", png(), id="own")
    assert line.mqtt.verdict("own")["findings"][0]["label"] == "led"
    assert line.prefix == "acme"
    assert str(unused) not in line.engine.config.read_text()
    assert (line.engine.folder / "placements.csv").is_file()
    assert plant.config.read_text() == before
    assert [path.name for path in plant.home.iterdir()] == ["registry"]


def test_a_command_returns_its_reply(simulated_line):
    line = simulated_line(PROBES)
    line.client().inspect("a", png(), id="f1")
    assert line.command("result", station="a", frame="f1")["result"]["outcome"] == "pass"
    assert not line.command("result", station="a", frame="f2")["ok"]


def test_keys_play_at_every_station(simulated_line):
    card = simulated_line(PROBES).play(seconds=0.2, rate=50, defect_rate=0.3, seed=4)
    assert [score.outcomes["fail"] for score in card.scores.values()] == [3, 3, 3]


def test_a_line_that_cannot_start_says_why(simulated_line, tmp_path):
    bundle = probe_bundle(tmp_path / "bundle", "led", inspector="probe-pair")
    config = 'stations.a.inspections.kind = { inspector = "probe", model = "m" }'
    with pytest.raises(LinelensError, match="m@1 is a model of probe-pair, not probe"):
        simulated_line(config, models={"m": bundle.folder})
