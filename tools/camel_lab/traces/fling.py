"""How a fling slows down in Chromium on Linux (ui/events/gestures/physics_based_fling_curve.cc)."""

from camel_lab.traces.model import Samples

_DECELERATION_PX_S2 = 96 * 27.559  # sets the distance
_DURATION_PX_S2 = 2300.0  # sets the time
_LONGEST_S = 2.0
_FARTHEST_PX = 3 * 800.0  # three viewports, of an assumed height
_SAMPLE_HZ = 60


def fling_samples(launch_px_s: float) -> tuple[float, Samples]:
    """A fling's duration and speeds: a Bézier ease-out that starts at the launch speed."""
    distance_px = min(launch_px_s**2 / (2 * _DECELERATION_PX_S2), _FARTHEST_PX)
    duration_s = min(launch_px_s / _DURATION_PX_S2, _LONGEST_S)
    slope = launch_px_s * duration_s / distance_px
    x1 = min(0.2, 1 / slope)
    steps = max(2, round(duration_s * _SAMPLE_HZ))
    times = [duration_s * _bezier(step / steps, x1, 0.55) for step in range(steps + 1)]
    places = [distance_px * _bezier(step / steps, x1 * slope, 1.0) for step in range(steps + 1)]
    return duration_s, tuple(
        (times[i], (places[i + 1] - places[i]) / (times[i + 1] - times[i])) for i in range(steps)
    )


def _bezier(u: float, first: float, second: float) -> float:
    return 3 * (1 - u) ** 2 * u * first + 3 * (1 - u) * u**2 * second + u**3
