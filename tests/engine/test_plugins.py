import subprocess
import sys

import pytest

from support import PROBE_SITE, png

CLASH = """
from linelens.sdk import hookimpl
from probe_plugin import Pair

@hookimpl
def register_inspectors(register):
    register(Pair)
"""
COMMAND = """
from linelens.sdk import hookimpl

def mine(x: "NoSuchType"): ...

@hookimpl
def register_commands(register):
    register(mine)
"""


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("import no_such_module", "No module named 'no_such_module'"),
        ("raise SystemExit(3)", "SystemExit"),
        (CLASH.replace("register(Pair)", "register(1 / 0)"), "ZeroDivisionError"),
        (CLASH.replace("register(Pair)", "register(object())"), "'name'"),
        (CLASH.replace("register_inspectors", "register_inspector"), "did you mean"),
        (COMMAND, "NoSuchType"),
        (CLASH, "more than one plugin offers the inspector 'probe-pair'"),
    ],
    ids=range(7),
)
def test_a_broken_plugin_is_listed_and_the_rest_work(cli, tmp_path, monkeypatch, source, problem):
    (info := tmp_path / "faulty-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: faulty\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[linelens]\nfaulty = faulty\n")
    (tmp_path / "faulty.py").write_text(source)
    (tmp_path / "a.png").write_bytes(png())
    monkeypatch.setenv("PYTHONPATH", f"{PROBE_SITE}:{tmp_path}")

    (row,) = [row for row in cli("plugins", "list").stdout.splitlines() if row.startswith("faulty")]
    assert problem in row
    assert cli("inspect", "probe", tmp_path / "a.png").returncode == 0
    if source != COMMAND:
        assert problem in cli("inspect", "its-own", tmp_path / "a.png").stderr


def imported_by(code, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    script = f"{code}\nimport sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_help_imports_nothing_heavy(monkeypatch):
    modules = imported_by("import linelens.cli; linelens.cli.build_app()", monkeypatch)
    assert "linelens_sim.commands" in modules
    assert not modules & {"numpy", "pydantic", "cv2", "onnxruntime", "zmq"}


def test_finding_plugins_never_imports_torch(monkeypatch):
    modules = imported_by("import linelens.plugins as p; p.Plugins().survey()", monkeypatch)
    assert "linelens_plugins.component_classify.inspector" in modules
    assert "torch" not in modules
