"""Splits the relay's CPU time on the pacing curve between frames, input events and time itself."""

from statistics import fmean

from scipy.optimize import nnls

from camel_lab.browsers.evaluation.scrolling import Json


def relay_costs(curve: list[Json]) -> dict[str, Json]:
    """By browser, in microseconds. `second_us` includes the mean gesture's input events."""
    relayed = [point for point in curve if point["target_fps"] and point["fps"]]
    return {
        browser: _fit([point for point in relayed if point["browser"] == browser])
        for browser in dict.fromkeys(point["browser"] for point in relayed)
    }


def _fit(points: list[Json]) -> Json:
    # A turn goes on after its gesture, which fills only this share of each of its seconds.
    busy = [point["frames_per_s"] / point["fps"] for point in points]
    inputs = [point["inputs_per_s"] for point in points]
    frames = [point["frames_per_s"] for point in points]
    used_us = [1000 * point["cpu_ms_per_s"]["relay"] for point in points]
    (frame_us, input_us, rest_us), error = nnls([*zip(frames, inputs, busy, strict=True)], used_us)
    # With one gesture, input comes at one rate, and cannot be told from the passing of time.
    tells_apart = len({point["gesture"] for point in points}) > 1
    return {
        "frame_us": round(frame_us),
        "input_us": round(input_us) if tells_apart else None,
        "second_us": round(rest_us + input_us * sum(inputs) / sum(busy)),
        "error": round(error / len(points) ** 0.5 / fmean(used_us), 3),
    }


def describe(browser: str, costs: Json) -> str:
    inputs = "" if costs["input_us"] is None else ", which includes {input_us} µs an input event"
    return (
        "The relay's CPU time for {browser}: {frame_us} µs a frame, and {second_us} µs for each "
        "second of a gesture" + inputs + ". The fit is {error:.0%} out."
    ).format(browser=browser, **costs)
