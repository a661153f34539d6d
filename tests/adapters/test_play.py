import pytest

from linelens.sdk import LinelensError
from linelens.testing import free_port


def test_a_scenario_is_played_through_a_plc(simulated_line):
    port = free_port()
    line = simulated_line(f"""
        [stations.feeder]
        deadline_ms = 10000
        inspections.kind = {{ inspector = "component-classify", expect.label = "coil" }}
        sources.camera = {{ source = "simulated", settings.file = "view/picture" }}

        [adapters.plc]
        adapter = "modbus"
        settings = {{ listen = "127.0.0.1:{port}", stations = ["feeder"] }}
    """)
    keys = {"via": f"modbus://127.0.0.1:{port}/1", "camera": line.engine.folder / "view"}
    keys |= {"frames": 12, "rate": 50, "defect_rate": 0.5}
    with pytest.raises(LinelensError, match="the station's own `expect`"):
        line.play(**keys)
    score = line.play(**keys, expect={"label": "coil"})["feeder"]
    assert (score.answered, score.escapes, score.errors) == (12, 0, 0)
    assert min(score.outcomes["pass"], score.outcomes["fail"]) >= 4
