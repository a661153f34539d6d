"""Serves the console on the socket that the engine holds."""

import asyncio
import gc
import socket
import sys
from functools import partial
from typing import Any

import uvicorn

from linelens.base.processes.channel import Channel
from linelens.base.tuning import tune_for_frames
from linelens.console.access.https import serve_both
from linelens.console.app import make_app
from linelens.console.link import EngineLink
from linelens.console.protocol import Start
from linelens.console.site import Site


class _Server(uvicorn.Server):
    def handle_exit(self, *_: object) -> None:
        """A service manager signals every process, but this one ends only with the engine."""


async def _listen(server: _Server, listener: socket.socket) -> None:
    (config := server.config).load()
    if config.ssl is None:
        return await server.serve([listener])
    kind: Any = config.http_protocol_class
    protocol = partial(kind, config=config, server_state=server.server_state, app_state={})
    await asyncio.gather(server.serve([]), serve_both(listener, config.ssl, protocol))
    return None


async def _serve(start: Start, channel: Channel) -> None:
    site = Site(start, EngineLink(channel, int(sys.argv[1])))
    server = _Server(
        uvicorn.Config(
            make_app(site),
            ws="none",
            lifespan="off",
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,
            ssl_certfile=start.certificate,
            ssl_keyfile=start.key,
        )
    )
    listener = socket.socket(fileno=int(sys.argv[3]))
    listener.set_inheritable(False)
    site.index.start()
    tune_for_frames()
    gc.enable()
    await asyncio.gather(_listen(server, listener), site.engine.keep_alive())


def serve(channel: Channel) -> None:
    asyncio.run(_serve(channel.receive(), channel))
