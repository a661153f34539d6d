import socket

from hypothesis import given, settings
from hypothesis import strategies as st

from linelens.workers.channel import Channel


@settings(max_examples=40)
@given(st.lists(st.lists(st.integers(0, 30_000), max_size=80), min_size=1, max_size=3))
def test_messages_arrive_whole_and_in_order_through_a_narrow_socket(sizes):
    messages = [[memoryview(bytes([size % 251]) * size) for size in each] for each in sizes]
    left, right = socket.socketpair()
    with left, right:
        left.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
        left.setblocking(False)
        right.setblocking(False)
        sender, receiver, received = Channel(left), Channel(right), []
        for message in messages:
            sender.send(message)
        while len(received) < len(messages):
            sender.flush()
            if (message := receiver.receive()) is not None:
                received.append(message)
    assert received == messages
