"""ONNX sessions, on the device that was asked for and on no other."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cache
from importlib.metadata import distributions
from typing import TYPE_CHECKING

from linelens.base.errors import LinelensError, describe

if TYPE_CHECKING:
    from onnxruntime import InferenceSession, SessionOptions

DEVICE_VARIABLE = "LINELENS_DEVICE"
_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_EXTERNAL_FOLDER = "session.model_external_initializers_file_folder_path"
# TF32 would move calibrated confidences, and a full search would stall on each new batch size.
_CUDA_OPTIONS = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}

# Unless this is set before it is imported, onnxruntime reports to its maker.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def chosen_device() -> str:
    """Whoever installed the `gpu` extra has asked for CUDA, unless they say otherwise."""
    given = os.environ.get(DEVICE_VARIABLE, "").strip().lower()
    if given not in ("", "cpu", "cuda"):
        raise LinelensError(f"{DEVICE_VARIABLE} is {given!r}; set it to cpu or cuda")
    return given or ("cuda" if _has_gpu_extra() else "cpu")


def onnx_session(model: bytes, weights: Mapping[str, bytes] | None = None) -> InferenceSession:
    """A session on one thread: workers are the parallelism, and idle thread pools spin.

    `weights` are the files in which the graph keeps its own, by the names that it gives them.
    """
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # A model may name files to take its weights from, and would find them in the working folder.
    options.add_session_config_entry(_EXTERNAL_FOLDER, os.devnull)
    if weights:
        sizes = list(map(len, weights.values()))
        options.add_external_initializers_from_files_in_memory(
            [*weights], [*weights.values()], sizes
        )
    if chosen_device() == "cuda":
        return _cuda_session(model, options)
    options.log_severity_level = 4  # Failures are raised as well as logged.
    _register_one_arena()
    options.add_session_config_entry("session.use_env_allocators", "1")
    try:
        return onnxruntime.InferenceSession(model, options, [_CPU], enable_fallback=False)
    except Exception as error:  # onnxruntime's errors share no base class.
        raise LinelensError(f"not a usable ONNX model: {error}") from None


@cache
def _register_one_arena() -> None:
    """Sessions run in turn, yet each would keep working memory of its own."""
    import onnxruntime as ort

    shared = ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    memory = ort.OrtMemoryInfo("Cpu", shared, 0, ort.OrtMemType.DEFAULT)
    ort.create_and_register_allocator(memory, ort.OrtArenaCfg({}))


def _cuda_session(model: bytes, options: SessionOptions) -> InferenceSession:
    import onnxruntime

    from linelens.base.log import log

    if _CUDA not in onnxruntime.get_available_providers():
        raise _no_cuda(
            "the CPU build of onnxruntime lies over the GPU build; uninstall onnxruntime, "
            "then install onnxruntime-gpu again"
            if _has_gpu_extra()
            else "the gpu extra is not installed"
        )
    onnxruntime.preload_dlls()
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    try:
        # With the fallback, a fault here or in any later run moves the session to the CPU.
        session = onnxruntime.InferenceSession(
            model, options, [(_CUDA, _CUDA_OPTIONS)], enable_fallback=False
        )
    except Exception as error:
        raise _no_cuda(describe(error)) from None
    # Even without it, a provider whose libraries are missing is only left out.
    if _CUDA not in session.get_providers():
        raise _no_cuda("its libraries or the NVIDIA driver did not load")
    parts = session.get_provider_graph_assignment_info()
    left = {node.op_type for part in parts if part.ep_name != _CUDA for node in part.get_nodes()}
    if left:
        log.warning("a model runs some operators on the CPU", operators=sorted(left))
    return session


def _no_cuda(cause: str) -> LinelensError:
    return LinelensError(f"cannot run on CUDA: {cause}. For the CPU, set {DEVICE_VARIABLE}=cpu")


@cache
def _has_gpu_extra() -> bool:
    return any(distributions(name="onnxruntime-gpu"))
