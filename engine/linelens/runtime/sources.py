"""The ZeroMQ sources that a configuration asks for."""

from collections import defaultdict

import zmq

from linelens.bus.delivery import Accept
from linelens.bus.zeromq import Listener, Source, Subscriber
from linelens.config import Config
from linelens.errors import LinelensError
from linelens.log import log
from linelens.loop import Loop
from linelens_contracts import Topics


def open_zeromq_sources(
    context: zmq.Context[zmq.Socket[bytes]], config: Config, loop: Loop, accept: Accept
) -> list[Source]:
    topics = Topics(config.mqtt.prefix)
    sources: list[Source] = []
    try:
        sources.append(Listener(context, config.zeromq.listen, loop, topics, accept))
        log.info("listening for frames", address=config.zeromq.listen)
    except LinelensError as error:
        if "listen" in config.zeromq.model_fields_set:
            raise error.under("zeromq.listen: ") from None
        log.warning("not listening on ZeroMQ; set [zeromq] listen", cause=str(error))
    subscribers: dict[str, list[str]] = defaultdict(list)
    for name, station in config.stations.items():
        for address in dict.fromkeys(station.subscribe):
            subscribers[address].append(name)
    for address, stations in subscribers.items():
        try:
            sources.append(Subscriber(context, address, stations, loop, topics, accept))
        except LinelensError as error:
            raise error.under(f"stations.{stations[0]}.subscribe: ") from None
    return sources
