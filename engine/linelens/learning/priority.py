"""Gives a process only the processor time that nothing else wants."""

import os
from contextlib import suppress
from pathlib import Path


def in_another_session(pid: int) -> bool:
    with suppress(OSError):  # It is not running.
        return os.getsid(pid) != os.getsid(0)
    return False


def run_when_idle(pid: int, own_session: bool = False) -> None:
    """Call it before the process starts threads, which then inherit it.

    Linux shares the cores between sessions first, and heeds a priority only within each. So a
    process outside the engine's session needs one of its own, whose share is made the least.
    """
    with suppress(OSError):  # It has ended already, or sessions have no shares here.
        os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))
        if own_session:
            Path(f"/proc/{pid}/autogroup").write_text("19")
