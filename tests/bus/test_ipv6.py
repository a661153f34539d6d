import socket

from linelens.client import Client
from support import missing, png
from support.line import ONE_STATION, ProbeLine


def test_zeromq_listens_on_an_ipv6_address(tmp_path):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        missing("IPv6 on the loopback interface")
    line = ProbeLine(tmp_path, ONE_STATION)
    address = line.address.replace("127.0.0.1", "[::1]")
    line.engine.config.write_text(line.engine.config.read_text().replace(line.address, address))
    with line, Client(address) as client:
        assert client.inspect("a", png()).outcome == "pass"
