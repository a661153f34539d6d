"""CURVE, with which ZeroMQ encrypts a connection and each end proves its key."""

import os
import threading
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import zmq
from zmq.utils import z85

from linelens.base.errors import LinelensError
from linelens.base.log import warn_sparingly

_KEY_LENGTH = 40
_GATE = "inproc://zeromq.zap.01"  # Where ZeroMQ asks whom to admit, by its RFC 27.


def check_key(key: str) -> str:
    """The key is not repeated in the error, since it may be a secret one."""
    try:
        if len(key) == _KEY_LENGTH and z85.encode(z85.decode(key)).decode() == key:
            return key
    except Exception:  # The decoder fails in several ways.
        pass
    raise ValueError(f"a key is {_KEY_LENGTH} characters, as `linelens key` makes them")


def new_secret_key() -> str:
    return zmq.curve_keypair()[1].decode()


def public_key(secret_key: str) -> str:
    return zmq.curve_public(secret_key.encode()).decode()


def write_secret_key(path: Path) -> None:
    """To a new file, which only its owner may read."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        print(new_secret_key(), file=file)


@dataclass(frozen=True)
class Keys:
    """One end's secret key, and the public key of the other end."""

    secret_key: str = field(repr=False)
    peer_key: str

    def __post_init__(self) -> None:
        for name in ("secret_key", "peer_key"):
            try:
                check_key(getattr(self, name))
            except ValueError as error:
                raise LinelensError(f"{name}: {error}") from None


def secure_client(socket: zmq.Socket[bytes], keys: Keys) -> None:
    """Call before connecting."""
    socket.curve_secretkey = keys.secret_key.encode()
    socket.curve_publickey = public_key(keys.secret_key).encode()
    socket.curve_serverkey = keys.peer_key.encode()


def secure_server(socket: zmq.Socket[bytes], secret_key: str, allowed: Collection[str]) -> None:
    """Call before binding, once in a context. End that context with `term`, not `destroy`."""
    gate = socket.context.socket(zmq.REP)
    gate.linger = 0
    gate.bind(_GATE)  # First: with no gate, ZeroMQ admits every key.
    threading.Thread(target=_keep_gate, args=(gate, frozenset(allowed)), daemon=True).start()
    socket.curve_secretkey, socket.curve_server = secret_key.encode(), True


def _keep_gate(gate: zmq.Socket[bytes], allowed: frozenset[str]) -> None:
    try:
        while True:
            version, request, _, address, *_, raw_key = gate.recv_multipart()
            admitted = (key := z85.encode(raw_key).decode()) in allowed
            gate.send_multipart([version, request, b"200" if admitted else b"400", b"", b"", b""])
            if not admitted:
                event = "refused a ZeroMQ client whose key is not allowed"
                warn_sparingly(event, "", public_key=key, address=address.decode(errors="replace"))
    except zmq.ContextTerminated:
        gate.close()
