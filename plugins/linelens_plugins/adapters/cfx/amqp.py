"""Sends a CFX envelope with the AMQP properties that the standard's SDK gives it."""

import json
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from proton import Delivery, Message, ProtonException, SSLDomain, Terminus, Timeout
from proton.reactor import SenderOption
from proton.utils import BlockingConnection, SendException

from linelens.sdk import LinelensError

_TIMEOUT_S = 10
_NOT_TAKEN = [Delivery.REJECTED, Delivery.RELEASED, Delivery.MODIFIED]


class _Durable(SenderOption):
    """A queue that the broker makes for us must outlast its restart."""

    def apply(self, sender: Any) -> None:
        sender.target.durability = Terminus.DELIVERIES


class Publisher:
    def __init__(
        self,
        url: str,
        address: str,
        username: str | None,
        password: str | None,
        virtual_host: str | None,
        ca_file: Path | None,
    ) -> None:
        self._place = f"{address} at {url}"
        options: dict[str, Any]
        options = {"user": username, "password": password, "virtual_host": virtual_host}
        with self._explained():
            self._connection = BlockingConnection(
                url,
                timeout=_TIMEOUT_S,
                heartbeat=2 * _TIMEOUT_S,
                ssl_domain=_trust(ca_file) if url.startswith("amqps") else None,
                allowed_mechs="PLAIN" if username else "ANONYMOUS",
                sni=urlsplit(url).hostname,
                **{key: value for key, value in options.items() if value},
            )
            try:
                self._sender = self._connection.create_sender(address, options=_Durable())
            except ProtonException:
                self.close()
                raise

    def send(self, envelope: dict[str, Any], timeout_s: float = _TIMEOUT_S) -> None:
        """Returns once the broker has taken it."""
        name, handle = envelope["MessageName"], envelope["Source"]
        message = Message(
            body=json.dumps(envelope, ensure_ascii=False).encode(),
            durable=True,
            id=envelope["UniqueID"],
            subject=f"{handle}.{name}",
            reply_to=handle,
            content_type='application/json; charset="utf-8"',
            creation_time=datetime.fromisoformat(envelope["TimeStamp"]).timestamp(),
            properties={
                "cfx-topic": name.rpartition(".")[0],
                "cfx-message": name,
                "cfx-handle": handle,
            },
        )
        with self._explained():
            self._sender.send(message, timeout_s, _NOT_TAKEN)

    def keep_alive(self) -> None:
        """The library reads and answers the broker only while it waits."""
        with self._explained(), suppress(Timeout):
            self._connection.wait(lambda: False, timeout=0.005)

    def close(self) -> None:
        self._connection.timeout = self._connection.container.timeout = 0.5
        with suppress(ProtonException):
            self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except SendException:
            problem = f"{self._place} does not take messages; is a queue bound to it, with room?"
            raise LinelensError(problem) from None
        except ProtonException as error:
            raise LinelensError(f"cannot publish to {self._place}: {error}") from None


def _trust(ca_file: Path | None) -> Any:
    """Left to itself, the library would check neither the certificate nor its name."""
    system = ssl.get_default_verify_paths()
    if not Path(authorities := str(ca_file or system.cafile or system.capath)).exists():
        raise LinelensError(f"cannot read the certificates in {authorities}; set `ca_file`")
    domain = SSLDomain(SSLDomain.MODE_CLIENT)
    domain.set_trusted_ca_db(authorities)
    domain.set_peer_authentication(SSLDomain.VERIFY_PEER_NAME)
    return domain
