"""Where the console listens, and who may use it."""

import socket
import ssl
import subprocess
from contextlib import ExitStack, suppress

import httpx
import pytest

from linelens.config.console import ConsoleConfig
from linelens.sdk import LinelensError, validate
from linelens.testing import free_port
from support import needs
from support.line import ONE_STATION


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"listen": "8080"}, "HOST:PORT"),
        ({"listen": "http://localhost:8080"}, "HOST:PORT"),
        ({"users": {"anna": "hunter2"}}, "say where the secret is"),
    ],
)
def test_an_unclear_address_is_refused(keys, said):
    with pytest.raises(LinelensError, match=said):
        validate(ConsoleConfig, keys)


def test_a_port_that_was_asked_for_must_be_free(simulated_line):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        config = f'console.listen = "127.0.0.1:{taken.getsockname()[1]}"\n{ONE_STATION}'
        with pytest.raises(LinelensError, match=r"console\.listen: cannot listen"):
            simulated_line(config)


def test_the_default_port_need_not_be(simulated_line):
    with ExitStack() as stack:
        with suppress(OSError):  # If it is taken already, that will do as well.
            stack.enter_context(socket.create_server(("127.0.0.1", 8080)))
        line = simulated_line(f"console.enabled = true\nworkers.count = 1\n{ONE_STATION}")
    assert "there is no console" in line.engine.log


def test_it_serves_https_under_a_name_of_its_own(simulated_line, tmp_path):
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=line"
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out own.pem"
    subprocess.run([needs("openssl"), *f"{request} {files}".split()], cwd=tmp_path, check=True)
    keys = f'listen = "127.0.0.1:{free_port()}", certificate = "own.pem", key = "key.pem"'
    config = f'console = {{ {keys}, hosts = ["Line.example"] }}\nworkers.count = 1\n{ONE_STATION}'
    line = simulated_line(config, folder=tmp_path)
    trusting = ssl.create_default_context(cafile=tmp_path / "own.pem")
    with httpx.Client(verify=trusting, trust_env=False, timeout=60) as client:
        assert client.get(line.console, headers={"host": "line.example"}).status_code == 200
