"""`linelens run` in a process of its own."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Self

from linelens.base.errors import LinelensError
from linelens.config.revisions import Revisions
from linelens.models.bundle import Bundle
from linelens.models.registry import Registry
from linelens.testing.configs import CONFIG_NAME

_COMMAND = (sys.executable, "-P", "-m", "linelens")


def free_port() -> int:
    """A connection is left lingering on it, so that for a minute nobody else is given it."""
    with (
        socket.create_server(("127.0.0.1", 0)) as probe,
        socket.create_connection(probe.getsockname()),
    ):
        probe.accept()[0].close()
        return int(probe.getsockname()[1])


class EngineProcess:
    """An engine whose configuration, home and log are all in `folder`."""

    def __init__(self, folder: Path, config: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.config = folder / CONFIG_NAME
        self.config.write_text(config, encoding="utf-8")
        self.folder = folder
        self.home = folder / "home"
        self.environment: dict[str, str] = {}
        """Variables to add for the engine and its commands."""
        self.process: subprocess.Popen[bytes] | None = None
        self._log = folder / "engine.log"
        self._log.touch()

    @property
    def log(self) -> str:
        """What it has logged since it last started."""
        return self._log.read_text(encoding="utf-8", errors="replace")

    def add_model(self, name: str, bundle: Path) -> None:
        """Add a bundle's folder as the next version of `name`. The engine proves it on use."""
        Registry(self.home).add(name, Bundle.open(bundle))

    def copy_registry(self, home: Path) -> None:
        """Give it the models of another LINELENS_HOME, which stays as it is."""
        if not Registry(home := home.expanduser()).names():
            raise LinelensError(f"{home} is not a LINELENS_HOME with models in it")
        shutil.copytree(home / "registry", self.home / "registry")

    def link_files(self, folder: Path) -> None:
        """Let its configuration name the files in `folder`, as one that lay there could."""
        own = self.home, Revisions(self.config).folder
        for path in folder.absolute().iterdir():
            if (link := self.folder / path.name) not in own and not link.exists():
                link.symlink_to(path)

    def start(self, timeout_s: float = 60) -> Self:
        """Start it, and wait until it is ready."""
        self.launch()
        self.wait_until_ready(timeout_s)
        return self

    def wait_until_ready(self, timeout_s: float = 60) -> None:
        give_up_at = time.monotonic() + timeout_s
        while '"event": "ready"' not in self.log:
            if not self.running or time.monotonic() > give_up_at:
                self.kill()
                raise LinelensError(f"the engine did not get ready:\n{self.log}")
            time.sleep(0.02)

    def launch(self) -> None:
        """Start it, and do not wait."""
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*_COMMAND, "run"],
                cwd=self.folder,
                env=self._environment,
                stdout=log,
                stderr=log,
                process_group=0,  # Ctrl-C is for whoever started it, who then stops it.
            )

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def command(self, *arguments: object) -> str:
        """Run a `linelens` command on this engine's home, and return what it printed."""
        done = subprocess.run(
            [*_COMMAND, *map(str, arguments)],
            cwd=self.folder,
            env=self._environment,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise LinelensError(done.stderr.strip() or done.stdout.strip())
        return done.stdout

    def stop(self, timeout_s: float = 60) -> int | None:
        """Stop it cleanly, and return its exit status."""
        if self.process is None:
            return None
        self.process.terminate()
        try:
            return self.process.wait(timeout_s)
        finally:
            self.kill()

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def __enter__(self) -> Self:
        return self if self.running else self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def _environment(self) -> dict[str, str]:
        return os.environ | self.environment | {"LINELENS_HOME": str(self.home.absolute())}
