"""A real Mosquitto on a free port, with the configuration that the project ships."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

from linelens.testing import free_port

SHIPPED = Path(__file__).parents[2] / "deploy" / "mosquitto.conf"
PROGRAM = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin:/usr/local/sbin")


class Mosquitto:
    def __init__(self, folder):
        folder.mkdir()
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.config = folder / "mosquitto.conf"
        text = SHIPPED.read_text().replace("listener 1883", f"listener {self.port}")
        text = text.replace("/var/lib/mosquitto/", f"{folder}/")
        self.config.write_text(f"{text}\nuser {getpass.getuser()}\nlog_dest none\n")

    def start(self):
        self.process = subprocess.Popen([PROGRAM, "-c", self.config], stderr=subprocess.DEVNULL)
        while self.process.poll() is None:
            try:
                socket.create_connection(("127.0.0.1", self.port)).close()
                return self
            except OSError:
                time.sleep(0.01)
        raise RuntimeError("Mosquitto did not start")

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
