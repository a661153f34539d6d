"""The ZeroMQ sockets that a configuration asks for."""

from collections import defaultdict
from functools import partial

import zmq

from linelens.base.errors import LinelensError
from linelens.base.log import log
from linelens.base.loop import Loop
from linelens.base.network.curve import Keys, new_secret_key
from linelens.bus.zeromq.sockets import Inlet, Listener, Subscriber
from linelens.bus.zeromq.tap import Tap
from linelens.config import Config
from linelens.config.stations import PublisherConfig
from linelens.stations.delivery import Accept
from linelens_contracts import Topics


class Inlets:
    def __init__(self, config: Config, loop: Loop, accept: Accept, tap: Tap) -> None:
        secret_key, clients = config.zeromq.read_secret_key(config.folder), config.zeromq.clients
        self._secret_key = secret_key or new_secret_key()  # For publishers that admit any key.
        self._context = context = zmq.Context()
        topics, address = Topics(config.mqtt.prefix), config.zeromq.listen
        self._subscribe = partial(Subscriber, context, loop=loop, topics=topics, accept=accept)
        self._subscribers: dict[PublisherConfig, Subscriber] = {}
        self._listeners: list[Inlet] = []
        self._started = False
        try:
            self._listeners.append(
                Listener(context, address, loop, topics, accept, tap, secret_key, clients.values())
            )
            log.info("listening for frames", address=address, curve=bool(secret_key))
        except LinelensError as error:
            if "listen" in config.zeromq.model_fields_set:
                self.close()
                raise error.under("zeromq.listen: ") from None
            log.warning("not listening on ZeroMQ; set [zeromq] listen", cause=str(error))

    def configure(self, config: Config) -> None:
        """Changes nothing if it raises."""
        wanted: dict[PublisherConfig, list[str]] = defaultdict(list)
        for name, station in config.stations.items():
            for publisher in dict.fromkeys(station.subscribe):
                wanted[publisher].append(name)
        opened: dict[PublisherConfig, Subscriber] = {}
        for publisher in wanted.keys() - self._subscribers:
            keys = Keys(self._secret_key, publisher.key) if publisher.key else None
            try:
                opened[publisher] = self._subscribe(publisher.address, keys)
            except LinelensError as error:
                for subscriber in opened.values():
                    subscriber.close()
                raise error.under(f"stations.{wanted[publisher][0]}.subscribe: ") from None
        for publisher in self._subscribers.keys() - wanted:
            self._subscribers.pop(publisher).close()
        self._subscribers |= opened
        for publisher, subscriber in self._subscribers.items():
            subscriber.stations = wanted[publisher]
        if self._started:
            self.start()

    @property
    def changing_over(self) -> bool:
        """Whether frames from before a changeover are still being read."""
        return any(each.changing_over for each in (*self._listeners, *self._subscribers.values()))

    def hear_changeover(self, tick: float) -> None:
        if self._started:
            for inlet in (*self._listeners, *self._subscribers.values()):
                inlet.hear_changeover(tick)

    def start(self) -> None:
        self._started = True
        for inlet in (*self._listeners, *self._subscribers.values()):
            inlet.start()

    def stop(self) -> None:
        self._started = False
        for inlet in (*self._listeners, *self._subscribers.values()):
            inlet.stop()

    def close(self) -> None:
        for inlet in (*self._listeners, *self._subscribers.values()):
            inlet.close()
        self._context.term()
