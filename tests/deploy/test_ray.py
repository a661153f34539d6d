import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from linelens.base.errors import LinelensError
from linelens.base.validation import validate
from linelens.config.workers import WorkersConfig
from linelens.workers.ray import bundles
from linelens.workers.starting import worker_starter
from support import PROBE_SITE, ROOT, missing, needs, probe_bundle

# No way out for Ray, which probes cloud metadata addresses, and all of it ends with the script.
ALONE = ["unshare", "-rnpf", "--mount-proc", "--kill-child"]


@pytest.mark.slow
def test_the_promise_holds_on_two_nodes_of_which_one_dies():
    if not find_spec("ray"):
        missing("the `ray` extra")
    needs("unshare", "ip")
    if subprocess.run([*ALONE, "true"]).returncode:
        missing("a kernel that lets users make network namespaces")
    path = os.pathsep.join(map(str, [ROOT / "tests", PROBE_SITE]))
    with tempfile.TemporaryDirectory() as folder:  # Short, for the sake of Ray's socket paths.
        script = [sys.executable, Path(__file__).with_name("two_nodes.py"), folder]
        subprocess.run([*ALONE, *script], env=os.environ | {"PYTHONPATH": path}, check=True)


def test_a_node_asks_again_for_a_bundle_that_was_damaged(tmp_path):
    bundle = probe_bundle(tmp_path / "bundle", "first")
    assert bundles.find(bundle.sha256) is None
    folder = bundles.keep(bundle.sha256, bundles.pack(bundle))
    assert bundles.find(bundle.sha256) == folder
    (folder / "label.txt").write_text("other")
    assert bundles.find(bundle.sha256) is None
    bundles.keep(bundle.sha256, bundles.pack(bundle))
    assert bundles.find(bundle.sha256) == folder


@pytest.mark.parametrize("address", ["", "local", "head", "ray://head:10001"])
def test_an_address_must_name_a_running_cluster(address):
    with pytest.raises(LinelensError, match="HOST:PORT"):
        validate(WorkersConfig, {"ray": address})


def test_a_cluster_beyond_this_machine_needs_a_token_or_trust(monkeypatch):
    """Nothing connects until a worker is started."""
    monkeypatch.setenv("RAY_AUTH_MODE", "disabled")
    with pytest.raises(LinelensError, match="RAY_AUTH_MODE=token"):
        worker_starter(WorkersConfig(ray="head.invalid:6379"), None)
    assert worker_starter(WorkersConfig(ray="head.invalid:6379", trusted_network=True), None)
    monkeypatch.delenv("RAY_AUTH_MODE")
    assert worker_starter(WorkersConfig(ray="head.invalid:6379"), None)


def test_neither_the_engine_nor_a_local_worker_imports_ray():
    code = "import sys, linelens.app.engine, linelens.workers.serve; exit('ray' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
