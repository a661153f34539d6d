"""The promise under faults, by the harness's own ledger. The frames are simulated."""

import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from benchmarks.endurance_load import floods, million, swap_memory
from benchmarks.report import Row, listed
from linelens_sim.faults import FaultyLine
from linelens_sim.mosquitto import Mosquitto

_SEED = 8
_SHIPPED = Path(__file__).parents[1] / "deploy" / "mosquitto.conf"


def sections():
    return {"kills": partial(kills, 10), "flood": floods, "swap-memory": swap_memory}


def long_sections():
    runs = {"200-kills": partial(kills, 200), "200-faults": partial(mixed_faults, 200)}
    return runs | {"outages": outages, "million": million}


def kills(count: int) -> Iterator[Row]:
    with _line(rate=3) as line:
        line.suffer([line.kill_engine, line.kill_worker] * (count // 2))
        yield from _audited(line)


def mixed_faults(count: int) -> Iterator[Row]:
    with _line(rate=1, slow_disk=True) as line:
        once = line.kill_engine, line.kill_in_an_outage, line.kill_sink, line.freeze_broker
        once += line.swallow_a_message, line.restart_broker, line.cut_the_cable
        twice = line.kill_worker, line.freeze_engine, line.freeze_worker, line.slow_the_disk
        kinds = *once, *twice * 2, *[line.refuse_messages] * 2, *[line.change_over] * 3
        line.suffer(list(islice(cycle(kinds), count)))
        yield from _audited(line)


def outages(down_s: float = 600) -> Iterator[Row]:
    with _line(rate=3) as line:
        with line.broker_down():
            time.sleep(2)  # What is on its way as the broker goes may be heard on `results`.
            first = len(line.ledger.replies)
            time.sleep(down_s)
            held = {reply.frame for reply in line.ledger.replies[first:]}
            time.sleep(2)
        back_at = time.monotonic()
        line.wait_until_delivered()
        caught_up_s = time.monotonic() - back_at
        with line.cable_cut():
            time.sleep(2)
            first = len(line.ledger.replies)
            time.sleep(20)
            held |= {reply.frame for reply in line.ledger.replies[first:]}
            time.sleep(2)
        for _ in range(5):
            line.wait_until_delivered()
            with line.broker_down():
                pass
        yield from _audited(line)
        stale = held & {result["frame"] for result in line.mqtt.all("results")}
        late = held & {result["frame"] for result in line.mqtt.all("late")}
    measured = (
        f"{len(held):,} decided meanwhile; {len(late):,} on `late`, {len(stale)} on `results`"
    )
    what = f"Broker down for {down_s:g} s, and cut off in silence for 20 s"
    yield Row(what, measured)
    yield Row("From the broker's return until it had the backlog", f"{caught_up_s:.0f} s")


@contextmanager
def _line(rate: float, slow_disk: bool = False) -> Iterator[FaultyLine]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(Path(folder, "mosquitto"), _SHIPPED) as broker,
        closing(FaultyLine(Path(folder), broker, _SEED, rate, slow_disk, console=True)) as line,
    ):
        yield line.start()


def _audited(line: FaultyLine) -> Iterator[Row]:
    audit = line.audit()
    bad = sum(not good for good in line.ledger.good.values())
    yield Row("Faults", listed(line.faults))
    yield Row(f"Results of {audit.frames:,} frames, {bad:,} of them bad", listed(audit.reasons))
    yield Row("Identical repeats", f"{audit.repeats:,}")
    yield Row("Board summaries", f"{audit.summaries:,}")
    yield Row(
        "Longest that a station was ready while a result did not come",
        f"{audit.longest_ready_s:.1f} s",
    )
    breaches = Counter({f"{k} (as {v[0]})": len(v) for k, v in audit.breaches.items()})
    what = "Breaches on the bus, in the sink, the exports or the summaries, or of time"
    yield Row(what, listed(breaches) or "0")
