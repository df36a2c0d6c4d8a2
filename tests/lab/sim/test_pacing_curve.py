"""The simulator's work at a paced rate, against Chromium's behind the real relay."""

import json
from statistics import fmean

import numpy as np
import pytest

from camel_lab.sim.engine import Governor, Simulation
from camel_lab.sim.workload import Job, workloads
from camel_lab.traces import measurements
from cameld import paths
from cameld.board import Board, Cluster, Step
from cameld.policy.costs import relay_s

HOST = Board("host", (Cluster(tuple(range(8)), "host", (Step(1, 1, 1000),)),))  # a joule a second


@pytest.fixture(scope="module")
def loads():
    return [workloads(page)["scroll"] for page in measurements.load(measurements.SHIPPED)[::4]]


def measured_ms(refresh_hz, target_fps, *parts):
    curve = json.loads((paths.MODELS / "pacing-curve.json").read_text())["curve"]
    case = "chromium", refresh_hz, target_fps
    return fmean(
        sum(point["cpu_ms_per_s"][part] for part in ("browser", "compositor", *parts))
        for point in curve
        if (point["browser"], point["refresh_hz"], point["target_fps"]) == case
    )


@pytest.mark.parametrize(
    ("refresh_hz", "fps"), [(60, 60), (60, 45), (60, 40), (60, 30), (60, 20), (120, 60), (120, 40)]
)
def test_pacing_saves_what_was_measured(loads, refresh_hz, fps):
    def cpu_s(rate_hz):
        jobs = [Job(load, np.full(refresh_hz, 800.0)) for load in loads]
        simulation = Simulation(HOST, jobs, Governor(), refresh_hz)
        simulation.rate_hz[:] = rate_hz
        return simulation.run().joules.mean()

    full_s, paced_s = cpu_s(refresh_hz), cpu_s(fps)
    paced_ms, relayed_ms = measured_ms(refresh_hz, fps), measured_ms(refresh_hz, fps, "relay")
    slope = paced_ms / measured_ms(refresh_hz, refresh_hz)
    assert paced_s / full_s == pytest.approx(slope, abs=0.03)
    assert relay_s(1, fps) / paced_s == pytest.approx(relayed_ms / paced_ms - 1, abs=0.015)
    # The browser measured a little cheaper behind the relay than alone, which is not credited.
    assert (paced_s + relay_s(1, fps)) / full_s >= relayed_ms / measured_ms(refresh_hz, None)
