import os
import shutil
import sqlite3
import time
from concurrent.futures import Future
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linelens.sdk import encode_picture
from linelens_plugins.sources.hot_folder import source, watching
from linelens_plugins.sources.hot_folder.files import Place
from linelens_plugins.sources.hot_folder.names import check_pattern, read_name
from linelens_plugins.sources.hot_folder.settings import Settings
from support import eventually, png
from support.equipment import line_on_mosquitto, problem, result, station_status

STATIONS = """
[stations.a]
check_frozen = false
deadline_ms = 10000
inspections.kind.inspector = "probe"
sources.aoi = { source = "hot-folder", settings = { folder = "in", patience_s = 600 } }

[stations.hasty]
check_frozen = false
deadline_ms = 10000
inspections.kind = { inspector = "probe", settings.sleep_s = 0.1 }
[stations.hasty.sources.aoi]
source = "hot-folder"
settings = { folder = "hasty", patience_s = 0.3, since = 2020-01-01T00:00:00Z }

[stations.pair]
deadline_ms = 10000
inspections.kind.inspector = "probe-pair"
[stations.pair.sources.aoi]
source = "hot-folder"
settings = { folder = "pairs", pattern = "{serial}/{view}_{attempt}", patience_s = 600 }

[stations.fixed]
deadline_ms = 10000
inspections.kind.inspector = "probe-pair"
sources.aoi = { source = "hot-folder", settings = { folder = "fixed", pattern = "{view}" } }

[stations.slow]
deadline_ms = 10000
inspections.kind.inspector = "probe"
sources.aoi = { source = "hot-folder", settings = { folder = "slow", settle_ms = 1500 } }
"""
NOISE = np.random.default_rng(1).integers(100, 200, (96, 96, 3), np.uint8)


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    with line_on_mosquitto(tmp_path_factory.mktemp("hot"), STATIONS) as line:
        for name in ("in", "hasty", "pairs", "fixed", "slow"):
            (line.engine.folder / name).mkdir()
        (line.engine.folder / "in" / "before.png").write_bytes(png())
        yield line.start()


def frames(line, station="a"):
    """All that it has inspected, once a file that came last has been."""
    last = f"last-{os.urandom(4).hex()}"
    (line.engine.folder / {"a": "in"}.get(station, station) / f"{last}.png").write_bytes(png())
    result(line, last)
    return [each["frame"] for each in line.mqtt.distinct(f"results/{station}")]


