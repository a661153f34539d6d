"""Takes the place of an `imagezmq.ImageHub`, for senders in either of imagezmq's modes."""

import json
import os
import socket
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from queue import SimpleQueue
from typing import Any, Literal, Self

import zmq
from pydantic import BaseModel, Field, StrictBool, model_validator

from linelens.sdk import Feed, LinelensError, Result, Source, is_exposed
from linelens_contracts import FrameHeader
from linelens_contracts.wire import MAX_PAYLOAD_BYTES, BadHeader, decode_header, decode_object

_ADDRESS = r"^(tcp://\S+:\d+|ipc://.+)$"
_MAX_UNREAD_MESSAGES = 8
_BITS = {"uint8": 8, "uint16": 16}


class Settings(BaseModel):
    listen: str | None = Field(default=None, pattern=_ADDRESS)
    """The address that senders connect to, in imagezmq's default mode."""
    subscribe: str | None = Field(default=None, pattern=_ADDRESS)
    """In place of `listen`: the address of a sender with `REQ_REP=False`."""
    trusted_network: StrictBool = False
    """Needed to listen beyond loopback, because imagezmq has no keys."""
    colours: Literal["bgr", "rgb"] = "bgr"
    """The order of the colours in an array."""
    reply: Literal["ok", "result"] = "ok"
    """With `result`, `send_image` returns the result's JSON."""

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if (self.listen is None) == (self.subscribe is None):
            raise ValueError("give `listen` for senders with REQ_REP=True, or else `subscribe`")
        if self.listen and is_exposed(self.listen) and not self.trusted_network:
            raise ValueError(
                f"other machines can reach {self.listen}, and imagezmq has no keys. Set "
                "`trusted_network = true` if every machine on that network is trusted, or else "
                "send with linelens.client to a [zeromq] `listen` that has keys"
            )
        return self


class ImageZmqHub(Source[Settings]):
    """A program that sends pictures with imagezmq."""

    name = "imagezmq"
    Settings = Settings

    def run(self, feed: Feed) -> None:
        replies: SimpleQueue[list[bytes]] = SimpleQueue()
        wakened, waker = socket.socketpair()

        def reply(envelope: list[bytes], answer: Future[Result]) -> None:
            """On another thread, which may not use the ZeroMQ socket."""
            body = b"OK" if self.settings.reply == "ok" else answer.result().to_json()
            replies.put([*envelope, body])
            waker.send(b"\0")

        with closing(wakened), closing(waker), zmq.Context() as context, self._open(context) as hub:
            poller = zmq.Poller()
            for each in (hub, wakened.fileno()):
                poller.register(each, zmq.POLLIN)
            feed.ready()
            while True:
                ready = dict(poller.poll())
                if wakened.fileno() in ready:
                    for _ in wakened.recv(4096):
                        hub.send_multipart(replies.get())
                if hub in ready:
                    parts = hub.recv_multipart()
                    if self.settings.listen:  # Each sender waits for its reply, and so is paced.
                        self._send(parts[2:], feed).add_done_callback(partial(reply, parts[:2]))
                    else:
                        self._send(parts, feed)

    def _open(self, context: zmq.Context[zmq.Socket[bytes]]) -> zmq.Socket[bytes]:
        listen, subscribe = self.settings.listen, self.settings.subscribe
        hub = context.socket(zmq.ROUTER if listen else zmq.SUB)
        hub.linger, hub.maxmsgsize = 0, 2 * MAX_PAYLOAD_BYTES
        hub.ipv6 = (listen or subscribe or "").startswith("tcp://[")
        hub.rcvhwm = _MAX_UNREAD_MESSAGES
        hub.tcp_keepalive, hub.tcp_keepalive_idle, hub.tcp_keepalive_intvl = 1, 10, 2
        try:
            if subscribe:
                hub.subscribe(b"")
                hub.connect(subscribe)
            elif listen:
                hub.bind(listen)
        except zmq.ZMQError as error:
            hub.close()
            raise LinelensError(f"cannot use {listen or subscribe}: {error.strerror}") from None
        return hub

    def _send(self, parts: Sequence[bytes], feed: Feed) -> Future[Result]:
        header: dict[str, Any] = {}
        try:
            if len(parts) != 2:
                raise BadHeader("it is not a message of imagezmq")
            about = decode_object(parts[0], "description")
            header = _header(about.get("msg"))
            if len(parts[1]) > MAX_PAYLOAD_BYTES:
                return feed.refuse("too-large", f"over {MAX_PAYLOAD_BYTES:,} bytes", **header)
            pixels = self._pixel_format(about) if "shape" in about else {}
            return feed.send(parts[1], **pixels | header)
        except BadHeader as error:
            named = {k: v for k, v in error.salvaged.items() if k in ("id", "serial", "site")}
            return feed.refuse("bad-header", str(error), **named)
        except LinelensError as error:
            return feed.refuse("undecodable", str(error), **header)

    def _pixel_format(self, about: dict[str, Any]) -> dict[str, Any]:
        colours = self.settings.colours
        families = {(): "mono", (1,): "mono", (3,): colours, (4,): f"{colours}a"}
        match about["shape"], str(about.get("dtype")):
            case [int(height), int(width), *rest], dtype if dtype in _BITS and height * width > 0:
                if family := next((v for k, v in families.items() if list(k) == rest), None):
                    return {"encoding": f"{family}{_BITS[dtype]}", "width": width, "height": height}
        raise LinelensError("the array is not an 8 or 16-bit picture")


def _header(msg: object) -> dict[str, Any]:
    """`msg` usually names the sender. A JSON object, or a dict, is a frame's header."""
    if isinstance(msg, str) and msg.lstrip().startswith("{"):
        msg = decode_object(msg.encode(), "header")
    if not isinstance(msg, dict):
        return {"meta": {"msg": str(msg)[:1000]}}
    checked = decode_header(json.dumps(fields := {"id": os.urandom(12).hex()} | msg).encode())
    return {key: getattr(checked, key) for key in fields.keys() & FrameHeader.model_fields}
