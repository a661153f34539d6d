"""Plays a scenario against a running engine."""

import os
import time
import zlib
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress

from pydantic import ValidationError

from linelens.client import Client, FramePublisher, Subscription
from linelens.sdk import LinelensError, find_scene, suggest
from linelens.testing import Addresses
from linelens_contracts import StationStatus, Status, Topics
from linelens_sim.camera import Camera, MqttPublisher, Sender
from linelens_sim.controller import Controller
from linelens_sim.dataset import choose
from linelens_sim.exposures import Exposure, expose
from linelens_sim.plc import connect_plc
from linelens_sim.plc.playing import OneExpectation, PlcPlayer
from linelens_sim.scenario import Scenario
from linelens_sim.scorecard import Scorecard

_GRACE_S = 4
_TICK_S = 0.25
_OTHER_ENGINES_S = 2
_NEVER_WAITS = 1000


class Player:
    def __init__(self, scenario: Scenario, addresses: Addresses, wait_s: float = 20) -> None:
        """`wait_s` is how long the engine may take to start."""
        self._wait_s = wait_s
        self._scenario = scenario
        self._addresses = addresses
        self._exposures: dict[str, Sequence[Exposure]] = {}
        self.stopped = False

    def render(self, stations: Mapping[str, StationStatus] | None = None) -> None:
        """Render what is still to render. Before the engine runs, each scene must be named."""
        for name, station in self._scenario.stations.items():
            if name in self._exposures:
                continue
            try:
                scene = find_scene(station.scene or _only_inspector((stations or {})[name]))
                self._exposures[name] = expose(
                    scene if station.expect is None else OneExpectation(scene, station.expect),
                    self._scenario.frames_at(name),
                    self._seed(name, "pictures"),
                    station.defect_rate,
                    pictures=station.pictures,
                    drift=station.drift,
                )
            except LinelensError as error:
                raise error.under(f"stations.{name}: ") from None

    def play(self, watch: Callable[[Scorecard], None] = lambda _: None) -> Scorecard:
        """`watch` sees the scores a few times a second."""
        names = self._scenario.stations
        stations = _find_stations(self._addresses, names, self._wait_s)
        if observing := [name for name in names if stations[name].mode == "observe"]:
            raise LinelensError(f"{observing[0]} only observes, so it publishes no results")
        self.render(stations)
        patience_s = max(stations[name].deadline_ms for name in names) / 1000 + _GRACE_S
        with ExitStack() as stack:
            controller = Controller(self._addresses.broker, self._addresses.prefix)
            stack.callback(controller.close)
            card = Scorecard(self._scenario, {name: controller.scores[name] for name in names})
            lot = f"SIM{os.urandom(3).hex()}"
            cameras = {
                name: self._camera(name, controller, lot, patience_s, stack) for name in names
            }
            for _ in stack.enter_context(closing(self._run(cameras))):
                controller.listen(0)
                watch(card)
            controller.settle(patience_s)
        return card

    def stop(self) -> None:
        """End the scenario early. What was sent is still scored."""
        self.stopped = True

    def _camera(
        self, name: str, controller: Controller, lot: str, patience_s: float, stack: ExitStack
    ) -> Camera | PlcPlayer:
        station, exposures = self._scenario.stations[name], self._exposures[name]
        if station.camera:
            plc, score = (
                stack.enter_context(connect_plc(station.via, name)),
                controller.scores[name],
            )
            return PlcPlayer(plc, station.camera, exposures, score, station.recipe, lot, patience_s)
        sender = stack.enter_context(closing(self._sender(name, patience_s)))
        return Camera(name, sender, exposures, controller.announce, recipe=station.recipe, lot=lot)

    def _run(self, cameras: Mapping[str, Camera | PlcPlayer]) -> Generator[None, None, None]:
        """Yields a few times a second, until every camera has ended."""
        with ThreadPoolExecutor(len(cameras)) as threads:
            try:
                running = {threads.submit(self._run_one, *each) for each in cameras.items()}
                while running and not self.stopped:
                    ended, running = wait(running, _TICK_S)
                    for each in ended:
                        each.result()
                    yield
            finally:
                for camera in cameras.values():
                    camera.stop()

    def _run_one(self, name: str, camera: Camera | PlcPlayer) -> None:
        rate = self._scenario.stations[name].rate
        camera.run(self._scenario.frames_at(name), rate, *self._faults(name))

    def _sender(self, name: str, patience_s: float) -> Sender:
        broker, zeromq, prefix, keys, trusted_network, keyless = self._addresses
        match self._scenario.stations[name].via:
            case "mqtt":
                return MqttPublisher(broker, prefix)
            case "zeromq":
                return Client(
                    zeromq, prefix=prefix, timeout_s=patience_s, window=_NEVER_WAITS, keys=keys
                )
            case address:
                return FramePublisher(
                    address,
                    prefix=prefix,
                    timeout_s=patience_s,
                    keys=None if address in keyless else keys,
                    trusted_network=trusted_network,
                )

    def _faults(self, name: str) -> tuple[set[int], set[int]]:
        """The indexes of lost and of repeated frames. Only a gap between two frames can show."""
        station, frames = self._scenario.stations[name], self._scenario.frames_at(name)

        def some(indexes: Sequence[int], share: float, purpose: str) -> set[int]:
            among = min(1, share * frames / max(len(indexes), 1))
            chosen = choose(len(indexes), self._seed(name, purpose), among)
            return {index for index, is_chosen in zip(indexes, chosen, strict=True) if is_chosen}

        lost = some(range(1, frames - 1), station.lost, "lost")
        return lost, some(sorted({*range(frames)} - lost), station.repeated, "repeated")

    def _seed(self, name: str, purpose: str) -> int:
        """A station's frames stay the same when other stations come or go."""
        return zlib.crc32(f"{self._scenario.seed}/{name}/{purpose}".encode())


def _only_inspector(station: StationStatus) -> str:
    inspectors = sorted({each.inspector for each in station.inspections.values()})
    if len(inspectors) != 1:
        raise LinelensError(f"it runs {' and '.join(inspectors)}, so name a `scene`")
    return inspectors[0]


def _find_stations(
    addresses: Addresses, names: Collection[str], wait_s: float
) -> dict[str, StationStatus]:
    """The stations of the running engines, as soon as all of `names` are among them."""
    topic = Topics(addresses.prefix).status("+")
    by_engine: dict[str, dict[str, StationStatus]] = {}
    starting: dict[str, bool] = {}
    until = settled_at = time.monotonic() + wait_s
    with Subscription(addresses.broker, [topic]) as broker:
        while True:
            stations = {
                name: each for engine in by_engine.values() for name, each in engine.items()
            }
            if not (absent := [name for name in names if name not in stations]):
                return stations
            if (received := broker.get(max(0, min(until, settled_at) - time.monotonic()))) is None:
                break
            with suppress(ValidationError):
                status = Status.model_validate_json(received.payload)
                running = status.state in ("ready", "degraded")
                by_engine[status.engine] = status.stations if running else {}
                starting[status.engine] = status.state == "starting"
                # Once an engine runs and none is starting, an absent station is a misspelt one.
                if any(starting.values()) or not any(by_engine.values()):
                    settled_at = until
                else:
                    settled_at = min(settled_at, time.monotonic() + _OTHER_ENGINES_S)
        if not broker.wait_until_connected(0):
            raise LinelensError(f"cannot reach {broker.broker}; is the engine running?")
    if not stations:
        raise LinelensError(f"no engine is running under {addresses.prefix!r} at {broker.broker}")
    raise LinelensError(f"no engine has the station {absent[0]!r}; {suggest(absent[0], stations)}")
