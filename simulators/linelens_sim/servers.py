"""A real PostgreSQL, a real RabbitMQ and a web server, on free ports of loopback.

Each can be stopped and started again, and then has what it had.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple, Self

from linelens.sdk import LinelensError
from linelens.testing import free_port
from linelens_sim.listener import eventually

_START_S = 180


class _Program:
    stop_signal = signal.SIGTERM

    def __init__(self) -> None:
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="linelens-"))  # Another user may have to enter.
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> Self:
        raise NotImplementedError

    def stop(self) -> None:
        if self._process:
            self._process.send_signal(self.stop_signal)
            self._process.wait()

    def close(self) -> None:
        self.stop()
        shutil.rmtree(self.folder)

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, command: list[Any], ready: str, **options: Any) -> None:
        with (log := self.folder / "log").open("wb") as output:
            self._process = process = subprocess.Popen(
                command, stdout=output, stderr=output, cwd=self.folder, **options
            )
        eventually(lambda: ready in log.read_text() or process.poll() is not None, _START_S)
        if process.poll() is not None:
            raise LinelensError(f"{command[0]} did not start:\n{log.read_text()[-2000:]}")


class Postgres(_Program):
    """Debian's. The user `plant` has the password `password`."""

    stop_signal = signal.SIGINT
    password = "p@ss/word"

    @property
    def url(self) -> str:
        return f"postgresql://plant@127.0.0.1:{self.port}/postgres"

    def start(self) -> Self:
        if not (programs := sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))):
            raise LinelensError("PostgreSQL is not installed")
        user = None if os.geteuid() else "nobody"  # It refuses to run as root.
        if not (data := self.folder / "data").exists():
            (secret := self.folder / "password").write_text(self.password)
            if user:
                shutil.chown(self.folder, user)
            options = "-U", "plant", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync"
            initdb = [str(programs[-1]), *options, f"--pwfile={secret}", str(data)]
            subprocess.run(initdb, user=user, cwd=self.folder, check=True, capture_output=True)
        address = "-h", "127.0.0.1", "-p", str(self.port), "-k", ""
        postgres = [programs[-1].with_name("postgres"), "-D", data, *address]
        self._run(postgres, "ready to accept connections", user=user)
        return self

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        import psycopg

        with psycopg.connect(self.url, password=self.password) as database:
            return database.execute(query).fetchall()


class RabbitMq(_Program):
    """Debian's, with AMQP 1.0. The user `guest` has the password `guest`."""

    def __init__(self, more_config: str = "") -> None:
        super().__init__()
        self.url = f"amqp://127.0.0.1:{self.port}"
        settings = f"listeners.tcp.1 = 127.0.0.1:{self.port}\nlog.console = true\nlog.file = false"
        (self.folder / "rabbitmq.conf").write_text(f"{settings}\n{more_config}\n")
        (self.folder / "plugins").write_text("[rabbitmq_amqp1_0].")
        # Erlang would start its name server as a daemon, on every interface.
        self._names_port = free_port()
        epmd = ["epmd", "-address", "127.0.0.1", "-port", str(self._names_port)]
        self._names = subprocess.Popen(epmd, stderr=subprocess.DEVNULL)

    def start(self) -> Self:
        eventually(lambda: _answers(self._names_port))
        erlang = "+S 1 +sbwt none +sbwtdcpu none +sbwtdio none"
        own = {
            "NODENAME": "rabbit@localhost",
            "DIST_PORT": free_port(),
            "CONFIG_FILE": self.folder / "rabbitmq.conf",
            "CONF_ENV_FILE": self.folder / "none",
            "ENABLED_PLUGINS_FILE": self.folder / "plugins",
            "MNESIA_BASE": self.folder / "data",
            "LOG_BASE": self.folder,
            "SERVER_ADDITIONAL_ERL_ARGS": f"{erlang} -kernel inet_dist_use_interface {{127,0,0,1}}",
        }
        environment = os.environ | {f"RABBITMQ_{key}": str(value) for key, value in own.items()}
        environment |= {"HOME": str(self.folder), "ERL_EPMD_PORT": str(self._names_port)}
        program = "/usr/lib/rabbitmq/bin/rabbitmq-server"
        self._run([program], "startup complete", env=environment, stdin=subprocess.DEVNULL)
        return self

    def drain(self, address: str) -> list[Any]:
        """Takes the messages out of a queue."""
        from proton import Timeout
        from proton.utils import BlockingConnection

        login: dict[str, Any] = {"user": "guest", "password": "guest", "allowed_mechs": "PLAIN"}
        connection, messages = BlockingConnection(self.url, timeout=30, **login), []
        try:
            receiver = connection.create_receiver(address, credit=100)
            while True:
                messages.append(receiver.receive(timeout=0.5))
                receiver.accept()
        except Timeout:
            return messages
        finally:
            connection.close()

    def close(self) -> None:
        super().close()
        self._names.kill()
        self._names.wait()


class Post(NamedTuple):
    path: str
    headers: dict[str, str]
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)


class WebServer:
    """Answers each POST with `status`, and keeps those that it has accepted."""

    def __init__(self) -> None:
        self.port, self.status = free_port(), 204
        self.url = f"http://127.0.0.1:{self.port}"
        self.posts: list[Post] = []

    def start(self) -> Self:
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["content-length"]))
                if (status := owner.status) < 300:
                    owner.posts.append(Post(self.path, dict(self.headers), body))
                self.send_response(status)
                self.send_header("location", "/elsewhere")
                self.end_headers()

            def log_message(self, *_: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def stop(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
