import os
import threading

import cv2
import pytest

from linelens.base import idle_cores
from linelens.base.idle_cores import CoreTable, cores
from linelens.sdk import spread

OTHER = 1


@pytest.fixture
def other_worker(monkeypatch):
    """This process is one of two workers on two cores. Gives the other's view of the table."""
    monkeypatch.setattr(idle_cores, "usable_cores", lambda: 2)
    engines = CoreTable()
    engines.replace(0, OTHER)
    engines.replace(0, os.getpid())
    with monkeypatch.context() as patch:
        patch.setattr(os, "getpid", lambda: OTHER)
        (other := CoreTable(engines.descriptor)).show(0)
    monkeypatch.setattr(cores, "table", CoreTable(engines.descriptor))
    with cores:
        yield other


def threads_used(count=50):
    return set(
        spread(lambda _: threading.Event().wait(0.001) or threading.get_ident(), range(count))
    )


def both_at_once():
    together = threading.Barrier(2, timeout=20)
    return sorted(spread(lambda _: together.wait(), range(2))) == [0, 1]


def test_an_idle_workers_core_is_used(other_worker):
    assert both_at_once()
    assert other_worker.idle() == 1


def test_a_busy_workers_core_is_not(other_worker):
    other_worker.show(1)
    assert threads_used() == {threading.get_ident()}


def test_a_core_is_given_back_after_one_item(other_worker):
    together = threading.Barrier(2, action=lambda: other_worker.show(1), timeout=20)

    def work(item):
        if item < 2:
            together.wait()
        threading.Event().wait(0.001)
        return threading.get_ident()

    assert set(spread(work, range(30))[2:]) == {threading.get_ident()}


def test_a_worker_that_died_at_work_holds_no_core(other_worker):
    other_worker.show(2)
    other_worker.replace(OTHER, 0)
    assert threads_used() == {threading.get_ident()}
    other_worker.replace(0, OTHER + 1)
    assert both_at_once()


def test_nested_calls_keep_their_order(other_worker):
    rows = spread(lambda row: spread(lambda it: row * it, range(40)), range(40))
    assert rows == [[row * it for it in range(40)] for row in range(40)]


def test_the_first_items_exception_is_raised(other_worker):
    together = threading.Barrier(2, timeout=20)

    def fail(item):
        together.wait()
        raise ValueError(item)

    with pytest.raises(ValueError, match="0"):
        spread(fail, range(9))
    assert both_at_once()


def test_outside_a_worker_it_uses_as_many_threads_as_opencv(monkeypatch):
    monkeypatch.setattr(cv2, "getNumThreads", lambda: 2)
    assert both_at_once()
    monkeypatch.setattr(cv2, "getNumThreads", lambda: 1)
    assert threads_used() == {threading.get_ident()}
