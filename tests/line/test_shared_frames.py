"""Large frames from a client on the engine's machine, which cross in shared memory."""

import json
import os
import pickle
import socket
import subprocess
import sys
from contextlib import ExitStack, closing

import numpy as np
import psutil
import pytest

from linelens.base.processes.loans import LOAN, TABLE_BYTES
from linelens.base.processes.shared_memory import open_shared_file
from linelens.bus.zeromq.sharing import REFERENCE, local_address
from linelens.client import Client, Frame, sender, sharing, transports
from linelens.journal.reads import open_reader
from linelens.learning.archive.kept import read_kept
from support import eventually
from support.line import Dealer, Line

SHAPE = 600, 800, 3
KEY = b"k" * 16


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    with ExitStack() as stack:
        (line := Line(tmp_path_factory.mktemp("shared"), stack)).start()
        yield line


@pytest.fixture
def sent(monkeypatch):
    """The sizes of what clients write to ZeroMQ."""
    sizes, send_now = [], transports.send_now
    monkeypatch.setattr(
        transports, "send_now", lambda *it: (send_now(*it), sizes.append(len(it[-1])))
    )
    return sizes


def client_of(line, **options):
    (client := Client(line.address, prefix=line.prefix, **options)).wait_until_connected(30)
    return client


def grey(level):
    return np.full(SHAPE, level, np.uint8)


def areas(process):
    return sum("linelens-frames" in each.path for each in process.memory_maps(grouped=False))


def test_each_frame_is_judged_and_kept_as_it_was_when_it_was_made(line, sent):
    def frames():
        for level in range(0, 250, 5):
            buffer[:] = level
            yield Frame("a", buffer, id=f"level-{level}", expect={"do": "judge", "sleep_s": 0.003})

    buffer = grey(0)
    with client_of(line) as client:
        results = {int(it.frame[6:]): it for _, it in client.inspect_all(frames())}
    assert max(sent) == REFERENCE.size
    journal = open_reader(line.engine.home)
    for level, result in results.items():
        assert result.outcome == ("fail" if level < 64 else "review" if level < 128 else "pass")
        if level < 128:
            row = journal.row_of_frame("a", result.frame)
            eventually(lambda row=row: read_kept(line.engine.home, row))
            assert read_kept(line.engine.home, row).views[""].data == grey(level).tobytes()


def test_a_frame_is_the_same_one_whichever_way_its_bytes_come(line):
    frame = Frame("a", grey(200))
    with client_of(line) as client:
        ((_, first),) = client.inspect_all([frame])
    ((header, data),) = pickle.loads(pickle.dumps(frame)).messages
    assert line.dealer.ask("a", header, data)["n"] == first.n
    assert line.dealer.ask("a", header, data[:-1] + b"\0")["n"] > first.n


def test_where_memory_cannot_be_shared_the_bytes_are_sent(line, sent, monkeypatch):
    monkeypatch.setattr(sharing.links, "_by_engine", {})
    monkeypatch.setattr(sharing, "is_same_user", lambda _: False)
    with client_of(line) as client:
        outcomes = [
            client.inspect("a", grey(it), expect={"do": "judge"}).outcome for it in (0, 200)
        ]
    assert outcomes == ["fail", "pass"] and sent == [0, np.prod(SHAPE), np.prod(SHAPE)]


def test_a_client_sends_no_more_bytes_than_a_station_can_hold(line, monkeypatch):
    monkeypatch.setattr(sender, "_WINDOW_BYTES", 2.5 * np.prod(SHAPE))
    with client_of(line) as client:
        for _ in range(3):
            client.send(Frame("a", grey(1), expect={"sleep_s": 0.1}))
        assert (len(client._unanswered), client.outstanding) == (2, 3)


def test_a_fork_writes_over_none_of_its_parents_frames():
    frame = Frame("a", grey(1))
    if (child := os.fork()) == 0:
        del frame
        Frame("a", grey(2))
        os._exit(0)
    os.waitpid(child, 0)
    assert frame.messages[0][1] == grey(1).tobytes()


