"""An engine that starts from a backup, or from a copy of its home."""

import struct
import subprocess
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from pymodbus.client import ModbusTcpClient

from linelens.archives.identity import Identity
from linelens.config.revisions import Revisions
from linelens.sdk import LinelensError
from linelens.testing import free_port
from support import eventually, png
from support.adapters import GOOD, PlantLine, station
from support.console import ConsoleLine

STATIONS = """
routes.smt.stations = ["a"]
stations.idle.inspections.kind.inspector = "probe"
[stations.a]
deadline_ms = 60000
check_frozen = false
recipe = "coils"
recipes.fans.inspections.kind.inspector = "probe"
recipes.coils.inspections.kind = { inspector = "probe", model = "m", expect = { do = "judge" } }
"""


def test_no_number_comes_twice_and_no_old_recipe_is_taken_up(tmp_path):
    with closing(ConsoleLine(tmp_path / "line", STATIONS)) as line:
        engine, numbers, revisions = line.engine, [], []
        engine.config.write_text(engine.config.read_text().replace("count = 2", "count = 1"))
        line.add_model("first")
        line.start()

        def show(level=200, station="a", **keys):
            result = line.inspect(station, png(level), **keys)
            numbers.append((station, result["n"]))
            return result

        def verdicts():
            found = (show(level)["verdicts"][0] for level in (200, 100, 10))
            return [[it[key] for key in ("outcome", "findings", "model")] for it in found]

        def go_on(serials=("OLD", "NEW"), stations=("idle",)):
            """What the original does after the backup, and each engine after it again."""
            for name in stations:
                show(station=name)
            for serial in serials:
                had = len(line.get("summaries", serial=serial))
                show(serial=serial)
                eventually(lambda it=serial, had=had: line.get("summaries", serial=it)[had:])
                revisions.append((serial, line.get("summaries", serial=serial)[0]["revision"]))

        def check_it_waits_for_its_recipe():
            eventually(lambda: '"event": "degraded"' in engine.log, 120)
            refused = show()
            assert refused["reason"] == "unknown-recipe" and refused["code"] == 4
            assert "restored or copied" in refused["verdicts"][0]["summary"]
            assert not line.get("line")["status"]["stations"]["a"]["ready"]

        def decide(action):
            """On a frame from before the backup. Each engine knows only of its own decisions."""
            line.decide(doubtful, action, overrule=True)
            told = line.heard("dispositions", "DOUBT", len(decisions) + 1)[-1]
            decisions.append(("DOUBT", told["revision"]))

        before = verdicts()
        go_on(["OLD"], [])
        doubtful, decisions = line.frame("a", png(100), serial="DOUBT"), []
        with ThreadPoolExecutor(1) as beside:
            asked = beside.submit(line.http.get, "/api/backup")
            while not asked.done():
                assert show()["code"] == 1
        backup = asked.result().raise_for_status().content
        with pytest.raises(LinelensError, match="an engine is running"):
            engine.command("restore", "any.zip")
        go_on()
        decide("accept")
        line.post("stations/a/recipe", recipe="fans").raise_for_status()
        line.registry.promote(line.add_model("second").ref)

        assert line.http.post("/api/restore?by=kim", content=backup[:-9]).status_code == 422
        (foreign := tmp_path / "foreign.toml").write_text('console.users.x.env = "NOT_SET_HERE"')
        engine.command("backup", str(tmp_path / "foreign.zip"), "--config", str(foreign))
        refused = line.http.post(
            "/api/restore?by=kim", content=(tmp_path / "foreign.zip").read_bytes()
        )
        assert "could not start from this backup" in refused.json()["message"]
        line.http.post("/api/restore?by=kim", content=backup).raise_for_status()
        check_it_waits_for_its_recipe()
        assert show(recipe="coils")["code"] == 1
        assert verdicts() == before
        assert not line.get("history", serial="NEW")["frames"]
        assert ("kim", "restore") in [(it["by"], it["command"]) for it in line.get("changes")]
        go_on()
        decide("reject")

        # A copy of the running home is laid over it after a crash, file by file.
        (own,) = (engine.home / "identity").glob("[0-9]*")
        copy = tmp_path / "copy"
        eventually(lambda: subprocess.call(["cp", "-aT", engine.home, copy]) == 0)
        go_on()
        decide("accept")
        eventually(lambda: own.read_bytes() != (copy / "identity" / own.name).read_bytes(), 20)
        engine.kill()
        subprocess.run(["cp", "-aT", copy, engine.home], check=True)
        engine.launch()
        check_it_waits_for_its_recipe()
        engine.kill()
        engine.launch()
        check_it_waits_for_its_recipe()
        assert numbers[-1][1] == numbers[-2][1] + 1
        line.post("stations/a/recipe", recipe="coils").raise_for_status()
        go_on()
        decide("undo")

        for given in (numbers, revisions, decisions):
            for key in {key for key, _ in given}:
                own = [number for each, number in given if each == key]
                assert own == sorted(set(own)), key


