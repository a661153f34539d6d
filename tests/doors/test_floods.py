"""Messages that are too large, or come faster than they are read."""

import json
import time
from contextlib import closing, suppress

import psutil
import pytest
import zmq

from linelens.base.loop import Loop
from linelens.bus.zeromq.sockets import MAX_UNREAD, Listener, Subscriber
from linelens.bus.zeromq.tap import Tap
from linelens.client import Frame, FramePublisher
from linelens.sdk import LinelensError
from linelens.testing import free_port
from linelens_contracts import Topics
from linelens_contracts.wire import BadHeader, decode_header
from support import eventually

COUNT, LARGE_BYTES = 6 * MAX_UNREAD, 2 << 20


def test_what_the_engine_has_not_read_waits_at_the_sender():
    address, got = f"tcp://127.0.0.1:{free_port()}", []
    data = b"x" * LARGE_BYTES
    with zmq.Context() as context, closing(Loop()) as loop, context.socket(zmq.DEALER) as sender:
        accept = lambda delivery: got.append(len(delivery.data))  # noqa: E731
        listener = Listener(context, address, loop, Topics(), accept, Tap(()), None, ())
        with closing(listener):
            sender.linger = 0
            sender.connect(address)
            sender.send_multipart([b"a", b"{}", data], copy=False)
            listener.start()
            eventually(lambda: loop.turn(0.1) or got)
            before = psutil.Process().memory_info().rss
            for _ in range(COUNT):
                sent = sender.send_multipart([b"a", b"{}", data], copy=False, track=True)
            time.sleep(0.5)  # More time could only make it fail.
            grown = psutil.Process().memory_info().rss - before
            assert not sent.done and grown < 3 * MAX_UNREAD * LARGE_BYTES
            eventually(lambda: loop.turn(0.1) or got == [len(data)] * (1 + COUNT))


def test_a_publisher_is_heard_again_after_a_message_past_the_limit(monkeypatch):
    monkeypatch.setattr("linelens.bus.zeromq.sockets.MAX_PAYLOAD_BYTES", 1000)
    address, got = f"tcp://127.0.0.1:{free_port()}", []
    camera = FramePublisher(address, timeout_s=0.05)
    with zmq.Context() as context, closing(Loop()) as loop, camera:
        subscriber = Subscriber(context, address, None, loop, Topics(), got.append)
        with closing(subscriber):
            subscriber.stations = ["a"]
            subscriber.start()
            eventually(lambda: loop.turn(0.05) or camera.wait_until_connected(0))
            camera.send(Frame("a", bytes(5000)))

            def heard():
                with suppress(LinelensError):
                    camera.send(Frame("a", b"small"))
                return loop.turn(0.05) or got

            assert bytes(eventually(heard)[0].data) == b"small"


def test_a_header_with_thousands_of_keys_is_refused_before_they_are_compared():
    with pytest.raises(BadHeader, match="more than 256 keys") as caught:
        decode_header(json.dumps({"id": "f"} | dict.fromkeys(range(5000), 0)).encode())
    assert caught.value.salvaged == {"id": "f"}
