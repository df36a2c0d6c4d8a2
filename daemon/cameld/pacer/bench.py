"""What the pacer's own work adds to a report, for `camel-lab bench`. System calls are left out."""

import statistics
import time

from cameld import input_codes as codes
from cameld.pacer.stream import Axis, Stream, pack

_INPUT_HZ = 120
_STROKE = 60  # reports, the lift included


def seconds_per_report(reports: int = 6000) -> dict[str, float]:
    """Medians: a move while passing and while merging to 30 Hz, and a lift that flings."""
    passing, merging = _times(0.0, reports), _times(30.0, reports)
    return {
        "passing": statistics.median(passing),
        "merging": statistics.median(merging),
        "lifting": statistics.median(merging[_STROKE - 1 :: _STROKE]),
    }


def _times(hz: float, reports: int) -> list[float]:
    stream = Stream(Axis(0, 1079, 0.4), Axis(0, 1919, 0.4))
    stream.merger.hz = hz
    times = []
    for index in range(reports):
        stroke, step = divmod(index, _STROKE)
        axes = {
            codes.ABS_MT_POSITION_X: 500 + step,
            codes.ABS_MT_POSITION_Y: 1800 - 25 * step,
            codes.ABS_MT_PRESSURE: 40 + step % 3,
        }
        if step == 0:
            axes = {codes.ABS_MT_TRACKING_ID: stroke, **axes}
        elif step == _STROKE - 1:
            axes = {codes.ABS_MT_TRACKING_ID: -1}
        events = [(codes.EV_ABS, code, value) for code, value in axes.items()]
        report = pack(index / _INPUT_HZ, [*events, (codes.EV_SYN, codes.SYN_REPORT, 0)])
        start_s = time.perf_counter()
        stream.feed(report)
        times.append(time.perf_counter() - start_s)
    return times
