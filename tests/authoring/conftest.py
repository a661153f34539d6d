import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from support import ROOT, missing

UV = shutil.which("uv", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture(scope="session")
def clean_environment(tmp_path_factory):
    """Our wheel and pytest, at the versions that are installed here, and nothing else."""
    if not UV:
        missing("uv")
    folder = tmp_path_factory.mktemp("clean")

    def uv(*arguments):
        return subprocess.check_output([UV, *arguments], cwd=folder, text=True)

    uv("build", "--quiet", "--wheel", "--python", sys.executable, "--out-dir", folder, ROOT)
    uv("venv", "--quiet", "--seed", "--python", sys.executable, "env")
    versions = uv("pip", "freeze", "--quiet", "--exclude-editable", "--python", sys.executable)
    (folder / "versions.txt").write_text(versions)
    wanted = [*folder.glob("*.whl"), "pytest", "--constraints", "versions.txt"]
    uv("pip", "install", "--quiet", "--python", "env", *wanted)
    return folder / "env"


@pytest.fixture
def shell(clean_environment, tmp_path):
    """Runs a script as a new user would, in an empty folder, and returns what it printed."""
    (folder := tmp_path / "work").mkdir()
    variables = {key: value for key, value in os.environ.items() if not key.startswith("PYT")}
    variables["PATH"] = f"{clean_environment / 'bin'}{os.pathsep}{variables['PATH']}"

    def run(script):
        with (tmp_path / "output").open("w+") as output:
            options = {"stdout": output, "stderr": output, "cwd": folder, "env": variables}
            bash = subprocess.Popen(["bash", "-ec", script], process_group=0, **options)
            try:
                bash.wait()
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(bash.pid, signal.SIGKILL)
            output.seek(0)
            printed = output.read()
        assert bash.returncode == 0, printed
        return printed

    run.folder = folder
    return run
