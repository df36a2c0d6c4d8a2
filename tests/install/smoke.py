"""Run by an installed Python: starts the given `cameld`, scrolls, and prints what came of it."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from cameld.protocol.client import Client
from cameld.protocol.messages import Gesture, Page

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    (folder / "config").touch()
    options = [f"--{option}={folder / option}" for option in ("config", "socket", "state-dir")]
    daemon = subprocess.Popen(
        [sys.argv[1], *options, f"--root={folder}", "--board=odroid-xu3", "--dry-run"],
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        log = ""
        while "ready" not in log:
            log += (line := daemon.stderr.readline())
            assert line, f"cameld ended with status {daemon.wait()}:\n{log}"
        with Client(folder / "socket", timeout_s=240) as client:
            client.hello("test", can_drop_events=True, reports_frames=True)
            client.page(Page(1, {"nodes": 200}))
            decision = client.gesture(Gesture(1, 1, "scroll", "begin", speed=100))
            degraded = client.status()["degraded"]
    finally:
        daemon.terminate()
        daemon.wait()

# What retraining would do: import every learner, and write a model that onnxruntime runs.
from cameld import paths
from cameld.learn.fps import retrain  # noqa: F401
from cameld.learn.qoe import retrain as _  # noqa: F401
from cameld.learn.weights import Weights
from cameld.predict.network import Network

Network(Weights.from_onnx((paths.MODELS / "fps-scroll.onnx").read_bytes()).to_onnx())
print(json.dumps({"target_fps": decision.target_fps, "degraded": degraded}))
