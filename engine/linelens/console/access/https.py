"""Takes HTTPS and plain HTTP on one port. Over plain HTTP, the guard answers only the probes."""

import asyncio
import socket
import ssl
from collections.abc import Callable
from typing import NoReturn

_HANDSHAKE = b"\x16"
_FIRST_BYTE_S, _PAUSE_S = 30, 0.1


async def serve_both(
    listener: socket.socket, context: ssl.SSLContext, protocol: Callable[[], asyncio.Protocol]
) -> NoReturn:
    loop, opening = asyncio.get_running_loop(), set[asyncio.Task[None]]()

    async def open_one(connection: socket.socket) -> None:
        try:
            tls = context if await _first_byte(connection) == _HANDSHAKE else None
            await loop.connect_accepted_socket(protocol, connection, ssl=tls)
        except OSError:  # Such as a browser that does not trust the certificate yet.
            connection.close()

    listener.setblocking(False)
    while True:
        try:
            connection, _ = await loop.sock_accept(listener)
        except OSError:  # Out of descriptors, for now.
            await asyncio.sleep(_PAUSE_S)
            continue
        opening.add(task := loop.create_task(open_one(connection)))
        task.add_done_callback(opening.discard)


async def _first_byte(connection: socket.socket) -> bytes:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(connection, readable.set)
    try:
        await asyncio.wait_for(readable.wait(), _FIRST_BYTE_S)
    finally:
        loop.remove_reader(connection)
    return connection.recv(1, socket.MSG_PEEK)
