"""How any part hands a command in. `app/commands.py` is the one door that they all go to."""

import os
from collections.abc import Callable
from typing import ClassVar, NamedTuple

from pydantic import BaseModel, Field

from linelens.base.errors import LinelensError
from linelens.base.roles import Role
from linelens_contracts import Reply
from linelens_contracts.commands import AnyCommand

_MAX_MESSAGE_LENGTH = 1000


class InnerCommand(BaseModel, frozen=True, extra="forbid"):
    """A command that is not part of the bus's contract, such as an operator's decision."""

    needs: ClassVar[Role] = Role.ADMIN
    """The role of a person who may give it."""

    id: str = Field(default_factory=lambda: os.urandom(8).hex())
    command: str


class Giver(NamedTuple):
    name: str
    """For the record."""
    via: str
    """`bus`, `console` or an adapter's key. It decides what is allowed, and has ids of its own."""
    sent_after: float | None = None
    """By `time.monotonic`, the earliest that the command can have been sent."""
    role: Role | None = None
    """A person's. A program on the bus has none, and the configuration says what it may do."""


class Refused(LinelensError):
    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason

    def reply(self, name: str) -> Reply:
        return Reply(id=name, ok=False, reason=self.reason, message=str(self)[:_MAX_MESSAGE_LENGTH])


Command = AnyCommand | InnerCommand
Answer = Callable[[Reply], object]
Submit = Callable[[Command, Giver, Answer], None]
