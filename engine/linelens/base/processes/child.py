"""Helper processes that end with the engine, however it ends."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence

# Workers are the parallelism; the libraries' own thread pools would only compete with them.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}


def start_child(module: str, *arguments: int, keep: Sequence[int] = ()) -> subprocess.Popen[bytes]:
    """Run `python -m module arguments`, with the file descriptors in `keep`."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *map(str, arguments)],
        stdin=subprocess.PIPE,
        pass_fds=keep,
        env=ONE_THREAD | os.environ,
        process_group=0,
    )


def end_child(child: subprocess.Popen[bytes], wait_s: float | None = None) -> int | None:
    """Its exit status, or None if it has not ended in `wait_s`."""
    child.kill()
    if child.stdin:
        child.stdin.close()
    try:
        return child.wait(wait_s)
    except subprocess.TimeoutExpired:
        threading.Thread(target=child.wait, daemon=True).start()  # Or it would stay a zombie.
        return None


def live_as_child(grace_s: float = 0) -> None:
    """End `grace_s` after the parent's pipe closes, and not before.

    A service manager signals every process of a service, but the engine needs its helpers in
    order to finish what it accepted.
    """

    def end_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        time.sleep(grace_s)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
