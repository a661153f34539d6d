import itertools
import sqlite3
import sys
import time

import pytest
from pydantic import BaseModel

from linelens.sdk import Inspector, Report
from linelens.testing import check_inspector, run_checks
from support import png
from support.plugins import install_plugin

BUILT_IN = ["component-classify", "char-ocr", "defect-verify", "assembly-detect", "exposure-health"]


class Sound(Inspector):
    name = "sound"

    def inspect(self, samples):
        return [self.judge(sample.image) for sample in samples]

    def judge(self, picture):
        level = self.level(picture)
        outcome = "pass" if 5 < picture[::50, ::50].mean() < 250 else "review"
        return Report(outcome=outcome, measurements={"level": level})

    def level(self, picture):
        return float(picture[::50, ::50].mean())


class OnlyTheFirst(Sound):
    def inspect(self, samples):
        return super().inspect(samples[:1])


class Shuffles(Sound):
    def inspect(self, samples):
        return super().inspect(samples)[::-1]


class StacksPictures(Sound):
    def inspect(self, samples):
        (_,) = {sample.image.shape for sample in samples}
        return super().inspect(samples)


class LooksAtOnePixel(Sound):
    def level(self, picture):
        return float(picture[100, 100, 0])


class DividesByContrast(Sound):
    def level(self, picture):
        return 1 / float(picture.std()) if picture.shape[0] == 480 else 0


class PassesAnything(Sound):
    def judge(self, picture):
        return Report(outcome="pass")


class DiffersByInstance(Sound):
    instances = itertools.count()

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.offset = next(self.instances)

    def level(self, picture):
        return super().level(picture) + self.offset


class Slow(Sound):
    def level(self, picture):
        time.sleep(0.002)
        return 0


class BoundToItsThread(Sound):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.database = sqlite3.connect(":memory:")

    def level(self, picture):
        return self.database.execute("select 1").fetchone()[0]


class Exits(Sound):
    def level(self, picture):
        sys.exit(0)


class NeedsASetting(Sound):
    class Settings(BaseModel):
        limit: float


class NeedsAnExpectation(Sound):
    class Expect(BaseModel):
        colour: str


@pytest.mark.parametrize(
    ("inspector", "check", "detail"),
    [
        (OnlyTheFirst, "batches", "a batch of 6: ValueError: 1 reports came back"),
        (Shuffles, "batches", "alone and in a batch: report.measurements.level is"),
        (StacksPictures, "batches", "a batch of 7"),
        (LooksAtOnePixel, "odd sizes", "a picture of 1×1: sound failed: IndexError"),
        (DividesByContrast, "blank frames", "ZeroDivisionError"),
        (PassesAnything, "blank frames", "a black picture passes"),
        (DiffersByInstance, "determinism", "in a second instance"),
        (Slow, "speed", "ms of 1"),
        (BoundToItsThread, "ordinary frames", "same thread"),
        (Exits, "ordinary frames", "SystemExit"),
        (NeedsASetting, "loading", "settings.limit: this key is needed"),
        (NeedsAnExpectation, "ordinary frames", "expect.colour: this key is needed"),
    ],
)
def test_each_fault_fails_its_own_check(inspector, check, detail):
    checks = run_checks(inspector, deadline_ms=1 if inspector is Slow else 60_000)
    (failed,) = (each for each in checks if not each.passed)
    assert failed.name == check
    assert detail in failed.detail


def test_what_an_inspector_needs_can_be_given(tmp_path):
    (tmp_path / "a.png").write_bytes(png())
    check_inspector(NeedsAnExpectation, paths=[tmp_path], expect={"colour": "red"})
    check_inspector(NeedsASetting, settings={"limit": 1})
    with pytest.raises(AssertionError, match="blank frames: a black picture passes"):
        check_inspector(PassesAnything)


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_built_in_inspectors_conform(cli, name):
    done = cli("plugins", "check", name, "--deadline-ms", 60_000)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("ok ") == 7


def test_the_command_exits_with_1_on_a_fault_and_2_on_a_broken_plugin(cli, tmp_path, monkeypatch):
    done = cli("plugins", "check", "probe")
    assert (done.returncode, done.stdout.count("FAILED  blank frames")) == (1, 1)
    install_plugin("newer", "TARGET_SDK = 2", tmp_path, monkeypatch)
    done = cli("plugins", "check", "newer")
    assert (done.returncode, "targets version 2" in done.stderr) == (2, True)
