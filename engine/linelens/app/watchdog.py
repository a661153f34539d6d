"""Tells systemd that the engine is up, that its loop still turns, and that it is stopping."""

import os
import socket
from collections.abc import Callable

from linelens.base.log import warn_sparingly
from linelens.bus.health import Health
from linelens.config.service import Service

_BEATS_PER_TIMEOUT = 4


class Watchdog(Service):
    """See sd_notify(3). Without NOTIFY_SOCKET it does nothing."""

    def __init__(self, health: Health, taking: Callable[[], bool]) -> None:
        self._health = health
        self._taking = taking
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._beat_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 / _BEATS_PER_TIMEOUT
        self._beat_at = 0.0
        self._has_started = False
        self._told = ""

    def tick(self, now: float) -> None:
        if not self._address:
            return
        # Ready once its models are loaded: a broker that is away is no cause for a restart.
        taking = self._taking()
        self._has_started |= taking
        stage = "READY=1\n" if taking else "STOPPING=1\n" if self._has_started else ""
        status = self._health.status
        summary = ": ".join([status.state, *status.problems[:1]])
        news = f"{stage}STATUS={' '.join(summary.split())}"  # A line end would start a new key.
        if news != self._told and self._notify(news):
            self._told = news
        if self._beat_s and now >= self._beat_at and self._notify("WATCHDOG=1"):
            self._beat_at = now + self._beat_s

    def _notify(self, message: str) -> bool:
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.sendto(message.encode(errors="replace"), socket.MSG_DONTWAIT, self._address)
        except OSError as error:
            warn_sparingly("cannot notify systemd", "", cause=str(error))
            return False
        return True
