"""The ZeroMQ sockets that a configuration asks for."""

from collections import defaultdict
from functools import partial

import zmq

from linelens.bus.delivery import Accept
from linelens.bus.tap import Tap
from linelens.bus.zeromq import Inlet, Listener, Subscriber
from linelens.config import Config
from linelens.errors import LinelensError
from linelens.log import log
from linelens.loop import Loop
from linelens_contracts import Topics


class Inlets:
    def __init__(self, config: Config, loop: Loop, accept: Accept, tap: Tap) -> None:
        self._context = context = zmq.Context()
        topics, address = Topics(config.mqtt.prefix), config.zeromq.listen
        self._subscribe = partial(Subscriber, context, loop=loop, topics=topics, accept=accept)
        self._subscribers: dict[str, Subscriber] = {}
        self._listeners: list[Inlet] = []
        self._started = False
        try:
            self._listeners.append(Listener(context, address, loop, topics, accept, tap))
            log.info("listening for frames", address=address)
        except LinelensError as error:
            if "listen" in config.zeromq.model_fields_set:
                self.close()
                raise error.under("zeromq.listen: ") from None
            log.warning("not listening on ZeroMQ; set [zeromq] listen", cause=str(error))

    def configure(self, config: Config) -> None:
        """Changes nothing if it raises."""
        wanted: dict[str, list[str]] = defaultdict(list)
        for name, station in config.stations.items():
            for address in dict.fromkeys(station.subscribe):
                wanted[address].append(name)
        opened: dict[str, Subscriber] = {}
        for address in wanted.keys() - self._subscribers:
            try:
                opened[address] = self._subscribe(address)
            except LinelensError as error:
                for subscriber in opened.values():
                    subscriber.close()
                raise error.under(f"stations.{wanted[address][0]}.subscribe: ") from None
        for address in self._subscribers.keys() - wanted:
            self._subscribers.pop(address).close()
        self._subscribers |= opened
        for address, subscriber in self._subscribers.items():
            subscriber.stations = wanted[address]
        if self._started:
            self.start()

    def start(self) -> None:
        self._started = True
        for inlet in (*self._listeners, *self._subscribers.values()):
            inlet.start()

    def stop(self) -> None:
        self._started = False
        for inlet in (*self._listeners, *self._subscribers.values()):
            inlet.stop()

    def close(self) -> None:
        self._context.destroy()
