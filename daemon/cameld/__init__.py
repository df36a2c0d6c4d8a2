"""Makes web browsing use less energy on big.LITTLE Linux boards."""

import os

# Every entry point passes through here before it can import onnxruntime, whose wheels would
# otherwise report home.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Our matrices are tiny: a BLAS thread pool would only spin and cost memory.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
