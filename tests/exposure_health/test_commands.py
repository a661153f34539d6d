"""From `simulate` to a running station."""

import json

import cv2
import pytest

from support.line import ProbeLine

STATION = """
[stations.uv]
deadline_ms = 30000
inspections.health.inspector = "exposure-health"
"""


@pytest.fixture(scope="module")
def maps(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("maps")
    cli("simulate", "exposure-health", "--out", folder, "--count", 40, "--seed", 3, check=True)
    return folder


def test_a_simulated_set_is_learnt_and_scored(cli, maps):
    cli("train", "exposure-health", maps, "--name", "uv", check=True)
    scores = json.loads(cli("eval", "exposure-health", maps, "--model", "uv", "--json").stdout)
    assert (scores["count"], scores["accuracy"], scores["tilts_determined"]) == (40, 1, 1)
    assert scores["inclination_error_deg"] < 0.03
    assert len(scores["confusion"]) == 6
    for label, reasons in scores["confusion"].items():
        assert list(reasons) == ["ok" if label == "healthy" else label]


def test_a_drawing_marks_failed_units_in_red(cli, maps, tmp_path):
    files = [min((maps / label).iterdir()) for label in ("healthy", "tilted-unit")]
    assert cli("inspect", "exposure-health", *files, "--draw", tmp_path).returncode == 1
    plots = [cv2.imread(str(tmp_path / f"{file.stem}.jpg"))[-690:] for file in files]
    healthy, tilted = (cv2.inRange(plot, (0, 0, 200), (70, 70, 255)).any() for plot in plots)
    assert (healthy, tilted) == (False, True)


def test_a_station_takes_a_bare_file_and_a_folder(cli, maps, tmp_path):
    line = ProbeLine(tmp_path / "line", STATION)
    try:
        line.start()
        line.mqtt.publish_payload("uv", min((maps / "dead-unit").iterdir()).read_bytes())
        (verdict,) = line.mqtt.wait("verdicts/uv/health", 1)
        sent = cli("send", "uv", maps / "healthy", "--to", line.address, "--json", cwd=tmp_path)
    finally:
        line.close()
    assert (verdict["reason"], len(verdict["findings"])) == ("dead-unit", 23)
    assert [json.loads(each)["outcome"] for each in sent.stdout.splitlines()] == ["pass"] * 20
