"""Keeps all that an engine publishes, for a test to look at."""

import json
import os
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from linelens_contracts import DEFAULT_PREFIX

Value = TypeVar("Value")
Json = dict[str, Any]
KINDS = (
    *("verdicts", "results", "late", "ready", "status"),
    *("boards", "replies", "alarms", "observed", "dispositions"),
)


def eventually(check: Callable[[], Value], timeout_s: float = 30) -> Value:
    """The first true value of `check()`."""
    give_up_at = time.monotonic() + timeout_s
    while not (value := check()):
        if time.monotonic() > give_up_at:
            raise AssertionError(f"still false after {timeout_s} s")
        time.sleep(0.01)
    return value


class Listener:
    """A plain paho client on loopback. A `kind` is the start of a topic, after the prefix."""

    def __init__(
        self,
        port: int,
        prefix: str = DEFAULT_PREFIX,
        persistent: bool = True,
        user: str | None = None,
    ) -> None:
        self.prefix = prefix
        self.heard: list[MQTTMessage] = []
        subscribed = threading.Event()
        name = f"listener-{os.urandom(4).hex()}"
        self.paho = Client(CallbackAPIVersion.VERSION2, name, clean_session=not persistent)
        self.paho.username_pw_set(user)
        self.paho.reconnect_delay_set(0.1, 0.1)  # type: ignore[arg-type]  # It takes fractions.
        self.paho.on_connect = lambda *_: self._subscribe()
        self.paho.on_subscribe = lambda *_: subscribed.set()
        self.paho.on_message = lambda _, __, message: self.heard.append(message)
        self.paho.connect("127.0.0.1", port)
        self.paho.loop_start()
        eventually(subscribed.is_set)

    def raw(self, kind: str) -> list[bytes]:
        start = f"{self.prefix}/{kind}/"
        return [bytes(m.payload) for m in list(self.heard) if f"{m.topic}/".startswith(start)]

    def all(self, kind: str) -> list[Json]:
        return [json.loads(payload) for payload in self.raw(kind)]

    def distinct(self, kind: str) -> list[Json]:
        """Without the identical repeats that at-least-once delivery allows."""
        return [json.loads(payload) for payload in dict.fromkeys(self.raw(kind))]

    def wait(self, kind: str, count: int) -> list[Json]:
        eventually(lambda: len(set(self.raw(kind))) >= count, 60)
        return self.distinct(kind)

    def verdict(self, frame: str) -> Json:
        return eventually(lambda: [v for v in self.all("verdicts") if v["frame"] == frame])[0]

    def status(self, state: str) -> Json:
        """The latest status, once it has that state."""
        return eventually(lambda: [s for s in self.all("status")[-1:] if s["state"] == state])[0]

    def close(self) -> None:
        self.paho.disconnect()
        self.paho.loop_stop()

    def _subscribe(self) -> None:
        self.paho.subscribe([(f"{self.prefix}/{kind}/#", 1) for kind in KINDS])