def frames_after_a_slow_file(line):
    """It was seen unfinished and then looked at again, as every earlier file has been by then."""
    path = line.engine.folder / "in" / f"slow-{os.urandom(4).hex()}.bmp"
    path.write_bytes((data := encode_picture(NOISE // 3, ".bmp"))[:100])
    frames(line)
    with path.open("ab") as file:
        file.write(data[100:])
    result(line, path.stem)
    return frames(line)


def test_a_file_is_a_frame_with_its_name_as_serial(line):
    folder = line.engine.folder / "in"
    for clutter in ("notes.txt", ".SN0.png", "SN0.png.part", "Thumbs.db"):
        (folder / clutter).write_bytes(png())
    (folder / "2027" / "01").mkdir(parents=True)
    (folder / "2027" / "01" / "Płytka 1.PNG").write_bytes(png(50))
    verdict = line.mqtt.verdict("Płytka 1")
    assert (verdict["serial"], verdict["measurements"]) == ("Płytka 1", {"level": 50})
    assert verdict["meta"] == {"files": ["2027/01/Płytka 1.PNG"]}
    result(line, "before")
    assert len(frames(line)) == 3


def test_half_written_files_wait_however_they_are_written(line):
    folder, unfinished = line.engine.folder / "in", {}
    for suffix in (".bmp", ".tif", ".webp", ".jpg", ".png"):
        data = encode_picture(NOISE, suffix)
        half = data[: len(data) // 2]
        for way, start in {"cut": half, "zeros": half.ljust(len(data), b"\0")}.items():
            unfinished[path := folder / f"half-{way}-{suffix[1:]}{suffix}"] = data
            path.write_bytes(start)
    # Nothing in its content shows that this one is not finished.
    (held := folder / "half-held.bmp").write_bytes(encode_picture(NOISE // 2, ".bmp")[:1])
    with held.open("r+b", buffering=0) as writer:
        writer.write(encode_picture(NOISE // 2, ".bmp"))
        assert not [each for each in frames_after_a_slow_file(line) if each.startswith("half")]
        writer.seek(0)
        writer.write(encode_picture(NOISE, ".bmp"))
    for path, data in unfinished.items():
        with path.open("r+b") as file:
            file.write(data)
    for path in (held, *unfinished):
        level = line.mqtt.verdict(path.stem)["measurements"]["level"]
        assert level == pytest.approx(NOISE.mean(), abs=2), path
    assert len([each for each in frames(line) if each.startswith("half")]) == 11


def test_a_file_that_is_never_finished_is_an_error(line):
    folder, data = line.engine.folder / "hasty", encode_picture(NOISE, ".bmp")
    (folder / "zeros.bmp").write_bytes(data[:9000].ljust(len(data), b"\0"))
    (folder / "cut.bmp").write_bytes(data[:9000])
    (folder / "empty.jpg").touch()
    reasons = [result(line, name)["reason"] for name in ("zeros", "cut", "empty")]
    assert reasons == ["incomplete-file", "undecodable", "undecodable"]
    (folder / "zeros.bmp").write_bytes(data)
    assert eventually(lambda: result(line, "zeros")["outcome"] == "pass")


def test_files_from_before_since_are_left_alone(line):
    (old := line.engine.folder / "old.png").write_bytes(png())
    os.utime(old, (1e9, 1e9))
    old.rename(line.engine.folder / "hasty" / "old.png")
    assert "old" not in frames(line, "hasty")


def test_views_wait_for_each_other(line):
    (board := line.engine.folder / "pairs" / "SN_7").mkdir()
    (board / "Coaxial_2.png").write_bytes(png(10))
    (board / "thumbnail_2.png").write_bytes(png(99))
    time.sleep(0.3)
    (board / "side_2.png").write_bytes(png(20))
    (verdict,) = line.mqtt.wait("verdicts/pair", 1)
    assert (verdict["serial"], verdict["attempt"]) == ("SN_7", 2)
    assert verdict["measurements"] == {"coaxial": 10, "side": 20}

    (board / "Coaxial_2.png").touch()
    time.sleep(1)
    (board / "side_2.png").write_bytes(png(40))
    time.sleep(0.3)
    (board / "Coaxial_2.png").write_bytes(png(30))
    assert line.mqtt.wait("verdicts/pair", 2)[1]["measurements"] == {"coaxial": 30, "side": 40}


def test_a_view_is_never_joined_to_the_next_boards_where_names_do_not_tell_them_apart(line):
    def save(**levels):
        for view, level in levels.items():
            (line.engine.folder / "fixed" / f"{view}.png").write_bytes(png(level))

    save(coaxial=1)
    time.sleep(1.2)
    save(side=2, coaxial=2)
    line.mqtt.wait("verdicts/fixed", 2)
    save(coaxial=3)
    time.sleep(0.7)
    save(coaxial=4, side=4)
    told = [(it["reason"], it["measurements"]) for it in line.mqtt.wait("verdicts/fixed", 4)]
    assert told == [
        ("missing-view", {}), ("ok", {"coaxial": 2, "side": 2}),
        ("missing-view", {}), ("ok", {"coaxial": 4, "side": 4}),
    ]  # fmt: skip


def test_a_file_that_is_overwritten_before_it_has_settled_is_an_error(line):
    (path := line.engine.folder / "slow" / "cam.bmp").write_bytes(encode_picture(NOISE, ".bmp"))
    time.sleep(0.7)
    path.write_bytes(encode_picture(NOISE // 2, ".bmp"))
    assert [each["reason"] for each in line.mqtt.wait("results/slow", 2)] == ["overwritten", "ok"]


def test_a_file_is_inspected_again_only_with_other_content(line):
    folder = line.engine.folder / "in"
    (path := folder / "latest.png").write_bytes(png(1))
    result(line, "latest")
    path.touch()
    (folder / "done").mkdir()
    shutil.copy(path, folder / "done")
    assert frames_after_a_slow_file(line).count("latest") == 1
    path.write_bytes(png(2))
    assert eventually(lambda: frames(line).count("latest") == 2)


def test_a_file_that_is_touched_while_it_is_inspected_is_inspected_once(line):
    (path := line.engine.folder / "hasty" / "stamped.png").write_bytes(png())
    for _ in range(30):
        time.sleep(0.01)
        path.touch()
    result(line, "stamped")
    assert frames(line, "hasty").count("stamped") == 1


def test_a_folder_that_goes_away_shows_in_the_status_and_is_found_again(line):
    folder = line.engine.folder / "hasty"
    before = frames(line, "hasty")
    away = folder.rename(folder.with_name("away"))
    assert "No such file" in problem(line, "stations.hasty.sources.aoi")
    station_status(line, "hasty", ready=False)
    (away / "meanwhile.png").write_bytes(png())
    away.rename(folder)
    result(line, "meanwhile")
    assert frames(line, "hasty")[:-1] == [*before, "meanwhile"]


def test_a_file_that_the_journal_could_not_take_is_sent_again(line):
    blocker = sqlite3.connect(line.engine.home / "journal.sqlite", isolation_level=None, timeout=30)
    blocker.execute("BEGIN IMMEDIATE")
    (line.engine.folder / "hasty" / "blocked.png").write_bytes(png())
    assert result(line, "blocked")["reason"] == "journal-unavailable"
    blocker.close()
    assert eventually(lambda: result(line, "blocked")["outcome"] == "pass")


def test_through_a_kill_each_file_is_inspected_once_and_stays(line):
    folder = line.engine.folder / "in"
    names = [f"burst-{number}" for number in range(300)]
    for name in names[:200]:
        (folder / f"{name}.png").write_bytes(png())
    result(line, "burst-20")
    line.engine.kill()
    for name in names[200:]:
        (folder / f"{name}.png").write_bytes(png())
    with sqlite3.connect(line.engine.home / "journal.sqlite") as journal:
        journal.execute("DELETE FROM fingerprints")  # As after the window for repeats.
    before = len([each for each in line.journal() if "burst" not in each["frame"]])
    line.start()
    eventually(lambda: {each["frame"] for each in line.mqtt.all("verdicts")} >= set(names))
    frames(line)
    verdicts = line.journal()
    burst = [each for each in verdicts if each["frame"].startswith("burst")]
    assert sorted(each["frame"] for each in burst) == sorted(names)
    assert {each["outcome"] for each in burst} == {"pass"}
    assert len(verdicts) == before + len(names) + 1
    assert len(list(folder.glob("burst-*"))) == len(names)


def test_large_files_wait_on_the_disk_however_many_the_workers_could_take(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_UNANSWERED_BYTES", 3 * len(png()))
    feed, answers = Mock(capacity=8, burst=48), [Future() for _ in range(5)]
    feed.views.return_value, feed.is_marked.return_value = frozenset(), False
    feed.send.side_effect = answers
    settings = Settings(folder=tmp_path, settle_ms=0)
    dispatcher = source.Dispatcher(Place(tmp_path, False, settings, feed, set()))
    for number in range(5):
        (file := tmp_path / f"{number}.png").write_bytes(png())
        dispatcher._note_new([(watching.Stamp.of(file.stat()), file.name)])
    for sent, answer in zip((3, 4, 5), answers, strict=False):
        while not dispatcher._take_a_turn():
            pass
        assert feed.send.call_count == sent
        answer.set_result(Mock(reason="ok"))
        dispatcher._events.get()()


def test_a_share_that_gives_no_events_is_listed(tmp_path, monkeypatch):
    monkeypatch.setattr(watching.Watcher, "_listen", lambda _, listening: listening.set())
    feed, old, new = type("Feed", (), {"suffixes": {".png"}}), [], []
    (tmp_path / "old.png").write_bytes(b"1")
    watcher = watching.Watcher(tmp_path, False, feed, new.extend)
    watcher.start(old.extend)
    eventually(lambda: old)
    (tmp_path / "lot").mkdir()
    (tmp_path / "lot" / "new.png").touch()
    (tmp_path / "old.png").write_bytes(b"22")
    eventually(lambda: {path for _, path in new} == {"old.png", "lot/new.png"})
    watcher.close()


@pytest.mark.parametrize(
    ("pattern", "views", "path", "view", "header"),
    [
        (None, "", "rev1.2.jpg", "", {"id": "rev1.2", "serial": "rev1.2"}),
        (None, "top side", "a/rev1.2.TOP.jpg", "top", {"id": "rev1.2", "serial": "rev1.2"}),
        ("{serial}_{view}", "top side", "SN_1_top.bmp", "top", {"id": "SN_1", "serial": "SN_1"}),
        ("{view}-{serial}_*", "a b", "a-7_12_00.bmp", "a", {"id": "7_12_00", "serial": "7"}),
        ("{serial}_{view}", "", "S_top.bmp", "", {"id": "S_top", "serial": "S"}),
        ("{id}", "top", "x.png", "top", {"id": "x"}),
        (
            "{recipe}/{serial}_{site}of{sites}",
            *("", "2027/b/S_2of4.png", ""),
            {"id": "b/S_2of4", "recipe": "b", "serial": "S", "site": "2", "sites": "4"},
        ),
    ],
)
def test_a_name_gives_the_view_and_the_header(pattern, views, path, view, header):
    assert read_name(path, pattern, lambda _: frozenset(views.split()))[1:3] == (view, header)


@given(st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"]), max_size=300))
def test_any_name_is_passed_over_or_gives_an_id(stem):
    for pattern in (None, "{serial}_{view}", "*{view}*"):
        name = read_name(f"{stem}_top.top.png", pattern, lambda _: frozenset({"top", "side"}))
        assert name is None or 0 < len(name.header["id"]) <= 256


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("{serail}", "did you mean 'serial'"),
        ("{id}_{id}", "twice"),
        ("{id", "not closed"),
        ("{serial}.jpg", "extension"),
    ],
)
def test_a_faulty_pattern_is_refused_with_the_cause(pattern, message):
    with pytest.raises(ValueError, match=message):
        check_pattern(pattern)
