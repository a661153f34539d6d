"""Runs in RapidOCR's own environment: for each path on standard input, its lines and its time."""

import json
import sys
import time

import cv2
from rapidocr import RapidOCR

cv2.setNumThreads(1)
peer = RapidOCR(
    params={
        "Global.log_level": "critical",
        "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        "EngineConfig.onnxruntime.inter_op_num_threads": 1,
    }
)
for path in sys.stdin:
    started = time.perf_counter()
    lines = peer(path.strip()).txts or ()
    print(json.dumps({"lines": lines, "seconds": time.perf_counter() - started}), flush=True)
