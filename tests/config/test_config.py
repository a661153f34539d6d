import re
import socket

import pytest

from linelens.config import read_config
from linelens.inspection.plans import Planner
from linelens.models.registry import Registry
from linelens.plugin.discovery import Plugins
from linelens.sdk import LinelensError, validate
from linelens.stations.pending_config import check_config
from linelens.testing import free_port
from support import ROOT
from support.docs import code_blocks

GOOD = """
# Poste d'alimentation, réglé à 20 °C
engine = "smt1"
[mqtt]
url = "mqtt://127.0.0.1:1883"
[console]
listen = "127.0.0.1:8080"
[stations.feeder]
deadline_ms = 250
subscribe = ["tcp://127.0.0.1:5556"]
[stations.feeder.inspections.kind]
inspector = "probe"
settings = { sleep_s = 0 }
"""
CAMERA = '{ source = "usb-camera", settings.trigger = true }'
KIND = "stations.feeder.inspections.kind"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_an_editor_saved_it(tmp_path, encoding):
    (tmp_path / "c.toml").write_text(GOOD, encoding=encoding, newline="\r\n")
    config = read_config(tmp_path / "c.toml")
    assert (config.engine, config.stations["feeder"].deadline_ms) == ("smt1", 250)


def test_a_code_page_is_refused_rather_than_guessed(tmp_path):
    (tmp_path / "c.toml").write_text(GOOD, encoding="cp1252")
    with pytest.raises(LinelensError, match="save it as UTF-8"):
        read_config(tmp_path / "c.toml")


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        (
            "deadline_ms",
            "dedline_ms",
            "stations.feeder.dedline_ms: unknown key; did you mean 'dead",
        ),
        ("[mqtt]", "[MQTT]", "MQTT: unknown key; did you mean 'mqtt'?"),
        ("inspector =", "inspecter =", f"{KIND}.inspecter: unknown key; did you mean 'inspector'"),
        ('"probe"', '"prob"', f"{KIND}.inspector: unknown inspector 'prob'; did you mean 'probe'"),
        ("sleep_s", "sleeps", f"{KIND}.settings.sleeps: unknown key; did you mean 'sleep_s'?"),
        ("settings =", 'model = "m"\n#', f"{KIND}.model: no model 'm'"),
        ("250", "0", "stations.feeder.deadline_ms: Input should be greater than 0"),
        ("250", "true", "stations.feeder.deadline_ms: Input should be a valid number"),
        ("250", "", "line 9"),
        ("= 250", "=\N{NO-BREAK SPACE}250", "it has a no-break space"),
        ("mqtt://", "http://me:secret@", "mqtt.url: give a broker as mqtt://HOST:PORT"),
        ("tcp://", "", "stations.feeder.subscribe.0: '127.0.0.1:5556' is not a ZeroMQ address"),
        ("deadline_ms = 250", 'recipe = "defualt"', "unknown recipe 'defualt'; did you mean"),
        ("deadline_ms = 250", 'sources.c.source = "hotfolder"', "c.source: unknown source 'hotf"),
        ("deadline_ms = 250", 'sources.c.source = "rtsp"', "c.settings.url: this key is needed"),
        ("deadline_ms = 250", f"sources.c = {CAMERA}\nsources.d = {CAMERA}", "a view of its own"),
        ("[console]", '[sinks.s]\nsink = "probe"\n[console]', "sinks.s.sink: unknown sink"),
        ("[console]", "[routes]\na.stations = ['x']\nb.stations = ['x']\n[console]", "x is on a"),
        (".feeder", '."a/+"', "'a/+' is not a usable name"),
    ],
)
def test_a_fault_names_its_key(tmp_path, right, wrong, message):
    (tmp_path / "c.toml").write_text(GOOD.replace(right, wrong))
    with pytest.raises(LinelensError, match=re.escape(message)) as caught:
        pending(tmp_path / "c.toml")
    assert "secret" not in str(caught.value)


def pending(path):
    return check_config(Planner(read_config(path), Plugins(), Registry(path.parent)))


def test_a_file_is_named_from_the_configurations_folder(tmp_path):
    (tmp_path / "parts.txt").write_text("R1")
    (tmp_path / "c.toml").write_text(
        'stations.a.inspections.k = { inspector = "probe-file", expect.parts = "parts.txt" }'
    )
    (step,) = pending(tmp_path / "c.toml").plans["a"]["default"].steps
    assert step.files["parts.txt"].data == b"R1"


@pytest.mark.parametrize("name", ["~nobody-here/parts.txt", r"a\u0000b"])
def test_an_impossible_file_name_is_a_fault_like_any_other(tmp_path, name):
    (tmp_path / "c.toml").write_text(
        f'stations.a.inspections.k = {{ inspector = "probe-file", expect.parts = "{name}" }}'
    )
    with pytest.raises(LinelensError, match=r"stations\.a\.inspections\.k"):
        pending(tmp_path / "c.toml")


def test_a_station_with_several_recipes_must_say_which_it_starts_with(tmp_path):
    recipes = [f'stations.a.recipes.{name}.inspections.k.inspector = "probe"' for name in "xy"]
    (tmp_path / "c.toml").write_text(recipes[0])
    assert read_config(tmp_path / "c.toml").stations["a"].first_recipe == "x"
    (tmp_path / "c.toml").write_text("\n".join(recipes))
    with pytest.raises(LinelensError, match="say which recipe it starts with"):
        read_config(tmp_path / "c.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mqtt.embedded_port = {busy}", "If a broker runs there, set [mqtt] url"),
        ('mqtt.embedded_port = {free}\nzeromq.listen = "tcp://127.0.0.1:{busy}"', "zeromq.listen"),
        (
            'mqtt.embedded_port = {free}\nzeromq.listen = "tcp://127.0.0.1:{other}"\n'
            "stations.a.inspections.kind.expect.outcom = 1",
            "expect.outcom: unknown key; did you mean 'outcome'?",
        ),
    ],
)
def test_run_refuses_to_start_with_the_cause(cli, tmp_path, text, message):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        text = text.format(busy=busy.getsockname()[1], free=free_port(), other=free_port())
        (tmp_path / "c.toml").write_text(text + '\nstations.a.inspections.kind.inspector = "probe"')
        done = cli("run", tmp_path / "c.toml", timeout=60)
    assert done.returncode == 2
    assert message in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("page", ["README.md", "docs/guides/configuration.md"])
def test_the_documented_configuration_is_valid(tmp_path, page):
    (tmp_path / "c.toml").write_text(
        re.findall(r"```toml\n(.*?)```", (ROOT / page).read_text(), re.S)[0]
    )
    assert read_config(tmp_path / "c.toml").stations["feeder"].inspections


@pytest.mark.parametrize(
    "page", ["sources", "recipes", "controllers", "commissioning", "security", "records", "console"]
)
def test_each_example_in_the_guides_is_valid(tmp_path, page):
    examples = [
        text for _, language, text in code_blocks(f"guides/{page}.md") if language == "toml"
    ]
    assert examples
    for text in examples:
        if "inspections" not in text:
            text += '[stations.feeder.inspections.kind]\ninspector = "probe"'
        (tmp_path / "c.toml").write_text(text)
        for station in read_config(tmp_path / "c.toml").stations.values():
            for each in station.sources.values():
                validate(Plugins().source(each.source).Settings, each.settings)
