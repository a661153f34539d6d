import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from linelens.config.learning import KeptConfig
from linelens.inspection.jobs import Payload
from linelens.inspection.verdicts import WrittenAnswer
from linelens.learning.archive import small as small_module
from linelens.learning.archive import store as store_module
from linelens.learning.archive.archive import FrameArchive
from linelens.learning.archive.kept import SHELVES, Kept, kept_files, kept_path, read_kept
from linelens.learning.archive.small import Allowance, shrunk
from linelens.learning.archive.store import Store
from linelens.learning.backlog import Backlog
from linelens.sdk import decode_file, encode_picture
from linelens.stations.frames import Decided
from linelens_contracts import FrameHeader, Outcome
from support import eventually

VIEWS = {"top": Payload(b"\n" * 60_000), "../side": Payload(b"\1" * 39_000, "mono8", 200, 195)}
FRAME = Kept("a", "default", FrameHeader(id="../../x\n", expect={"label": "é"}), VIEWS)
TEN_FRAMES = KeptConfig(budget_mb=1.03, spare_mb=0)


@pytest.fixture
def reviewed(home, monkeypatch):
    home.mkdir()
    rows = set()
    monkeypatch.setattr(store_module, "reviewed_rows", lambda _: rows)
    return rows


def held(home):
    return {row for shelf in SHELVES for row, _ in kept_files(home, shelf)}


def test_a_frame_comes_back_as_it_was_sent_or_not_at_all(home, reviewed):
    Store(home, TEN_FRAMES, 0).put(7, "faults", FRAME)
    assert read_kept(home, 7) == FRAME
    (path,) = (each for each in home.rglob("*") if each.is_file())
    assert path == kept_path(home, "faults", 7)
    whole = path.read_bytes()
    for spoilt in b"", whole[:50], whole[:-1], whole[:-9] + bytes(9):
        path.write_bytes(spoilt)
        assert read_kept(home, 7) is None


def test_passes_go_first_and_reviewed_frames_last(home, reviewed):
    store = Store(home, TEN_FRAMES, 0)
    for row in range(1, 11):
        store.put(row, "sample" if row > 5 else "faults", FRAME)
    reviewed |= {1, 6}
    store = Store(home, TEN_FRAMES, 10)  # A restart knows how much is there.
    for row in (11, 12):
        store.put(row, "faults", FRAME)
    assert held(home) == {1, 2, 3, 4, 5, 6, 9, 10, 11, 12}
    for row in range(13, 1100, 50):
        store.put(row, "faults", FRAME)
    before = held(home)
    assert {1, 6, 1063} <= before
    assert len(before) == 10
    store.put(2000, "sample", FRAME)
    assert held(home) == before
    store.config = KeptConfig(budget_mb=0.21, spare_mb=0)
    store.trim()
    assert held(home) == {1, 6}


def test_a_filling_disk_is_given_up(home, reviewed, monkeypatch):
    store = Store(home, KeptConfig(), 0)
    for row in range(1, 5):
        store.put(row, "faults", FRAME)
    reviewed.add(1)
    store.give_up(1)
    assert held(home) == {1, 3, 4}

    def fill(free):
        def usage(_):
            return SimpleNamespace(total=10_000_000, free=free - 102_400 * len(held(home)))

        monkeypatch.setattr(shutil, "disk_usage", usage)
        store.trim()
        return held(home)

    assert fill(1_150_000) == {1}
    store.put(5, "faults", FRAME)
    assert held(home) == {1}
    assert fill(900_000) == set()


def test_frames_of_another_journal_are_not_taken_for_later_ones(home, reviewed):
    Store(home, TEN_FRAMES, 0).put(7, "faults", FRAME)
    Store(home, TEN_FRAMES, 6)
    assert not read_kept(home, 7)


def test_every_fault_is_kept_and_a_share_of_each_stations_passes(home, reviewed):
    def decided(row, outcome="pass", reason="ok"):
        plan = SimpleNamespace(station="a", recipe="default", takes_grids=False)
        answers, ruling = (
            [WrittenAnswer(Outcome(outcome), reason, b"")],
            SimpleNamespace(serial=None),
        )
        return Decided(row, FRAME.header, plan, {"": Payload(b"x")}, answers, ruling)

    archive = FrameArchive(home, KeptConfig(passes=0.05), 0, lambda: None)
    archive.follow([decided(row) for row in range(1, 2001)])
    archive.follow([decided(3001, "fail"), decided(3002, "review"), decided(None, "fail")])
    archive.follow([decided(row, "error", "overrun") for row in range(4000, 4100)])
    archive.close()
    archive._thread.join()
    assert [row for row, _ in kept_files(home, "faults")] == [3001, 3002]
    for turn in range(4):
        assert 20 <= sum(row <= 2000 and row % 4 == turn for row in held(home)) <= 30
    assert sum(row >= 4000 for row in held(home)) < 10


def test_small_pictures_have_a_share_of_the_budget_that_faults_do_not_take(home, reviewed):
    noise = np.random.default_rng(0).integers(256, size=(30, 40, 3), dtype=np.uint8)
    photo = encode_picture(noise.repeat(100, 0).repeat(100, 1))
    small = shrunk(FRAME._replace(views={"": Payload(photo)}))
    assert (decode_file(small.views[""].data).picture.shape, small.scales) == (
        (600, 800, 3),
        {"": 5},
    )
    store = Store(home, TEN_FRAMES, 0)
    for row in range(1, 60):
        store.put(row, *(("small", small) if 20 < row < 40 else ("faults", FRAME)))
    assert read_kept(home, 39, ["small"]) == small
    assert not read_kept(home, 21, ["small"])
    assert not read_kept(home, 39)
    assert sum(it.stat().st_size for it in home.rglob("*") if it.is_file()) <= 1_030_000


def test_a_spent_allowance_rests_for_a_second_but_still_covers_serials(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(small_module, "time", clock)
    now, allowance = 100, Allowance()
    allowance.spend(1.001, has_serial=False)
    now = 100.5
    assert allowance.covers(has_serial=True)
    assert not allowance.covers(has_serial=False)
    now = 101
    assert allowance.covers(has_serial=False)


def test_in_a_flood_small_pictures_wait_for_the_lull(home):
    def small_rows():
        archive.tick(0)
        return [row for row, _ in kept_files(home, "small")]

    home.mkdir()
    flooded, plan = True, SimpleNamespace(station="a", recipe="default", takes_grids=False)
    archive = FrameArchive(home, KeptConfig(passes=0), 0, lambda: None, lambda: flooded)
    archive._allowance.spend(4, has_serial=True)
    for row, outcome in (1, Outcome.PASS), (2, Outcome.FAIL):
        answers, ruling = [WrittenAnswer(outcome, "", b"")], SimpleNamespace(serial="SN1")
        archive.follow([Decided(row, FRAME.header, plan, {"": Payload(b"x")}, answers, ruling)])
    eventually(lambda: read_kept(home, 2))
    assert small_rows() == []
    flooded = False
    eventually(lambda: small_rows() == [1])
    archive.close()


def test_a_backlog_keeps_room_for_what_matters():
    backlog = Backlog(most=100, most_bytes=350_000)
    taken = [backlog.offer(n, VIEWS, matters=n >= 3) for n in range(6)]
    assert taken == [True, True, False, True, True, False]
    assert backlog.take() == 0
    assert backlog.offer(6, VIEWS, matters=True)
