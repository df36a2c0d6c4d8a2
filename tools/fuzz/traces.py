"""Fuzz the trace readers: python tools/fuzz/traces.py -max_total_time=120 CORPUS_DIR

Any input must give either sound gestures or an `Unreadable` error. Seed CORPUS_DIR with the start
of a recording in each format.
"""

import math
import sys

import atheris

with atheris.instrument_imports(include=["camel_lab.traces", "cameld.velocity", "cameld.screen"]):
    import camel_lab.traces.recorded  # noqa: F401 (otherwise imported on use, and not instrumented)
    from camel_lab.traces import parse
    from camel_lab.traces.model import Unreadable


def check(data: bytes) -> None:
    try:
        trace = parse(data.decode(errors="replace"))
    except Unreadable:
        return
    for gesture in trace.gestures:
        times = [t_s for t_s, _ in gesture.samples]
        speeds = [gesture.speed, *(speed for _, speed in gesture.samples)]
        assert 0 <= gesture.start_s < math.inf
        assert 0 < gesture.duration_s < math.inf
        assert times[0] == 0
        assert times == sorted(times)
        assert times[-1] <= gesture.duration_s
        assert all(0 <= speed < math.inf for speed in speeds)


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
