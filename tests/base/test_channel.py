import os
import socket
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import psutil
from hypothesis import given, settings
from hypothesis import strategies as st

from linelens.base.processes import shared_memory
from linelens.base.processes.channel import Channel, open_channel_file

ROOM = 2**17


@contextmanager
def narrow_channel():
    left, right = socket.socketpair()
    with left, right, patch.object(shared_memory, "_SIZE", ROOM):
        left.setblocking(False)
        right.setblocking(False)
        shared = open_channel_file()
        ends = Channel(left, shared, 0), Channel(right, shared, 1)
        os.close(shared)
        left.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
        shared_memory.own_area.cache_clear()
        yield ends
    shared_memory.own_area.cache_clear()


def carry(sender, receiver, message):
    sender.send(message)
    while (received := receiver.receive()) is None:
        sender.flush()
    return received


@settings(max_examples=40)
@given(st.lists(st.lists(st.integers(0, 30_000), max_size=80), min_size=1, max_size=3))
def test_messages_arrive_whole_and_in_order_through_a_narrow_socket(sizes):
    messages = [[memoryview(bytes([size % 251]) * size) for size in each] for each in sizes]
    received = []
    with narrow_channel() as (sender, receiver):
        for message in messages:
            sender.send(message)
        while len(received) < len(messages):
            sender.flush()
            if (message := receiver.receive()) is not None:
                received.append(message)
    assert received == messages


@given(st.lists(st.tuples(st.integers(17_000, 70_000), st.integers(0, 5)), max_size=30))
def test_a_picture_that_is_kept_is_never_written_over(sent):
    kept = {}
    with narrow_channel() as ends:
        for number, (size, slot) in enumerate(sent):
            view = carry(*ends, memoryview(bytes([number]) * size))
            kept[slot] = number, np.frombuffer(view[1:], np.uint8)[::2]
            assert all((pixels == value).all() for value, pixels in kept.values())


def test_shared_memory_is_used_again_once_nothing_refers_to_it():
    with narrow_channel() as ends:
        for _ in range(20):
            assert isinstance(carry(*ends, memoryview(bytes(ROOM * 3 // 4))).obj, np.ndarray)


def test_a_picture_is_passed_on_with_no_copy_and_held_until_the_last_has_done():
    with narrow_channel() as first, narrow_channel() as second:
        (written := shared_memory.allocate(ROOM))[:] = bytes(ROOM)
        last = carry(*second, carry(*first, written))
        written[-1] = 7
        assert last[-1] == 7 and last.readonly
        del written
        for ends in second, first:
            carry(*ends, "word")
        assert shared_memory.allocate(ROOM) is None
        del last
        for ends in second, first:
            carry(*ends, "word")
        assert shared_memory.allocate(ROOM) is not None


def test_an_area_that_is_gone_is_closed_at_the_other_end_too():
    with narrow_channel() as ends:
        open_files = []
        for _ in range(10):
            carry(*ends, memoryview(bytes(ROOM)))
            shared_memory.own_area.cache_clear()
            open_files.append(psutil.Process().num_fds())
        assert open_files[-1] <= open_files[2]


@given(st.lists(st.tuples(st.integers(1, 40_000), st.integers(0, 5))))
def test_blocks_never_overlap_and_all_room_comes_back(wanted):
    with patch.object(shared_memory, "_SIZE", ROOM), patch.object(shared_memory, "_TRIM_S", 0):
        area, held = shared_memory.OwnArea(), {}
        for number, (size, slot) in enumerate(wanted):
            held.pop(slot, None)
            if block := area.allocate(size):
                block[:] = content = bytes([number % 255 + 1]) * size
                held[slot] = block, content
            assert all(each == content for each, content in held.values())
        held = block = None
        assert area.allocate(ROOM)
