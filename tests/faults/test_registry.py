"""Commands that write the registry are killed, or run at once."""

import subprocess
import sys
from pathlib import Path

import pytest

from linelens.models.registry import Registry
from support import LINELENS, probe_bundle
from support.plugins import install_plugin

LEARNER = """
from linelens.sdk import Bundle, Inspector, Manifest, hookimpl

class Learner(Inspector):
    name = "learner"

    def inspect(self, samples):
        return []

    @classmethod
    def train(cls, dataset, out, options):
        (out / "label.txt").write_text(options["label"])
        return Bundle.seal(out, Manifest(inspector=cls.name))

@hookimpl
def register_inspectors(register):
    register(Learner)
"""


@pytest.fixture
def registry(home, tmp_path, monkeypatch):
    install_plugin("learner", LEARNER, tmp_path, monkeypatch)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for label in "ab":
        Registry(home).add("m", probe_bundle(tmp_path / label, label, inspector="learner"))
    return Registry(home)


def train(label):
    return "train", "learner", ".", "--name", "m", "--set", f"label={label}"


@pytest.mark.parametrize("command", [train("c"), ("models", "promote", "m@2")], ids=" ".join)
def test_a_kill_at_any_step_leaves_it_whole(registry, home, command):
    driver = [sys.executable, Path(__file__).with_name("killed_commands.py")]
    done = subprocess.run([*driver, *command], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout.split()[-1]) >= 3
    record = registry.record("m")
    newest = registry.find(f"m@{record.versions[-1].version}").open().read("label.txt")
    assert (record.promotions, newest) == (([1], b"c") if "train" in command else ([1, 2], b"b"))
    assert not list(home.glob("registry/staging-*"))


def test_commands_at_once_all_take_effect(registry):
    commands = [train("c"), train("d"), ("models", "promote", "m@2")]
    running = [subprocess.Popen([LINELENS, *command]) for command in commands]
    assert [each.wait() for each in running] == [0, 0, 0]
    labels = {registry.find(f"m@{number}").open().read("label.txt") for number in (3, 4)}
    assert (labels, registry.record("m").active) == ({b"c", b"d"}, 2)
