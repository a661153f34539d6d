"""`[mqtt]` and `[zeromq]`."""

from pydantic import (
    BaseModel,
    Field,
    field_validator,
)

from linelens.bus.addresses import Broker
from linelens.config.values import ZeroMQAddress
from linelens_contracts import DEFAULT_PREFIX
from linelens_contracts.topics import Prefix


class MqttConfig(BaseModel):
    url: str | None = None
    prefix: Prefix = DEFAULT_PREFIX
    embedded_port: int = Field(default=1883, ge=1, le=65535)

    @field_validator("url")
    @classmethod
    def _parses(cls, url: str) -> str:
        Broker.parse(url)
        return url

    @property
    def broker(self) -> Broker:
        return Broker.parse(self.url) if self.url else Broker("127.0.0.1", self.embedded_port)


class ZeroMQConfig(BaseModel):
    listen: ZeroMQAddress = "tcp://127.0.0.1:5555"
