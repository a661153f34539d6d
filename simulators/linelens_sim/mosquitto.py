"""A real Mosquitto on a free port."""

import getpass
import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path
from typing import Self

from linelens.sdk import LinelensError
from linelens.testing import free_port

_LINE_SETTINGS = "set_tcp_nodelay true\nmax_queued_messages 100000\npersistence true"
_CHOSEN_HERE = ("listener", "allow_anonymous", "persistence_location", "user", "log_dest")


def path_with_servers() -> str:
    """PATH, and the `sbin` beside each of its folders: installers put servers there."""
    folders = os.get_exec_path()
    beside = [str(Path(each).parent / "sbin") for each in folders]
    return os.pathsep.join(dict.fromkeys([*folders, *beside]))


class Mosquitto:
    """Keeps its state in `folder`. `config` is a mosquitto.conf to take further settings from."""

    def __init__(self, folder: Path, config: Path | None = None) -> None:
        folder.mkdir(parents=True)
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.config = folder / "mosquitto.conf"
        values = f"{self.port} 127.0.0.1", "true", f"{folder}/", getpass.getuser(), "none"
        own = [f"{key} {value}" for key, value in zip(_CHOSEN_HERE, values, strict=True)]
        given = (config.read_text(encoding="utf-8") if config else _LINE_SETTINGS).splitlines()
        kept = [line for line in given if line.strip().partition(" ")[0] not in _CHOSEN_HERE]
        self.config.write_text("\n".join([*own, *kept, ""]), encoding="utf-8")

    @staticmethod
    def find_program() -> str:
        if not (program := shutil.which("mosquitto", path=path_with_servers())):
            raise LinelensError("Mosquitto is not installed")
        return program

    def start(self) -> Self:
        program = self.find_program()
        log = self.config.with_suffix(".log")
        with log.open("wb") as errors:
            self.process = subprocess.Popen([program, "-c", self.config], stderr=errors)
        while self.process.poll() is None:
            try:
                socket.create_connection(("127.0.0.1", self.port)).close()
                return self
            except OSError:
                time.sleep(0.01)
        raise LinelensError(f"Mosquitto did not start:\n{log.read_text()}")

    def set_acl(self, rules: str) -> None:
        """In the form of an `acl_file`. It takes them within a moment, and keeps its clients."""
        (file := self.config.with_name("acl")).write_text(rules, encoding="utf-8")
        if (setting := f"acl_file {file}\n") not in (text := self.config.read_text("utf-8")):
            self.config.write_text(text + setting, encoding="utf-8")
        self.process.send_signal(signal.SIGHUP)

    def stop(self) -> None:
        """It can be started again, and then has the sessions that it had."""
        self.process.terminate()
        self.process.wait()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
