"""Traces, replay, profiling, the simulator, baselines, evaluation and benchmarks."""

import cameld  # noqa: F401  (turns onnxruntime's telemetry off before anything can load it)
