"""No GPU is needed: these are the ways in which onnxruntime would use the CPU in silence."""

import os
import subprocess
import sys
from contextlib import closing

import onnxruntime
import pytest

from linelens.models import onnx
from linelens.sdk import Bundle, LinelensError, find_inspector
from support.line import ProbeLine

pytestmark = pytest.mark.filterwarnings("ignore:Specified provider")


@pytest.fixture
def model():
    return Bundle.open(find_inspector("component-classify").shipped_model).read("model.onnx")


@pytest.fixture
def gpu_extra(tmp_path, monkeypatch):
    """Its record alone, as when the CPU build was installed over it."""
    (record := tmp_path / "site" / "onnxruntime_gpu-1.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Name: onnxruntime-gpu\nVersion: 1\n")
    monkeypatch.syspath_prepend(record.parent)
    monkeypatch.delenv("LINELENS_DEVICE", raising=False)
    onnx._has_gpu_extra.cache_clear()
    yield
    onnx._has_gpu_extra.cache_clear()


def test_an_engine_that_is_asked_for_cuda_does_not_start_without_it(tmp_path, monkeypatch):
    monkeypatch.setenv("LINELENS_DEVICE", "cuda")
    config = 'stations.a.inspections.kind.inspector = "component-classify"'
    refusal = "cannot run on CUDA: the gpu extra is not installed"
    with closing(ProbeLine(tmp_path, config)) as line:
        with pytest.raises(LinelensError, match=refusal):
            line.start()
        assert line.engine.process.returncode == 2


def test_the_extra_asks_for_cuda_until_the_cpu_is_chosen(gpu_extra, model, monkeypatch):
    with pytest.raises(LinelensError, match="uninstall onnxruntime"):
        onnx.onnx_session(model)
    monkeypatch.setenv("LINELENS_DEVICE", "CPU")
    assert onnx.onnx_session(model).get_providers() == ["CPUExecutionProvider"]
    monkeypatch.setenv("LINELENS_DEVICE", "gpu")
    with pytest.raises(LinelensError, match="cpu or cuda"):
        onnx.onnx_session(model)


def test_a_provider_that_is_listed_but_left_out_is_refused(gpu_extra, model, monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    with pytest.raises(LinelensError, match="did not load"):
        onnx.onnx_session(model)


def test_telemetry_is_off_before_onnxruntime_is_imported():
    code = """if True:
        import os, sys, linelens.models.bundle
        assert os.environ["ORT_DISABLE_TELEMETRY"] == "1" and "onnxruntime" not in sys.modules
    """
    bare = {key: value for key, value in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}
    subprocess.run([sys.executable, "-c", code], env=bare, check=True)
