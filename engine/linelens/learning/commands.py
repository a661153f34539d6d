"""Learning's commands. `app/actions.py` carries them out."""

from linelens.base.commands import InnerCommand


class Retrain(InnerCommand, frozen=True):
    command: str = "retrain"
    model: str


class CancelRetrain(InnerCommand, frozen=True):
    command: str = "cancel-retrain"
    model: str


class Shadow(InnerCommand, frozen=True):
    command: str = "shadow"
    model: str
    """NAME@VERSION"""


class EndShadow(InnerCommand, frozen=True):
    command: str = "end-shadow"
    model: str
    version: int | None = None


class ResetDrift(InnerCommand, frozen=True):
    command: str = "reset-drift"
    station: str
