"""What takes verdicts somewhere else, such as a plant's database."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Generic

from pydantic import BaseModel

from linelens.plugin.inspector import NoOptions, SettingsT
from linelens_contracts import Result, Verdict


class Sink(ABC, Generic[SettingsT]):
    """Runs in a process of its own, in the configuration's folder, and is fed from the journal."""

    name: ClassVar[str]
    Settings: ClassVar[type[BaseModel]] = NoOptions

    def __init__(self, settings: SettingsT) -> None:
        self.settings = settings

    @abstractmethod
    def write(self, result: Result, verdicts: Sequence[Verdict]) -> None:
        """Take one frame's result and verdicts: in order, and again if this raises or crashes.

        After each decision of an operator the frame comes once more, as it then stands. `result`
        is then a `Disposition`, with the same `n`, and with `revision` and `by`.
        """
