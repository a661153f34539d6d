"""The addresses that users type."""

import re
from dataclasses import dataclass, field
from ipaddress import ip_address
from os import PathLike
from urllib.parse import unquote, urlsplit

from linelens.base.network.tls import Tls

_PORTS = {"mqtt": 1883, "mqtts": 8883}

File = str | PathLike[str]


@dataclass(frozen=True)
class Broker:
    """Where a broker is, and how to log in. No text made of it shows a secret."""

    host: str
    port: int
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: Tls | None = None
    embedded: bool = field(default=False, compare=False)
    """The engine's own, which knows only MQTT 3.1.1."""

    @classmethod
    def parse(
        cls,
        url: str,
        *,
        username: str | None = None,
        password: str | None = None,
        ca_file: File | None = None,
        cert_file: File | None = None,
        key_file: File | None = None,
        key_password: str | None = None,
    ) -> "Broker":
        """Raises ValueError. Files are read only to connect."""
        scheme, host, port, url_user, url_password = _split(url)
        if (url_user and username) or (url_password and password):
            raise ValueError("give the user and the password in the URL or beside it, not both")
        username, password = username or url_user or None, password or url_password or None
        if password and not username:
            raise ValueError("a password needs a `username`")
        if (key_file or key_password) and not cert_file:
            raise ValueError("a key needs its certificate, in `cert_file`")
        if scheme == "mqtt" and (ca_file or cert_file):
            raise ValueError("certificates are used only with TLS; start the URL with mqtts://")
        tls = Tls(ca_file, cert_file, key_file, key_password) if scheme == "mqtts" else None
        return cls(host, port, username, password, tls)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'mqtts' if self.tls else 'mqtt'}://{host}:{self.port}"


def _split(url: str) -> tuple[str, str, int, str, str]:
    try:
        parts = urlsplit(url)
        # An unescaped password spills into these, and its start would be taken for the port.
        spilt = parts.path not in ("", "/") or parts.query or parts.fragment
        if parts.scheme in _PORTS and parts.hostname and not spilt:
            login = unquote(parts.username or ""), unquote(parts.password or "")
            return parts.scheme, parts.hostname, parts.port or _PORTS[parts.scheme], *login
    except ValueError:
        pass
    # The URL is not repeated, since it may hold a password.
    raise ValueError(
        "give a broker as mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS. In USER:PASSWORD@ "
        "before the host, write / ? # as %2F %3F %23"
    )


def split_address(listen: str) -> tuple[str, int]:
    """The host and the port of HOST:PORT. Raises ValueError."""
    try:
        parts = urlsplit(f"//{listen}")
        if parts.hostname and parts.port and parts.netloc == listen and "@" not in listen:
            return "0.0.0.0" if parts.hostname == "*" else parts.hostname, parts.port
    except ValueError:
        pass
    raise ValueError("give it as HOST:PORT, such as 127.0.0.1:8080")


def check_zeromq_address(address: str) -> str:
    found = re.fullmatch(r"tcp://[!-?A-~]+:([0-9]{1,5})|ipc://.+", address)
    if not found or not 0 < int(found[1] or 1) < 65536 or not address.isprintable():
        shown = re.sub(r"(?s)^(\w+://)?.*@", r"\1", address)  # Less any password.
        raise ValueError(f"{shown!r} is not a ZeroMQ address such as tcp://127.0.0.1:5555")
    return address


def reachable(listen: str) -> str:
    """The address at which this machine reaches a socket that is bound to `listen`."""
    listen = listen.replace("tcp://[::]:", "tcp://[::1]:")
    return re.sub(r"^tcp://(\*|0\.0\.0\.0|lo):", "tcp://127.0.0.1:", listen)


def is_ipv6(address: str) -> bool:
    """ZeroMQ must be told. Told always, it would take `localhost` for ::1 alone."""
    return address.startswith("tcp://[")


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach what listens on `host`. No name is looked up."""
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_exposed(listen: str) -> bool:
    """Whether other machines can reach a ZeroMQ socket that is bound to `listen`."""
    host = listen.removeprefix("tcp://").rpartition(":")[0]
    return not (listen.startswith("ipc://") or host == "lo" or is_loopback(host))
