"""The console's process. The engine starts it with a channel, and a socket that listens."""

import gc

if __name__ == "__main__":
    gc.disable()  # Until the server is up: the engine's `ready` waits for these imports.
    from linelens.base.processes.channel import serve_parent
    from linelens.console.server import serve

    serve_parent(serve)
