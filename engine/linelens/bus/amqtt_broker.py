"""The embedded broker's process: amqtt 0.12, with two faults mended that a first try runs into."""

import asyncio
import logging
import sys
from collections.abc import Coroutine
from typing import Any

from amqtt.broker import Broker

from linelens.base.processes.child import live_as_child
from linelens.bus.embedded import HOST


class MendedBroker(Broker):  # type: ignore[misc]  # amqtt ships no type information.
    async def _handle_client_session(
        self, reader: Any, writer: Any, session: Any, handler: Any, *rest: Any
    ) -> None:
        """amqtt drops QoS 0 messages that are still queued when their sender hangs up.

        That is how `mosquitto_pub` sends, so they skip the sender's queue.
        """
        queue_as_usual = handler.handle_publish
        forwarding: set[asyncio.Task[None]] = set()

        def handle_publish(packet: Any) -> Coroutine[Any, Any, None]:
            topic = packet.topic_name
            if packet.qos or packet.retain_flag or not topic or {"+", "#", "$"} & set(topic):
                return queue_as_usual(packet)  # type: ignore[no-any-return]
            task = asyncio.create_task(self._broadcast_message(session, topic, packet.data))
            forwarding.add(task)
            task.add_done_callback(forwarding.discard)
            return asyncio.sleep(0)

        handler.handle_publish = handle_publish
        await super()._handle_client_session(reader, writer, session, handler, *rest)

    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Any
    ) -> None:
        """amqtt greets each client with the retained messages of everyone's subscriptions."""
        subscribers = self._subscriptions.get(subscription[0], ())
        if any(each.client_id == session.client_id for each, _ in subscribers):
            await super()._publish_retained_messages_for_subscription(subscription, session)


async def serve(port: int) -> None:
    anonymous = "amqtt.plugins.authentication.AnonymousAuthPlugin"
    config = {
        "listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}},
        "plugins": {anonymous: {"allow_anonymous": True}},
    }
    await MendedBroker(config).start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    live_as_child()
    logging.disable(logging.ERROR)  # amqtt logs a client's plain hanging up as an error.
    asyncio.run(serve(int(sys.argv[1])))
