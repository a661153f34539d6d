import json

import pytest

from support import png

CONFIG = """
mqtt.url = "mqtt://127.0.0.1:9"
workers.count = 2
stations.feeder = { deadline_ms = 20000, inspections.kind.inspector = "component-classify" }
[stations.slow]
deadline_ms = 20000
mode = "observe"
inspections.kind = { inspector = "probe", settings.sleep_s = 0.02 }
"""


@pytest.mark.slow
def test_bench_measures_each_station_and_leaves_the_home_as_it_was(cli, tmp_path, home):
    (config := tmp_path / "line.toml").write_text(CONFIG)
    assert "--frames slow=FOLDER" in cli("bench", config).stderr
    (picture := tmp_path / "a.png").write_bytes(png())
    done = cli("bench", config, "--frames", f"slow={picture}", "--seconds", 0.2, "--json")
    feeder, slow = json.loads(done.stdout)
    assert (feeder["pictures"], slow["pictures"]) == ("simulated", str(picture))
    # Two workers that sleep for 20 ms set bounds which hold on any machine.
    assert min(slow["single_p50_ms"], slow["steady_p99_ms"]) >= 20
    assert 0 < slow["alone_rate"] <= 100
    assert 0 < feeder["together_rate"] <= 100
    assert not list(home.iterdir())
