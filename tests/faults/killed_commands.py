"""Runs a `linelens` command again and again, killed one step later each time, until it ends.

A step is any opening for writing, renaming or removing of a file in the registry. After each kill
the model `m` must be whole. Prints the number of kills.
"""

import os
import signal
import sys
from itertools import count

from linelens.base.home import home_folder
from linelens.cli import main
from linelens.cli.models import promote
from linelens.models.registry import Registry


def die_after(step):
    steps = count()

    def hook(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        changes = writes or event in ("os.rename", "os.remove")
        if changes and str(registry.home) in str(arguments[0]) and next(steps) == step:
            sys.setprofile(lambda *_: os.kill(os.getpid(), signal.SIGKILL))

    sys.addaudithook(hook)


registry = Registry(home_folder())
promote("m@1")  # It is active already. This imports what each child would have to.
sys.stdout.flush()
for step in count():
    if (child := os.fork()) == 0:
        die_after(step)
        main()
        sys.exit()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    record = registry.record("m")
    for version in (record.active, *(each.version for each in record.versions)):
        assert registry.find(f"m@{version}").open().read("label.txt")
    if status != -signal.SIGKILL:
        print(step)
        sys.exit(status)
