"""Work for another process, which can import it by name."""

import multiprocessing
import os
import time


def number_and_process(number):
    """Slow only in the test's own process. With no number, any other ends."""
    if multiprocessing.parent_process() is None:
        time.sleep(0.05)
    elif number is None:
        os._exit(1)
    return number, os.getpid()
