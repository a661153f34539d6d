"""The console's process. The engine starts it with a channel, and a socket that listens."""

import asyncio
import gc
import socket
import sys

import uvicorn

from linelens.console.app import make_app
from linelens.console.link import Link
from linelens.console.protocol import Start
from linelens.console.site import Site
from linelens.log import configure_logging
from linelens.workers.channel import Channel, serve_parent


class _Server(uvicorn.Server):
    def handle_exit(self, *_: object) -> None:
        """A service manager signals every process, but this one ends only with the engine."""


async def _serve(start: Start, channel: Channel) -> None:
    site = Site(start, Link(channel, int(sys.argv[1])))
    config = start.config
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
            ssl_certfile=config.certificate and start.folder / config.certificate,
            ssl_keyfile=config.key and start.folder / config.key,
        )
    )
    listener = socket.socket(fileno=int(sys.argv[3]))
    listener.set_inheritable(False)
    site.index.start()
    gc.freeze()
    await asyncio.gather(server.serve([listener]), site.engine.keep_alive())


def _main(channel: Channel) -> None:
    configure_logging()
    asyncio.run(_serve(channel.receive(), channel))


if __name__ == "__main__":
    serve_parent(_main)
