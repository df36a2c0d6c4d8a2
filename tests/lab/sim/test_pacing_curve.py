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


def measured_share(refresh_hz, target_fps):
    curve = json.loads((paths.MODELS / "pacing-curve.json").read_text())["curve"]
    total_ms = {
        (point["gesture"], point["target_fps"]): sum(
            ms for part, ms in point["cpu_ms_per_s"].items() if part != "daemon"
        )
        for point in curve
        if (point["browser"], point["refresh_hz"]) == ("chromium", refresh_hz)
    }
    return fmean(
        ms / total_ms[kind, None] for (kind, fps), ms in total_ms.items() if fps == target_fps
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

    share = (cpu_s(fps) + relay_s(1, fps)) / cpu_s(refresh_hz)
    assert share == pytest.approx(measured_share(refresh_hz, fps), abs=0.05)
