"""Publishes frames as a camera does that hears no results."""

from typing import Self

import zmq

from linelens.base.errors import LinelensError
from linelens.base.network.addresses import is_exposed
from linelens.base.network.curve import Keys, secure_server
from linelens.bus.zeromq.sockets import attach, open_socket
from linelens.client.frame import Frame
from linelens_contracts import DEFAULT_PREFIX, Topics


class FramePublisher:
    """Binds an address in a station's `subscribe`. Give frames a `seq`, so that a loss shows.

    With `keys`, only the engine that has the peer's key may subscribe.
    """

    def __init__(
        self,
        address: str,
        *,
        prefix: str = DEFAULT_PREFIX,
        timeout_s: float = 30,
        keys: Keys | None = None,
        trusted_network: bool = False,
    ) -> None:
        if is_exposed(address) and not (keys or trusted_network):
            raise LinelensError(
                f"other machines can reach {address}, and anyone there could read the frames. Give "
                "`keys`, or else `trusted_network` if every machine on that network is trusted"
            )
        self._address = address
        self._topics = Topics(prefix)
        self._timeout_s = timeout_s
        self._subscribed = False
        # XPUB hears subscriptions. A plain PUB would drop frames until the engine has joined.
        self._socket = open_socket(zmq.Context() if keys else zmq.Context.instance(), zmq.XPUB)
        if keys:
            secure_server(self._socket, keys.secret_key, [keys.peer_key])
        self._socket.xpub_nodrop = 1
        self._socket.sndtimeo = self._socket.linger = int(timeout_s * 1000)
        try:
            attach(self._socket, self._socket.bind, address)
        except LinelensError:
            self.close()
            raise

    def wait_until_connected(self, timeout_s: float) -> bool:
        while self._socket.poll(0 if self._subscribed else int(timeout_s * 1000)):
            self._subscribed = self._socket.recv().startswith(b"\1")
        return self._subscribed

    def send(self, frame: Frame) -> None:
        """Waits while no engine subscribes."""
        if not self.wait_until_connected(self._timeout_s):
            raise LinelensError(f"no engine subscribed to {self._address}")
        topic = self._topics.frames(frame.station).encode()
        try:
            for header, data in frame.messages:
                self._socket.send_multipart([topic, header, data], copy=False)
        except zmq.Again:
            raise LinelensError(f"the engine has stopped reading {self._address}") from None

    def close(self) -> None:
        self._socket.close()
        if self._socket.context is not zmq.Context.instance():
            self._socket.context.term()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