def test_a_recipe_register_from_the_backup_does_not_pass_for_the_plcs_word(tmp_path):
    settings = 'stations = ["a"], recipes = { 1 = "default", 2 = "slow" }'
    listen = f'listen = "127.0.0.1:{(port := free_port())}"'
    config = f'adapters.plc = {{ adapter = "modbus", settings = {{ {settings}, {listen} }} }}'
    with closing(PlantLine(tmp_path / "line", config + station("a"))) as line:
        (memory := line.engine.home / "adapters/plc/a.triggers").parent.mkdir(parents=True)
        memory.write_bytes(struct.pack("<3H2x", 7, 1, 7))
        (line.engine.home / "restored.json").write_text("{}")
        line.show(GOOD)
        line.engine.launch()
        eventually(lambda: '"event": "degraded"' in line.engine.log, 120)
        with ModbusTcpClient("127.0.0.1", port=port, timeout=30) as plc:

            def trigger(number):
                plc.write_register(100, number)
                eventually(lambda: plc.read_holding_registers(4).registers == [number], 60)
                code = eventually(lambda: plc.read_holding_registers(5).registers[0])
                plc.write_register(101, number)
                return code

            eventually(
                lambda: plc.connect() and plc.read_holding_registers(102).registers == [0], 60
            )
            assert trigger(8) == 4
            plc.write_register(102, 1)
            assert trigger(9) == 1


def test_a_backup_carries_the_home_and_the_configuration(place, tmp_path):
    first, second = place("first"), place("second", None)
    Revisions(first.config).current()
    (tmp_path / "shared.csv").write_text("R1")
    (tmp_path / "secret").write_text("not carried")
    text = first.config.read_text() + (
        f'far = {{ inspector = "probe-file", expect = {{ parts = "{tmp_path}/shared.csv" }} }}\n'
        '[console.users]\nanna.file = "password"\nbob.file = "../secret"\n'
    )
    first.config.write_text(text)
    carried = ["password", "stations/a/good/1.png", "home/retrained/a.x", "home/mqtt-session"]
    carried += ["home/adapters/plc/a.triggers", "home/kept/faults/0/1"]
    for name in (*carried, "stations/a/incoming/waiting.png", "notes.txt"):
        (first.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (first.folder / name).write_text(name)
    first.command("users", "role", "bob", "viewer")
    assert "../secret" in first.command("backup", tmp_path / "backup")
    (tmp_path / "shared.csv").write_text("edited since")

    assert "needs ../secret" in second.command("restore", tmp_path / "backup")
    old, new = first.files(), second.files()
    for name in (*carried, "designs/parts.csv", "home/users.json", "home/registry/models/m.json"):
        assert new[name] == old[name]
    assert not {"notes.txt", "stations/a/incoming/waiting.png"} & {*new}
    assert Revisions(second.config).get(1) == Revisions(first.config).get(1)
    coils = tomllib.loads(second.config.read_text())["stations"]["a"]["recipes"]["coils"]
    assert new[coils["inspections"]["far"]["expect"]["parts"]] == b"R1"
    assert (tmp_path / "shared.csv").read_text() == "edited since"
    assert second.config.read_text().startswith("# The first line.")


def test_a_copy_is_told_from_a_home_that_was_moved_or_changed_hands(tmp_path):
    (home := tmp_path / "home").mkdir()
    assert Identity(home).copied_since is None
    Identity(home).claim()
    subprocess.run(["chmod", "-R", "g+w", home := home.rename(tmp_path / "moved")], check=True)
    assert Identity(home).copied_since is None
    subprocess.run(["sh", "-c", "sleep 0.02; cp -a moved copy"], cwd=tmp_path, check=True)
    assert Identity(tmp_path / "copy").copied_since
    Identity(home).claim()
    subprocess.run(["cp", "-a", "copy/.", "moved"], cwd=tmp_path, check=True)
    assert Identity(home).copied_since
    Identity(home).claim()
    assert Identity(home).copied_since is None
