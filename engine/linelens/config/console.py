"""`[console]`."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, field_validator, model_validator

from linelens.config.values import Secret, is_loopback

User = Annotated[str, Field(pattern=r"^[^:\s]([^:]*[^:\s])?$", max_length=64)]


class ConsoleConfig(BaseModel):
    enabled: bool = True
    listen: str = "127.0.0.1:8080"
    users: dict[User, Secret] = Field(default_factory=dict)
    hosts: list[str] = Field(default_factory=list)
    certificate: str | None = None
    key: str | None = None
    trusted_network: bool = False

    @field_validator("listen")
    @classmethod
    def _parses(cls, listen: str) -> str:
        _split(listen)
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
        return _split(self.listen)

    @property
    def on_loopback(self) -> bool:
        return is_loopback(self.address[0])

    @property
    def url(self) -> str:
        return f"{'https' if self.certificate else 'http'}://{self.listen}"


def _split(listen: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{listen}")
        if parts.hostname and parts.port and parts.netloc == listen and "@" not in listen:
            return "0.0.0.0" if parts.hostname == "*" else parts.hostname, parts.port
    except ValueError:
        pass
    raise ValueError("give it as HOST:PORT, such as 127.0.0.1:8080")
