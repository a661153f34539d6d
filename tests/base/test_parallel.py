import json
import os

import pytest

from linelens.base import parallel
from linelens.sdk import LinelensError
from support import png
from support.slow_work import number_and_process


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 2)


def test_a_short_run_stays_in_this_process(eager):
    assert set(parallel.map_in_processes(number_and_process, [1] * 5)) == {(1, os.getpid())}


def test_a_long_run_goes_to_other_processes_in_order_and_their_crash_is_an_error(eager):
    answers = []
    with pytest.raises(LinelensError, match="crashed"):
        answers.extend(parallel.map_in_processes(number_and_process, [*range(2000), None]))
    assert [number for number, _ in answers] == list(range(len(answers)))
    assert {process for _, process in answers} - {os.getpid()}


def test_inspect_gives_each_file_of_a_long_run_its_own_verdict(cli, tmp_path):
    for level in range(70):
        (tmp_path / f"{level:02}.png").write_bytes(png(level))
    done = cli("inspect", "probe", tmp_path, "--set", "sleep_s=0.04", "--json")
    verdicts = [json.loads(row) for row in done.stdout.splitlines()]
    assert [(int(v["frame"]), v["measurements"]["level"]) for v in verdicts] == [
        (level, level) for level in range(70)
    ]
