import re
import subprocess
import sys

import pytest

from linelens.plugin.discovery import Plugins
from linelens.sdk import LinelensError
from support import png
from support.plugins import install_plugin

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


def renamed(name):
    return CLASH.replace("register(Pair)", f"register(type('Mine', (Pair,), {{'name': {name!r}}}))")


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("import no_such_module", "No module named 'no_such_module'"),
        ("raise SystemExit(3)", "SystemExit"),
        (CLASH.replace("register(Pair)", "register(1 / 0)"), "ZeroDivisionError"),
        (CLASH.replace("register(Pair)", "register(object())"), "takes a subclass of Inspector"),
        (CLASH.replace("register_inspectors", "register_sinks"), "takes a subclass of Sink"),
        (CLASH.replace("register_inspectors", "register_scenes"), "such as Pair(), not its class"),
        (CLASH + "TARGET_SDK = 99", "targets version 99 of the SDK"),
        (renamed(None), "needs a 'name'"),
        (CLASH.replace("register_inspectors", "register_inspector"), "did you mean"),
        (COMMAND, "NoSuchType"),
        (COMMAND.replace('x: "NoSuchType"', "").replace("mine", "models"), "command models of its"),
        (CLASH, "more than one plugin offers the inspector 'probe-pair'"),
    ],
    ids=range(12),
)
def test_a_broken_plugin_is_listed_and_the_rest_work(cli, tmp_path, monkeypatch, source, problem):
    install_plugin("faulty", source, tmp_path, monkeypatch)
    (row,) = [row for row in cli("plugins", "list").stdout.splitlines() if row.startswith("faulty")]
    assert problem in row
    plugins = Plugins()
    assert plugins.inspector("probe")
    if "register_commands" not in source and "register_s" not in source:
        with pytest.raises(LinelensError, match=re.escape(problem)):
            plugins.inspector("its-own")


def test_commands_work_beside_a_broken_plugin(cli, tmp_path, monkeypatch):
    install_plugin("faulty", "import no_such_module", tmp_path, monkeypatch)
    (tmp_path / "a.png").write_bytes(png())
    assert cli("inspect", "probe", tmp_path / "a.png").returncode == 0
    assert "'faulty' is broken" in cli("inspect", "its-own", tmp_path / "a.png").stderr


def test_a_clash_does_not_take_a_built_in_inspector_away(tmp_path, monkeypatch):
    install_plugin("usurper", renamed("char-ocr"), tmp_path, monkeypatch)
    plugins = Plugins()
    assert plugins.inspector("char-ocr").__module__.startswith("linelens_plugins.")
    (problem,) = plugins.problems()
    assert problem.startswith("the plugin 'usurper' is broken: more than one plugin offers")


def imported_by(code, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    script = f"{code}\nimport sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_help_imports_nothing_heavy(monkeypatch):
    modules = imported_by("import linelens.cli; linelens.cli.build_app()", monkeypatch)
    assert "linelens_sim.commands" in modules
    assert not modules & {"numpy", "pydantic", "cv2", "onnxruntime", "zmq"}


def test_finding_plugins_never_imports_torch(monkeypatch):
    modules = imported_by(
        "import linelens.plugin.discovery as p; p.Plugins().survey()", monkeypatch
    )
    assert "linelens_plugins.component_classify.inspector" in modules
    assert "torch" not in modules


def test_every_pytest_run_imports_only_the_fixtures(monkeypatch):
    modules = imported_by("import linelens_sim.testing", monkeypatch)
    assert not modules & {"linelens", "numpy", "pydantic", "paho"}
