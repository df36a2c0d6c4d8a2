"""Traces, replay, profiling, the simulator, baselines, evaluation and benchmarks."""

import os

import cameld  # noqa: F401  (turns onnxruntime's telemetry off before anything can load it)

# Work is spread over processes, and k-means sums in an order that depends on its threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")
