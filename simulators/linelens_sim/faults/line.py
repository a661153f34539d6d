"""The line, and the faults that can be done to it."""

import random
import socket
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import psutil

from linelens.sdk import find_scene
from linelens_sim.exposures import expose
from linelens_sim.faults.cable import Cable
from linelens_sim.faults.ledger import Audit, Ledger
from linelens_sim.faults.traffic import Dealer, Load, Publisher
from linelens_sim.line import SimulatedLine
from linelens_sim.listener import eventually
from linelens_sim.mosquitto import Mosquitto

_INSPECTOR = "component-classify"
_INSPECTIONS = ("first", "second")
_PICTURES = 24
_PATIENCE_S = 600


class FaultyLine(SimulatedLine):
    """The shipped classifier at two stations, one fed over ZeroMQ and one over MQTT.

    A third of the parts are bad. The engine reaches `broker` through a cable. `rate` is each
    station's frames a second, and `options` are those of `SimulatedLine`.
    """

    def __init__(
        self, folder: Path, broker: Mosquitto, seed: int, rate: float = 10, **options: Any
    ) -> None:
        stations = "".join(
            f'stations.{kind.station}.inspections.{name}.inspector = "{_INSPECTOR}"\n'
            for kind in (Dealer, Publisher)
            for name in _INSPECTIONS
        )
        super().__init__(folder, "workers.count = 2\n" + stations, broker=broker, **options)
        self.faults: Counter[str] = Counter()
        self.ledger = Ledger(_INSPECTIONS)
        self.cable = self.closing(Cable(broker.port))
        through_cable = f"mqtt://127.0.0.1:{self.cable.port}"
        text = self.engine.config.read_text(encoding="utf-8").replace(self.url, through_cable)
        self.engine.config.write_text(text, encoding="utf-8")
        self._broker = broker
        self._random = random.Random(seed)
        load = Load(expose(find_scene(_INSPECTOR), _PICTURES, seed, bad_share=1 / 3), rate)
        self._senders = (
            self.closing(Dealer(load, self.ledger, self.address)),
            self.closing(Publisher(load, self.ledger, self.port)),
        )

    def start(self) -> Self:
        super().start()
        for sender in self._senders:
            sender.start()
        return self

    def kill_engine(self) -> None:
        """And start it again. One start in five is not waited for, so the next kill may hit it."""
        self._strike("engine killed")
        self.engine.kill()
        self.engine.launch()
        if self._random.random() < 0.2:
            time.sleep(self._random.uniform(0, 1.5))
        else:
            self.engine.wait_until_ready(_PATIENCE_S)

    def kill_worker(self) -> None:
        self.engine.wait_until_ready(_PATIENCE_S)
        worker = self._random.choice(eventually(self._workers))
        self._strike("worker killed")
        with suppress(psutil.NoSuchProcess):
            worker.kill()

    @contextmanager
    def broker_down(self) -> Iterator[None]:
        self._strike("broker down")
        self._broker.stop()
        with socket.socket() as placeholder:  # Or the system may give its port to another program.
            placeholder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            placeholder.bind(("127.0.0.1", self._broker.port))
            yield
        self._broker.start()

    @contextmanager
    def cable_cut(self) -> Iterator[None]:
        """The engine's connections are never the same again, and it is not told."""
        self._strike("cable cut")
        self.cable.cut()
        yield
        self.cable.mend()

    def kill_in_an_outage(self) -> None:
        """The engine ends with verdicts that only its journal has."""
        self.engine.wait_until_ready(_PATIENCE_S)
        with self.broker_down():
            self.wait_for_replies(20)
            self._strike("engine killed")
            self.engine.kill()
        self.engine.start(_PATIENCE_S)

    def suffer(self, faults: list[Callable[[], None]]) -> None:
        """In an order, and with pauses, that the seed decides."""
        for fault in self._random.sample(faults, len(faults)):
            time.sleep(self._random.expovariate(2))
            fault()

    def wait_for_replies(self, count: int) -> None:
        wanted = len(self.ledger.replies) + count
        self._senders[0].rush(count)
        eventually(lambda: len(self.ledger.replies) >= wanted, _PATIENCE_S)

    def wait_until_delivered(self) -> None:
        """Until a frame that is sent now has been heard at the broker."""
        self.wait_for_replies(1)
        self._wait_to_hear(f'"{self.ledger.replies[-1].frame}"'.encode())

    def audit(self) -> Audit:
        """Ends the run. Verdicts come in order, so any that the last has overtaken is lost."""
        self.engine.wait_until_ready(_PATIENCE_S)
        for sender in self._senders:
            sender.wind_down()
        eventually(lambda: all(sender.settled for sender in self._senders), _PATIENCE_S)
        for sender in self._senders:
            self._wait_to_hear(f'"{sender.last_frame}"'.encode())
        heard_before = len(self.mqtt.heard)
        if status := self.engine.stop():
            raise AssertionError(f"the engine stopped with {status}:\n{self.engine.log}")
        self._wait_to_hear(b'"offline"', heard_before)
        heard = (
            (each.topic, bytes(each.payload))
            for each in list(self.mqtt.heard)
            if each.topic.split("/")[1] in ("verdicts", "results", "late")
        )
        journal = self.engine.command("verdicts", "export").encode().splitlines()
        return self.ledger.audit(heard, journal)

    def _strike(self, fault: str) -> None:
        """Returns at some moment in the life of a burst of frames."""
        if not self.engine.running:
            raise AssertionError(f"the engine ended by itself:\n{self.engine.log}")
        self.faults[fault] += 1
        for sender in self._senders:
            sender.rush(6)
        time.sleep(self._random.uniform(0, 0.06))

    def _workers(self) -> list[psutil.Process]:
        assert self.engine.process is not None
        workers = []
        for child in psutil.Process(self.engine.process.pid).children():
            with suppress(psutil.Error):
                workers += [child] if "linelens.workers.serve" in child.cmdline() else []
        return workers

    def _wait_to_hear(self, text: bytes, start: int = 0) -> None:
        def is_heard() -> bool:
            nonlocal start
            news = self.mqtt.heard[start:]
            start += len(news)
            return any(text in each.payload for each in news)

        eventually(is_heard, _PATIENCE_S)
