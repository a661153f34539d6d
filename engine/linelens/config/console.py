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
    """A secret with each user's password, by name. They are admins until they are given
    another role. Users can also be added in the console. With any user, there is a login."""
    hosts: list[str] = Field(default_factory=list)
    """With no login, the names that it answers to, beside IP addresses, `localhost` and the host's
    name. A certificate that the engine makes has these names too."""
    certificate: str | None = None
    """A PEM file, for HTTPS. Beyond loopback, the engine makes one if you give none."""
    key: str | None = None
    """The certificate's key, as a PEM file."""
    trusted_network: bool = False
    """Beyond loopback, do without a login, and use plain HTTP unless there is a `certificate`."""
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
            name: str(at).zfill(5) if ":" in str(at) else f"{at!s:0>2}:00"
            for name, at in shifts.items()
        }

    @field_validator("listen")
    @classmethod
    def _parses(cls, listen: str) -> str:
        split_address(listen)
        return listen

    @model_validator(mode="after")
    def _key_has_a_certificate(self) -> Self:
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
    def must_be_locked(self) -> bool:
        """Whether it needs a login and HTTPS."""
        return not (self.on_loopback or self.trusted_network)

    @property
    def url(self) -> str:
        return f"{'https' if self.certificate or self.must_be_locked else 'http'}://{self.listen}"
