import os
import subprocess
import sys

import pytest
import torch

from linelens.training import cores
from linelens.training.cores import Threads, Usage
from linelens.training.loop import fit, predict


@pytest.fixture
def pass_time(monkeypatch):
    """Four cores, on which the test says how long others have worked."""
    usage, threads = [Usage(0, 0)], [4]
    monkeypatch.setattr(Usage, "now", lambda: usage[-1])
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2, 3})
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads[-1])
    monkeypatch.setattr(torch, "set_num_threads", threads.append)
    watched = Threads()
    monkeypatch.setattr(cores, "_threads", lambda: watched)
    return lambda seconds, taken: usage.append(
        Usage(usage[-1].clock + seconds, usage[-1].others + seconds * taken)
    )


def test_each_step_of_training_has_a_thread_for_each_free_core(pass_time):
    model, seen = torch.nn.Linear(1, 1), []
    loads = iter([(1, 0.1), (1, 1), (1, 1.5), (1, 4), (0.01, 0), (9, 0), (0, 0)])

    def next_loss():
        seen.append(torch.get_num_threads())
        pass_time(*next(loads))
        return model.weight.sum()

    fit(model, next_loss, 7, {model: 0.1})
    assert seen == [4, 4, 3, 2, 1, 1, 4]


def test_a_limit_that_the_caller_sets_is_kept(pass_time):
    torch.set_num_threads(2)
    for taken, threads in ((0, 2), (3, 1), (0, 2)):
        pass_time(1, taken)
        predict(lambda batch: batch, torch.zeros(1))
        assert torch.get_num_threads() == threads


def test_another_process_s_work_is_seen():
    before = Usage.now()
    subprocess.run([sys.executable, "-c", "import time\nwhile time.process_time() < 0.3: pass"])
    assert Usage.now().others - before.others > 0.1
