"""The embedded broker: amqtt on loopback, in its own process so that it cannot slow the loop."""

import socket
import time

from linelens.base.errors import LinelensError
from linelens.base.log import log
from linelens.base.processes.child import end_child, start_child

HOST = "127.0.0.1"
_MODULE = "linelens.bus.amqtt_broker"
_START_TIMEOUT_S = 20
# amqtt acknowledges a message before it has passed it on.
_FORWARDING_S = 0.3


class EmbeddedBroker:
    def __init__(self, port: int) -> None:
        try:
            socket.create_server((HOST, port)).close()
        except OSError as error:
            raise LinelensError(
                f"cannot start the embedded broker on port {port}: {error.strerror}. If a broker "
                f'runs there, set [mqtt] url = "mqtt://{HOST}:{port}"; or else choose another '
                "[mqtt] embedded_port"
            ) from None
        self._port = port
        self._process = start_child(_MODULE, port)
        self._started_at = time.monotonic()

    def wait_until_listening(self) -> None:
        while True:
            try:
                socket.create_connection((HOST, self._port)).close()
                return
            except OSError:
                waited = time.monotonic() - self._started_at
                if self._process.poll() is not None or waited > _START_TIMEOUT_S:
                    raise LinelensError("the embedded broker did not start") from None
                time.sleep(0.02)

    def tick(self, now: float) -> None:
        if self._process.poll() is not None and now - self._started_at > 1:
            log.error("the embedded broker ended; restarting it", status=end_child(self._process))
            self._process = start_child(_MODULE, self._port)
            self._started_at = now

    def close(self) -> None:
        time.sleep(_FORWARDING_S)
        end_child(self._process)
