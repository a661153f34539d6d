"""The engine's side of the process in which a source, an adapter or a sink runs."""

from linelens.adapters.protocol import Start
from linelens.base.loop import Loop
from linelens.base.processes.supervisor import Supervisor


class Host(Supervisor):
    what = "a plugin"

    def __init__(self, key: str, start: Start, loop: Loop) -> None:
        super().__init__(key, loop)
        self.start = start
