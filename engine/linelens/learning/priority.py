"""Keeps learning from taking the processor time that the line needs."""

import os
from contextlib import suppress
from pathlib import Path

# Against one process of the line, that is a quarter of a core.
_NICENESS = 5


def in_another_session(pid: int) -> bool:
    with suppress(OSError):  # It is not running.
        return os.getsid(pid) != os.getsid(0)
    return False


def run_when_idle(pid: int) -> None:
    """It gets only what nothing else wants. Call it before the process starts threads."""
    with suppress(OSError):  # It has ended already.
        os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))


def run_behind_the_line(pid: int, own_session: bool = False) -> None:
    """It gets a small share even of full cores. Call it before the process starts threads.

    Linux shares the cores between sessions first, and heeds a priority only within each. So a
    process outside the engine's session needs one of its own, with as small a share.
    """
    with suppress(OSError):  # It has ended already, or sessions have no shares here.
        os.sched_setscheduler(pid, os.SCHED_BATCH, os.sched_param(0))
        os.setpriority(
            os.PRIO_PROCESS, pid, min(os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS, 19)
        )
        if own_session:
            Path(f"/proc/{pid}/autogroup").write_text(str(_NICENESS))
