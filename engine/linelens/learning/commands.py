"""Learning's commands. `app/actions.py` carries them out."""

from linelens.base.commands import InnerCommand
from linelens.base.roles import Role


class Retrain(InnerCommand, frozen=True):
    needs = Role.ENGINEER

    command: str = "retrain"
    model: str


class CancelRetrain(InnerCommand, frozen=True):
    needs = Role.ENGINEER

    command: str = "cancel-retrain"
    model: str


class Shadow(InnerCommand, frozen=True):
    needs = Role.ENGINEER

    command: str = "shadow"
    model: str
    """NAME@VERSION"""


class EndShadow(InnerCommand, frozen=True):
    needs = Role.ENGINEER

    command: str = "end-shadow"
    model: str
    version: int | None = None


class ResetDrift(InnerCommand, frozen=True):
    needs = Role.ENGINEER

    command: str = "reset-drift"
    station: str
