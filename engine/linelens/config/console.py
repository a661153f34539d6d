"""`[console]`."""

from datetime import time
from typing import Annotated, Self

from pydantic import BaseModel, Field, field_validator, model_validator

from linelens.base.network.addresses import split_address
from linelens.config.values import Secret, is_loopback
from linelens_contracts.topics import Name

User = Annotated[str, Field(pattern=r"^[^:\s]([^:]*[^:\s])?$", max_length=64)]


class ConsoleConfig(BaseModel):
    enabled: bool = True
    """Whether the engine serves a console."""
    listen: str = "127.0.0.1:8080"
    """Its address. If the default is taken, the engine warns and runs with no console. A port that
    you name must be free."""
    users: dict[User, Secret] = Field(default_factory=dict)
    """A secret with each user's password, by name. With any user, there is a login. Beyond
    loopback, it needs users or `trusted_network`."""
    hosts: list[str] = Field(default_factory=list)
    """With no login, the names that it answers to, beside IP addresses, `localhost` and the host's
    name."""
    certificate: str | None = None
    """A PEM file, for HTTPS."""
    key: str | None = None
    """The certificate's key, as a PEM file."""
    trusted_network: bool = False
    """Listen beyond loopback with no login."""
    shifts: dict[Name, time] = Field(
        default_factory=lambda: {"early": time(6), "late": time(14), "night": time(22)},
        min_length=1,
    )
    """Each shift's start. By default, `{early = "06:00", late = "14:00", night = "22:00"}`."""

    @field_validator("shifts", mode="before")
    @classmethod
    def _times_of_day(cls, shifts: object) -> object:
        """To pydantic, 6 would be six seconds past midnight, and 6:00 no time at all."""
        if not isinstance(shifts, dict):
            return shifts
        return {
            name: str(at).zfill(5) if ":" in str(at) else f"{at:0>2}:00"
            for name, at in shifts.items()
        }

    @field_validator("listen")
    @classmethod
    def _parses(cls, listen: str) -> str:
        split_address(listen)
        return listen

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if self.enabled and not (self.on_loopback or self.users or self.trusted_network):
            raise ValueError(
                f"{self.listen} can be reached from other machines, and anyone there could accept "
                'a bad board. Either give it a login, as in users.anna = { env = "PASSWORD" }, or '
                "set `trusted_network = true` if only trusted people are on that network"
            )
        if self.key and not self.certificate:
            raise ValueError("`key` needs its `certificate`")
        return self

    @property
    def address(self) -> tuple[str, int]:
        return split_address(self.listen)

    @property
    def on_loopback(self) -> bool:
        return is_loopback(self.address[0])

    @property
    def url(self) -> str:
        return f"{'https' if self.certificate else 'http'}://{self.listen}"
