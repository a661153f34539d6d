"""The line, and the faults that can be done to it."""

import json
import os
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
from linelens_contracts import Topics
from linelens_sim.exposures import expose
from linelens_sim.faults import records, sink, timing
from linelens_sim.faults.cable import MqttCable
from linelens_sim.faults.disk import SlowDisk
from linelens_sim.faults.ledger import Audit, Changeover, Heard, Ledger, Span
from linelens_sim.faults.traffic import Dealer, Load, Publisher
from linelens_sim.line import SimulatedLine
from linelens_sim.listener import Value, eventually
from linelens_sim.mosquitto import Mosquitto

_INSPECTOR = "component-classify"
_INSPECTIONS = ("first", "second")
_STATIONS = (Dealer.station, Publisher.station)
_RECIPES = ("one", "other")
_DEADLINE_S, _BOARD_TIMEOUT_S = 1, 5
_OPEN_ACL = "".join(f"{it}topic readwrite #\n" for it in ("", "user listener\n", "user engine\n"))
_PICTURES = 24
_PATIENCE_S = 600
_WORKER, _SINK = "linelens.workers.serve", "linelens.adapters."


class FaultyLine(SimulatedLine):
    """The shipped classifier at two stations, one fed over ZeroMQ and one over MQTT.

    A third of the parts are bad. The stations form a route, and a sink takes the verdicts. The
    engine reaches `broker` through a cable. `rate` is each station's frames a second. With
    `slow_disk`, which needs a C compiler, `slow_the_disk` can be used. `options` are those of
    `SimulatedLine`.
    """

    def __init__(
        self,
        folder: Path,
        broker: Mosquitto,
        seed: int,
        rate: float = 10,
        slow_disk: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(folder, _config(), broker=broker, **options)
        # After a restart with an ACL, Mosquitto queues nothing for a session that has no user.
        self.mqtt.close()
        self.mqtt = self.closing(self.listener_class(self.port, self.prefix, user="listener"))
        self._disk = SlowDisk(folder) if slow_disk else None
        self._site = sink.install(folder)
        self._recipes = dict.fromkeys(_STATIONS, _RECIPES[0])
        self.faults: Counter[str] = Counter()
        self.ledger = Ledger(_INSPECTIONS)
        self.cable = self.closing(MqttCable(broker.port))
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
        paths = filter(None, (os.environ.get("PYTHONPATH"), str(self._site)))
        self.engine.environment["PYTHONPATH"] = os.pathsep.join(paths)
        self.engine.environment |= self._disk.environment if self._disk else {}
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
            self._wait_until_started()

    def kill_worker(self) -> None:
        worker = self._some_child(_WORKER)
        self._strike("worker killed")
        with suppress(psutil.NoSuchProcess):
            worker.kill()

    def kill_sink(self) -> None:
        host = self._some_child(_SINK)
        self._strike("sink killed")
        with suppress(psutil.NoSuchProcess):
            host.kill()

    def freeze_engine(self, seconds: float | None = None) -> None:
        self._wait_until_started()
        self._freeze("engine frozen", self._engine_process, seconds)

    def freeze_worker(self, seconds: float | None = None) -> None:
        self._freeze("worker frozen", self._some_child(_WORKER), seconds)

    def freeze_broker(self, seconds: float | None = None) -> None:
        self._freeze("broker frozen", psutil.Process(self._broker.process.pid), seconds)

    def slow_the_disk(self, seconds: float | None = None) -> None:
        """Each sync takes 0.7 s or 1.5 s more, of a deadline of 1 s."""
        if self._disk is None:
            raise ValueError("make the line with slow_disk=True")
        self.wait_until_delivered()
        with _noted(self.ledger.slow_disk):
            self._disk.delay(self._random.choice((0.7, 1.5)))
            self._strike("disk slowed")
            self._last(seconds)
            self._disk.delay(0)

    def swallow_a_message(self) -> None:
        """The broker stays connected, and never answers it."""
        self.wait_until_delivered()
        with _noted(self.ledger.dropping):
            swallowed = self.cable.swallow(self._random.choice(("/verdicts/", "/results/")))
            self._strike("message swallowed")
            eventually(swallowed.is_set, _PATIENCE_S)
            self._wait_for_all_decided()

    def refuse_messages(self, seconds: float | None = None) -> None:
        """The broker's ACL loses a kind of topic for a while."""
        self.wait_until_delivered()
        with _noted(self.ledger.dropping):
            kind = self._random.choice(("results", "results", "verdicts", "boards"))
            self._broker.set_acl(f"{_OPEN_ACL}topic deny {self.prefix}/{kind}/#\n")
            self._strike("messages refused")
            self._last(seconds)
            self._broker.set_acl(_OPEN_ACL)
            self._wait_for_all_decided()

    def change_over(self) -> None:
        """By command, right behind a burst of frames."""
        self._wait_until_started()
        station = self._random.choice(_STATIONS)
        self._recipes[station] = recipe = _RECIPES[self._recipes[station] == _RECIPES[0]]
        self._strike("changeover")
        began, name = time.monotonic(), f"change-{len(self.ledger.changeovers)}"
        command = {"id": name, "command": "recipe", "station": station, "recipe": recipe}
        topic = Topics(self.prefix).commands(self._status["engine"])

        def is_answered() -> bool:
            self.mqtt.paho.publish(topic, json.dumps(command))  # An id acts once.
            with suppress(AssertionError):
                return any(_at_leisure(lambda: self._answers(name), 2))
            return False

        eventually(is_answered, _PATIENCE_S)
        self.ledger.changeovers.append(Changeover(station, recipe, Span(began, time.monotonic())))

    def restart_broker(self) -> None:
        with self.broker_down():
            self._last(None)

    def cut_the_cable(self) -> None:
        with self.cable_cut():
            self._last(None)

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
        self._wait_until_started()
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
        self._wait_until_started()
        for sender in self._senders:
            sender.wind_down()
        eventually(lambda: all(sender.settled for sender in self._senders), _PATIENCE_S)
        for sender in self._senders:
            self._wait_to_hear(f'"{sender.last_frame}"'.encode())
        self._wait_for_boards_and_sink()
        heard_before = len(self.mqtt.heard)
        if status := self.engine.stop():
            raise AssertionError(f"the engine stopped with {status}:\n{self.engine.log}")
        self._wait_to_hear(b'"offline"', heard_before)
        heard = [Heard(it.topic, bytes(it.payload), it.timestamp) for it in list(self.mqtt.heard)]
        journal = self.engine.command("verdicts", "export").encode().splitlines()
        audit = self.ledger.audit(heard, journal)
        records.audit_copy(audit, "the export", journal)
        records.audit_copy(audit, "the sink", self._sunk().splitlines())
        records.audit_csv(audit, self.engine.command("verdicts", "export", "--format", "csv"))
        records.audit_summaries(audit, self.ledger, heard, _STATIONS)
        timing.audit_readiness(audit, self.ledger, heard)
        timing.audit_slow_disk(audit, self.ledger, heard, _DEADLINE_S)
        timing.audit_recipes(audit, self.ledger, _RECIPES[0])
        return audit

    def _wait_for_boards_and_sink(self) -> None:
        """What has not come by then is for the audit to find."""
        serials = {f"B{number + 1}" for each in self._senders for number in range(each.sent)}
        last_frames = [f'"{each.last_frame}"'.encode() for each in self._senders]
        with suppress(AssertionError):
            _at_leisure(lambda: all(each in self._sunk() for each in last_frames), 60)
            _at_leisure(lambda: serials <= {it["serial"] for it in self.mqtt.all("boards")}, 60)

    def _wait_for_all_decided(self) -> None:
        """Until no result is missing before one that is sent now, at any station."""
        self.wait_until_delivered()

        def has_no_gap(station: str) -> bool:
            heard = (self.mqtt.all(f"{kind}/{station}") for kind in ("results", "late"))
            numbers = {each["n"] for results in heard for each in results}
            return len(numbers) == max(numbers, default=0)

        with suppress(AssertionError):  # Then the audit finds it.
            _at_leisure(lambda: all(map(has_no_gap, _STATIONS)), 60)

    def _wait_until_started(self) -> None:
        """It may be `degraded` from the start, so the log's `ready` is not enough."""
        said = '"event": "ready"', '"event": "degraded"'
        eventually(
            lambda: any(map(self.engine.log.count, said)) or not self.engine.running, _PATIENCE_S
        )

    def _answers(self, command_id: str) -> list[bool]:
        return [each["ok"] for each in self.mqtt.all("replies") if each["id"] == command_id]

    def _sunk(self) -> bytes:
        file = self.engine.folder / sink.FILE_NAME
        return file.read_bytes() if file.exists() else b""

    def _last(self, seconds: float | None) -> None:
        """Some faults end before any time-out of the engine, and some after."""
        time.sleep(self._random.uniform(0.2, 7) if seconds is None else seconds)

    def _freeze(self, fault: str, process: psutil.Process, seconds: float | None) -> None:
        self._strike(fault)
        with suppress(psutil.NoSuchProcess):  # The engine ends a worker that hangs.
            process.suspend()
            try:
                self._last(seconds)
            finally:
                process.resume()

    def _strike(self, fault: str) -> None:
        """Returns at some moment in the life of a burst of frames."""
        if not self.engine.running:
            raise AssertionError(f"the engine ended by itself:\n{self.engine.log}")
        self.faults[fault] += 1
        for sender in self._senders:
            sender.rush(6)
        time.sleep(self._random.uniform(0, 0.06))

    @property
    def _engine_process(self) -> psutil.Process:
        assert self.engine.process is not None
        return psutil.Process(self.engine.process.pid)

    def _some_child(self, module: str) -> psutil.Process:
        def children() -> list[psutil.Process]:
            found = []
            for child in self._engine_process.children():
                with suppress(psutil.Error):
                    found += [child] if module in " ".join(child.cmdline()) else []
            return found

        self._wait_until_started()
        return self._random.choice(eventually(children))

    def _wait_to_hear(self, text: bytes, start: int = 0) -> None:
        def is_heard() -> bool:
            nonlocal start
            news = self.mqtt.heard[start:]
            start += len(news)
            return any(text in each.payload for each in news)

        eventually(is_heard, _PATIENCE_S)


def _config() -> str:
    rows = [
        "workers.count = 2",
        'mqtt.username = "engine"',
        'commands.allow = ["recipe"]',
        f'sinks.ledger.sink = "{sink.LedgerSink.name}"',
        f"routes.line = {{ stations = {json.dumps(_STATIONS)}, timeout_s = {_BOARD_TIMEOUT_S} }}",
    ]
    for station in _STATIONS:
        rows.append(f'stations.{station}.recipe = "{_RECIPES[0]}"')
        rows.append(f"stations.{station}.deadline_ms = {1000 * _DEADLINE_S}")
        rows += (
            f'stations.{station}.recipes.{recipe}.inspections.{name}.inspector = "{_INSPECTOR}"'
            for recipe in _RECIPES
            for name in _INSPECTIONS
        )
    return "\n".join(rows)


@contextmanager
def _noted(spans: list[Span]) -> Iterator[None]:
    began = time.monotonic()
    yield
    spans.append(Span(began, time.monotonic()))


def _at_leisure(check: Callable[[], Value], timeout_s: float) -> Value:
    """For a check that reads all that was heard. Made often, it would hold up the cable."""

    def after_a_pause() -> Value:
        time.sleep(0.2)
        return check()

    return eventually(after_a_pause, timeout_s)
