"""A disk that is slow to sync, for the processes that are started with its `environment`."""

import subprocess
from pathlib import Path

_LIBRARY = r"""
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int slowly(long call, int descriptor) {
    unsigned delay_us = 0;
    FILE *file = fopen(getenv("SLOW_DISK_FILE"), "r");
    if (file) {
        if (fscanf(file, "%u", &delay_us) == 1) usleep(delay_us);
        fclose(file);
    }
    return syscall(call, descriptor);
}
int fsync(int descriptor) { return slowly(SYS_fsync, descriptor); }
int fdatasync(int descriptor) { return slowly(SYS_fdatasync, descriptor); }
"""


class SlowDisk:
    """It needs Linux and a C compiler: SQLite syncs where no Python code can step in."""

    def __init__(self, folder: Path) -> None:
        library, self._file = folder / "slow_disk.so", folder / "slow_disk_us"
        command = "cc", "-shared", "-fPIC", "-x", "c", "-o", str(library), "-"
        subprocess.run(command, input=_LIBRARY, text=True, check=True)
        self.environment = {"LD_PRELOAD": str(library), "SLOW_DISK_FILE": str(self._file)}

    def delay(self, seconds: float) -> None:
        """Add this to every sync from now on."""
        self._file.write_text(str(round(seconds * 1e6)), encoding="ascii")
