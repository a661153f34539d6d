"""pylon's emulator and an inspector that time themselves, so that the rest can be told apart."""

import time

import numpy as np

from linelens.sdk import Inspector, Report, hookimpl
from linelens_plugins.sources.basler import Basler


class TimedBasler(Basler):
    """Writes the microseconds of each capture into the picture's first four pixels."""

    name = "timed-basler"

    def take(self, after):
        began = time.perf_counter()
        capture = super().take(after)
        took = np.array([1e6 * (time.perf_counter() - began)], "<u4").view(np.uint8)
        capture.image[0, :4].T[:] = took
        return capture


class Stopwatch(Inspector):
    name = "stopwatch"

    def inspect(self, samples):
        return [self._report(sample.image) for sample in samples]

    def _report(self, picture):
        began = time.perf_counter()
        capture_ms = int(picture[0, :4, 0].copy().view("<u4")[0]) / 1000
        own_ms = 1000 * (time.perf_counter() - began)
        return Report(outcome="pass", measurements={"own_ms": capture_ms + own_ms})


class Token(Inspector):
    """A dark picture fails. The number in its first four pixels says which board it shows."""

    name = "token"

    def inspect(self, samples):
        return [self._report(sample.image) for sample in samples]

    def _report(self, picture):
        seen = {"token": int(picture[0, :4, 0].copy().view("<u4")[0])}
        if picture.mean() > 128:
            return Report(outcome="pass", measurements=seen)
        return Report(outcome="fail", reason="missing", measurements=seen)


@hookimpl
def register_inspectors(register):
    register(Stopwatch)
    register(Token)


@hookimpl
def register_sources(register):
    register(TimedBasler)
