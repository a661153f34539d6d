"""`[mqtt]` and `[zeromq]`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, SecretStr, StrictBool, field_validator, model_validator

from linelens.base.errors import LinelensError
from linelens.base.named_files import named_path
from linelens.base.network.addresses import Broker, is_exposed, reachable
from linelens.base.network.curve import Keys, check_key, public_key
from linelens.config.values import FileName, PublicKey, Secret, ZeroMQAddress
from linelens_contracts import DEFAULT_PREFIX
from linelens_contracts.topics import Prefix

_LOGIN = ("username", "password", "ca_file", "cert_file", "key_file", "key_password")


class MqttConfig(BaseModel, hide_input_in_errors=True):
    url: SecretStr | None = None
    """The broker, as `mqtt://HOST[:PORT]`, or `mqtts://` for TLS. With none, the engine starts an
    embedded broker."""
    username: str | None = None
    """The name to log in with."""
    password: Secret | None = None
    """The password to log in with."""
    ca_file: FileName | None = None
    """The authority that signed the broker's certificate. By default, the system's authorities."""
    cert_file: FileName | None = None
    """A client certificate."""
    key_file: FileName | None = None
    """The client certificate's key, if that is in another file."""
    key_password: Secret | None = None
    """The password of an encrypted key."""
    prefix: Prefix = DEFAULT_PREFIX
    """The start of every topic. It may have several levels."""
    shared: StrictBool | None = None
    """Whether other engines use the same prefix. By default, the engine finds out by itself."""
    embedded_port: int = Field(default=1883, ge=1, le=65535)
    """The port of the embedded broker, on loopback."""

    @field_validator("url")
    @classmethod
    def _parses(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None:
            Broker.parse(url.get_secret_value())
        return url

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if not self.url and (given := [key for key in _LOGIN if getattr(self, key)]):
            raise ValueError(f"`{given[0]}` needs a `url`: the embedded broker has no login or TLS")
        self._broker(Path(), lambda *_: "unread")
        return self

    def connection(self, folder: Path, url: str | None = None) -> Broker:
        """With its secrets read. Another broker's `url` gets none of them."""
        try:
            asked = Broker.parse(url) if url else None
        except ValueError as error:
            raise LinelensError(str(error)) from None
        if asked and str(asked) != str(self._broker(folder, lambda *_: "unread")):
            return asked
        broker = self._broker(folder, lambda key, secret: _reveal(f"mqtt.{key}", secret, folder))
        if broker.tls:
            broker.tls.context()  # So that a faulty file is refused now.
        return replace(asked, tls=broker.tls) if asked and asked.username else broker

    def _broker(self, folder: Path, reveal: Callable[[str, Secret], str]) -> Broker:
        if not self.url:
            return Broker("127.0.0.1", self.embedded_port, embedded=True)
        return Broker.parse(
            self.url.get_secret_value(),
            username=self.username,
            password=reveal("password", self.password) if self.password else None,
            ca_file=self.ca_file and named_path(folder, self.ca_file),
            cert_file=self.cert_file and named_path(folder, self.cert_file),
            key_file=self.key_file and named_path(folder, self.key_file),
            key_password=reveal("key_password", self.key_password) if self.key_password else None,
        )


class ZeroMQConfig(BaseModel, hide_input_in_errors=True):
    listen: ZeroMQAddress = "tcp://127.0.0.1:5555"
    """Where senders connect. If the default is taken, the engine warns and runs without it. Beyond
    loopback, it needs `secret_key` or `trusted_network`."""
    secret_key: Secret | None = None
    """This machine's key, as `linelens key` makes it."""
    clients: dict[str, PublicKey] = Field(default_factory=dict)
    """The public keys of the senders that are admitted, by name."""
    trusted_network: StrictBool = False
    """Listen beyond loopback with no keys."""
    connect: ZeroMQAddress | None = None
    """For commands on another machine: the engine's address."""
    engine_key: PublicKey | None = None
    """For commands on another machine: the engine's public key."""

    @model_validator(mode="after")
    def _is_not_open_by_mistake(self) -> Self:
        if (self.clients or self.engine_key) and not self.secret_key:
            raise ValueError(
                "public keys need a `secret_key` at this end; `linelens key` makes one"
            )
        if is_exposed(self.listen) and not (self.secret_key or self.trusted_network):
            raise ValueError(
                f"other machines can reach {self.listen}, and anyone there could send frames or "
                "capture them. Set `secret_key` and `clients`, or else `trusted_network = true` "
                "if every machine on that network is trusted"
            )
        return self

    @property
    def address(self) -> str:
        """Where commands reach the engine."""
        return self.connect or reachable(self.listen)

    def read_secret_key(self, folder: Path) -> str | None:
        if self.secret_key is None:
            return None
        try:
            return check_key(_reveal("zeromq.secret_key", self.secret_key, folder).strip())
        except ValueError as error:
            raise LinelensError(f"zeromq.secret_key: {error}") from None

    def client_keys(self, folder: Path) -> Keys | None:
        """With no `engine_key`, this is the engine's own file, and it admits its own key."""
        secret_key = self.read_secret_key(folder)
        return Keys(secret_key, self.engine_key or public_key(secret_key)) if secret_key else None


def _reveal(key: str, secret: Secret, folder: Path) -> str:
    try:
        return secret.reveal(folder)
    except LinelensError as error:
        raise error.under(f"{key}: ") from None
