from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, field_validator, model_validator

from linelens.sdk import Secret, is_loopback, split_address
from linelens_plugins.adapters.checks import Address


class OpcUaSettings(BaseModel):
    listen: Address = "127.0.0.1:4840"
    """Its address. Beyond loopback, it needs `users` or `trusted_network`."""
    stations: list[str] | None = Field(default=None, min_length=1)
    """The stations that it serves. By default, all."""
    users: dict[str, Secret] = Field(default_factory=dict)
    """A secret with each user's password, by name. With any user, each client must log in, and
    every message is signed and encrypted."""
    certificate: Path | None = None
    """The server's certificate, as a DER file or a PEM file named `.pem`. By default it makes its
    own, and keeps it."""
    key: Path | None = None
    """The certificate's key, in the same form."""
    trusted_network: bool = False
    """Listen beyond loopback with no login."""
    hold_s: float = Field(default=10, gt=0, le=3600)
    """A result that is not taken is cleared after this long."""

    @field_validator("listen", mode="before")
    @classmethod
    def _a_url_will_do(cls, given: object) -> object:
        return given.removeprefix("opc.tcp://").rstrip("/") if isinstance(given, str) else given

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if not (self.users or self.trusted_network or is_loopback(split_address(self.listen)[0])):
            raise ValueError(
                f"{self.listen} can be reached from other machines. Either give it a login, as in "
                'users.plc = { env = "PASSWORD" }, or set `trusted_network = true` if only the '
                "line's own equipment is on that network"
            )
        if bool(self.certificate) != bool(self.key):
            raise ValueError("give both `certificate` and `key`, or neither")
        return self
