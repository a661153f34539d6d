"""The addresses that users type."""

import re
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import unquote, urlsplit


@dataclass(frozen=True)
class Broker:
    host: str
    port: int = 1883
    username: str | None = None
    password: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, url: str) -> "Broker":
        try:
            parts = urlsplit(url)
            if parts.scheme == "mqtt" and parts.hostname and parts.path in ("", "/"):
                user = parts.username and unquote(parts.username)
                password = parts.password and unquote(parts.password)
                return cls(parts.hostname, parts.port or cls.port, user, password)
        except ValueError:
            pass
        # The URL is not repeated, since it may hold a password.
        raise ValueError("give a broker as mqtt://HOST:PORT or mqtt://USER:PASSWORD@HOST:PORT")

    def __str__(self) -> str:
        return f"mqtt://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


def check_zeromq_address(address: str) -> str:
    found = re.fullmatch(r"tcp://\S+:(\d{1,5})|ipc://.+", address)
    if not found or not 0 < int(found[1] or 1) < 65536:
        raise ValueError(f"{address!r} is not a ZeroMQ address such as tcp://127.0.0.1:5555")
    return address


def reachable(listen: str) -> str:
    """The address at which this machine reaches a socket that is bound to `listen`."""
    return re.sub(r"^tcp://(\*|0\.0\.0\.0):", "tcp://127.0.0.1:", listen)


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach what listens on `host`. No name is looked up."""
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
