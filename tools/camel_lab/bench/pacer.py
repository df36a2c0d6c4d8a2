"""What the pacer's own work adds to a report. System calls are left out."""

import statistics
import time
from collections.abc import Iterator

from cameld import input_codes as codes
from cameld.pacer.stream import Axis, Stream, pack

Report = tuple[float, list[tuple[int, int, int]]]  # its time, and each event's type, code and value

_INPUT_HZ = 120
_STROKE = 60  # reports, the lift included
_MERGED_HZ = 30.0


def seconds_per_report(fingers: int = 1, strokes: int = 100) -> dict[str, float]:
    """Medians: a move while passing and while merging, and a lift that flings."""
    reports = [pack(*report) for report in swipes(strokes, fingers)]
    passing, merging = _times(0.0, reports), _times(_MERGED_HZ, reports)
    return {
        "passing": statistics.median(passing),
        "merging": statistics.median(merging),
        "lifting": statistics.median(merging[_STROKE - 1 :: _STROKE]),
    }


def swipes(count: int, fingers: int = 1) -> Iterator[Report]:
    """Each takes half a second up a 1080 × 1920 screen, and the next catches its fling."""
    for index in range(count * _STROKE):
        stroke, step = divmod(index, _STROKE)
        events = []
        for finger in range(fingers):
            axes = {codes.ABS_MT_SLOT: finger} if fingers > 1 else {}
            if step == 0:
                axes[codes.ABS_MT_TRACKING_ID] = stroke * fingers + finger
            if step == _STROKE - 1:
                axes[codes.ABS_MT_TRACKING_ID] = -1
            else:
                axes[codes.ABS_MT_POSITION_X] = 100 + 90 * finger + step
                axes[codes.ABS_MT_POSITION_Y] = 1800 - 25 * step
                axes[codes.ABS_MT_PRESSURE] = 40 + step % 3
            events += [(codes.EV_ABS, code, value) for code, value in axes.items()]
        yield index / _INPUT_HZ, [*events, (codes.EV_SYN, codes.SYN_REPORT, 0)]


def _times(hz: float, reports: list[bytes]) -> list[float]:
    stream = Stream(Axis(0, 1079, 0.4), Axis(0, 1919, 0.4))
    stream.merger.hz = hz
    times = []
    for report in reports:
        start_s = time.perf_counter()
        stream.feed(report)
        times.append(time.perf_counter() - start_s)
    return times