def test_a_killed_clients_frames_are_judged_and_its_memory_goes(line, tmp_path):
    def both_workers_work():
        frames = [Frame("a", grey(9), expect={"sleep_s": 0.05}) for _ in range(4)]
        list(client.inspect_all(frames))
        return sum(map(areas, [engine, *line.workers()]))

    program = f"""if 1:
        import os, time, numpy
        from linelens.client import Client, Frame
        client = Client({line.address!r}, prefix={line.prefix!r})
        client.wait_until_connected(30)
        expect = dict(do="judge", sleep_s=0.3, touch={str(begun := tmp_path / "begun")!r})
        client.send(Frame("a", numpy.full({SHAPE}, 99, "u1"), id="orphan", expect=expect))
        while not os.path.exists({str(begun)!r}):
            client.receive(0.01)
        os.kill(os.getpid(), 9)
    """
    engine, journal = psutil.Process(line.engine.process.pid), open_reader(line.engine.home)
    with client_of(line) as client:
        before = max(both_workers_work() for _ in range(2))
        assert subprocess.run([sys.executable, "-c", program]).returncode == -9
        eventually(lambda: journal.row_of_frame("a", "orphan"))
        assert journal.case(journal.row_of_frame("a", "orphan")).result_now.outcome == "review"
        eventually(lambda: both_workers_work() <= before)


def hand_over(line, dealer, stack, table, area):
    dealer.socket.send_multipart([f"{line.prefix}/shared/".encode(), b""])
    connection = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
    connection.connect(local_address(dealer.socket.recv_multipart()[-1]))
    socket.send_fds(connection, [KEY], [table, area])
    return connection.recv(1)


def test_a_faulty_client_gets_errors_and_harms_nothing(line, tmp_path):
    def refer(key, *loan):
        header = {"id": os.urandom(4).hex(), "encoding": "mono8", "width": 64, "height": 64}
        reference = REFERENCE.pack(key, os.urandom(16), LOAN.pack(*loan))
        topic = f"{line.prefix}/shared/a".encode()
        dealer.socket.send_multipart([topic, json.dumps(header).encode(), reference])
        return dealer.socket.recv_multipart()

    with ExitStack() as stack:
        dealer = stack.enter_context(closing(Dealer(line.address, line.prefix)))
        table, area = open_shared_file(TABLE_BYTES), open_shared_file(8192)
        stack.callback(os.close, table)
        stack.callback(os.close, area)
        (file := stack.enter_context((tmp_path / "file").open("w+b"))).truncate(TABLE_BYTES)
        assert not hand_over(line, dealer, stack, table, file.fileno())
        assert not hand_over(line, dealer, stack, file.fileno(), area)
        assert hand_over(line, dealer, stack, table, area)
        with pytest.raises(PermissionError):
            os.ftruncate(area, 0)
        os.pwrite(table, b"\1\1", 0)
        for loan in (4096, 1, 4097, 0), (2**63, 1, 0, 0), (4096, 1, 0, 2**40), (4096, 1, 0, 9):
            assert json.loads(refer(KEY, *loan)[1])["reason"] == "undecodable"
        assert json.loads(refer(KEY, 0, 1, 8192, 1)[1])["reason"] == "undecodable"
        assert refer(bytes(16), 4096, 1, 0, 0)[0].endswith(b"/shared/")
        assert json.loads(refer(KEY, 4096, 1, 4096, 0)[1])["outcome"] == "pass"


def test_a_client_shares_again_with_an_engine_that_was_killed_and_is_back(line, sent):
    with client_of(line, timeout_s=120) as client:
        client.send(Frame("a", grey(10), expect={"do": "judge", "sleep_s": 0.5}))
        line.engine.kill()
        line.engine.start()
        assert client.receive(120)[1].outcome == "fail"
        sent.clear()
        assert client.inspect("a", grey(200), expect={"do": "judge"}).outcome == "pass"
    assert max(sent) == REFERENCE.size
